"""One module for each tokenizer library, and one registry that describes them all.

An engine runs in a worker, perhaps in an environment with nothing else installed. So at the top of a module it may
import only the standard library and this package's plain data.
"""
