"""The edits that would make a tokenizer.json act as another side does. Proofs, advice and repairs all use them."""
