"""Run sides on a text, and compare their tokens: spans, alignment, relatedness and the verdict."""
