"""From tokens to a report: spans, alignment, relatedness and the verdict."""
