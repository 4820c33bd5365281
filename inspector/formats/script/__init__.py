"""A stand-alone Python script that shows a finding with only the libraries concerned: what a maintainer asks for.

A report may be a stranger's. So writing the script reads no file and calls no network, and all that comes from the
report goes in through `ascii` or `comment`.
"""

from inspector.formats.script.writer import write_script

__all__ = ["write_script"]
