"""From a spec to a running tokenizer: sources, trust, worker processes and the libraries themselves."""
