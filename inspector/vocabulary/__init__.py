"""A tokenizer's definition, apart from any text: searching it, and comparing it with another."""
