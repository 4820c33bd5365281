"""Run ChatLint and ggufdoctor, in an environment of their own, and print what they find as JSON.

`benchmarks.templates` starts this with a folder of templates, and a folder with a GGUF for each.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from chatlint.check import check
from chatlint.render import load_all
from chatlint.shapes import all_shapes

if __name__ == "__main__":
    shapes, found = {shape.name: shape for shape in all_shapes()}, {}
    for template in load_all(sys.argv[1]):
        start = time.perf_counter()
        report = check(template)
        seconds, failures = time.perf_counter() - start, []
        for each in report.errors + report.warnings:
            shape = shapes[each.shape]
            failures.append({"kind": each.prop, "detail": each.detail, "chats": shape.snapshots, "tools": shape.tools})
        model = Path(sys.argv[2], f"{template.name}.gguf")
        saved = model.with_suffix(".json")
        subprocess.run([Path(sys.executable).with_name("ggufdoctor"), model, "--json", saved], capture_output=True)
        doctor = json.loads(saved.read_text())["findings"] if saved.exists() else []
        found[template.name] = {"seconds": seconds, "chatlint": failures, "ggufdoctor": doctor}
    print(json.dumps(found))
