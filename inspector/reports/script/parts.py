"""One side in the script: the function that runs it, and the packages that this needs."""

import re
from dataclasses import dataclass, replace

from inspector.engines.environments import PACKAGES
from inspector.engines.trust import Access
from inspector.model.errors import InspectorError, NeedsTrust
from inspector.model.report import Settings, Side, letter
from inspector.model.spec import Spec, parse_spec
from inspector.reports.script.libraries import Call, Code, code_for
from inspector.reports.script.quoting import comment, short_expression

# What a side must give, beyond its ids, to show a finding.
_NEEDS = {
    "offsets": ["pieces", "offsets"],
    "loader-override": ["pipeline"],
    "decoding": ["decoded"],
    "round-trip": ["decoded"],
    "text-lost": ["decoded"],
    "declared-id": ["pieces"],
    "duplicate-marker": ["pieces"],
    "special-in-content": ["pieces"],
}
_MOST_IDS = 300
_PACKAGE_OF = {"llama.cpp": "llama-cpp-python", "server": "httpx"}

WITH_PACKAGES = '''\
def with_packages(packages, side, text):
    """Run a side in an environment of its own, since one process can't hold two releases of a library."""
    import inspect, json, subprocess, sys
    call = f'import json, sys; print(); print(json.dumps({side.__name__}(json.load(sys.stdin))))'
    code = 'from pathlib import Path\\n' + inspect.getsource(side) + call
    command = ['uv', 'run', '-q', '--no-project', '--isolated', '--python', sys.executable]
    command += [f'--with={each}' for each in packages] + ['python', '-c', code]
    output = subprocess.check_output(command, input=json.dumps(text), text=True)
    return json.loads(output.splitlines()[-1])'''


@dataclass(frozen=True)
class Part:
    index: int
    side: Side
    needs: list[str]
    adds_markers: bool
    spec: Spec | None = None
    code: Code | None = None  # None where its recorded result stands in
    text: str = "TEXT"  # the variable that holds its text

    @classmethod
    def of(cls, index: int, side: Side, texts: str, settings: Settings, finding_code: str) -> "Part":
        """`texts` holds all that it will be given."""
        needs = _NEEDS.get(finding_code, [])
        try:
            spec = parse_spec(side.spec)
        except InspectorError:
            return cls(index, side, needs, settings.add_special)
        if finding_code == "join-boundary":  # markers go around the whole, so the check leaves them out
            options = [(key, value) for key, value in spec.options if key not in ("add_bos", "add_eos")]
            spec = replace(spec, options=(*options, ("add_special", False)))
        own = dict(spec.options)
        add = bool(own.get("add_special", settings.add_special))
        parse = bool(own.get("parse_special", settings.parse_special))
        return cls(index, side, needs, add, spec, code_for(Call(spec, side, texts, add, parse, "decoded" in needs)))

    @property
    def name(self) -> str:
        """The variable that holds its result."""
        return letter(self.index).lower()

    @property
    def packages(self) -> list[str]:
        if not self.code or not self.spec:
            return []
        engine = str(self.side.library if self.spec.engine == "python" else self.spec.engine)
        if engine not in (*PACKAGES, "server"):
            return []
        # Whoever reads the script pastes these into a shell.
        known = engine != "server" and re.fullmatch(r"[0-9][0-9a-z.]*", self.side.version or "")
        version = self.side.version if known else self.spec.version
        packages = [_PACKAGE_OF.get(engine, engine) + (f"=={version}" if version else "")]
        backend = re.search(r"on tokenizers ([0-9][0-9a-z.]*)\.", " ".join(self.side.notes))
        packages += [f"tokenizers=={backend[1]}"] if backend else []
        packages += PACKAGES[engine][1:] if self.spec.version else []
        return packages + ["huggingface_hub"] * any("huggingface_hub" in line for line in self.code.lines)

    @property
    def is_pinned(self) -> bool:
        return bool(self.code and self.spec and self.spec.version)

    @property
    def results(self) -> dict[str, str]:
        """An expression for each thing that its function returns."""
        if self.code:
            return {"ids": "ids"} | {need: self.code.shows[need] for need in self.needs if need in self.code.shows}
        side, saved = self.side, f"REPORT['sides'][{self.index}]"
        results = {"ids": ascii(side.ids) if len(side.tokens) <= _MOST_IDS else f"{saved}['ids']"}
        if "decoded" in self.needs and side.decoded is not None:
            results["decoded"] = short_expression(side.decoded) or f"{saved}['decoded']"
        return results

    def function(self) -> list[str]:
        side = self.side
        label = "pasted ids" if side.spec.startswith("ids:") else side.spec
        lines = comment(label + (f" ({side.library} {side.version})" if side.version else ""))
        if self.code and self.spec:
            try:
                Access(trusted=False).check(self.spec, reads_path=False)
            except NeedsTrust as risk:
                lines += comment(f"{str(risk).rpartition('. ')[0]}.")
            lines += self.code.lines
        else:
            lines.append("# This side can't be run again, so this is what it gave.")
        lines.append(f"return {{{', '.join(f'{key!a}: {value}' for key, value in self.results.items())}}}")
        return [f"def side_{self.name}(text):", *(f"    {line}" for line in lines)]

    def run(self, text: str) -> str:
        """A call of its function on an expression."""
        function = f"side_{self.name}"
        return f"with_packages({self.packages!a}, {function}, {text})" if self.is_pinned else f"{function}({text})"
