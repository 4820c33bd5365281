"""Scanning a corpus: files → rows → documents → batches of ids → a tally → causes, from a sample of the mismatches."""
