"""One side in the script: the function that runs it, and the packages that this needs."""

import re
from dataclasses import dataclass, replace

from inspector.engines.registry import ENGINES, read_spec
from inspector.engines.resolving import risks_of
from inspector.engines.scripting import Call, Code
from inspector.formats.script.quoting import comment, short_expression
from inspector.model.errors import InspectorError
from inspector.model.report import SideResult
from inspector.model.settings import Settings
from inspector.model.spec import Spec
from inspector.model.wording import letter
from inspector.sources.trust import warning

# What a side must give, beyond its ids, to show a finding.
_NEEDS = {
    "offsets": ["pieces", "offsets"],
    "segment-ids": ["token_type_ids"],
    "loader-override": ["pipeline"],
    "decoding": ["decoded"],
    "round-trip": ["decoded"],
    "text-lost": ["decoded"],
    "declared-id": ["pieces"],
    "duplicate-marker": ["pieces"],
    "special-in-content": ["pieces"],
}
_MOST_IDS = 300
_RELEASE = re.compile(r"[0-9][0-9a-z.]*")  # a reader pastes the packages into a shell, so nothing else may pass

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
    side: SideResult
    needs: list[str]
    adds_markers: bool
    spec: Spec | None = None
    code: Code | None = None  # None where its recorded result stands in
    text: str = "TEXT"  # the variable that holds its text

    @classmethod
    def of(cls, index: int, side: SideResult, texts: str, settings: Settings, finding_code: str) -> "Part":
        """`texts` holds every text that the side will be given."""
        needs = _NEEDS.get(finding_code, [])
        try:
            spec = read_spec(side.spec)
        except InspectorError:
            return cls(index, side, needs, settings.add_special)
        if finding_code == "join-boundary":  # markers go around the whole, so the check leaves them out
            options = [(key, value) for key, value in spec.options if key not in ("add_bos", "add_eos")]
            spec = replace(spec, options=(*options, ("add_special", False)))
        own = dict(spec.options)
        add = bool(own.get("add_special", settings.add_special))
        parse = bool(own.get("parse_special", settings.parse_special))
        entry = ENGINES.get(str(spec.engine))
        call = Call(spec, side, texts, add, parse, "decoded" in needs, settings.pair_at is not None)
        code = entry.script(call) if entry else None
        return cls(index, side, needs, add, spec, code)

    @property
    def name(self) -> str:
        """The variable that holds its result."""
        return letter(self.index).lower()

    @property
    def packages(self) -> list[str]:
        if not self.code or not self.spec:
            return []
        # A user's own code has no packages, but it may be an object of a library that has.
        entries = (ENGINES.get(str(name)) for name in (self.spec.engine, self.side.library))
        if not (entry := next((entry for entry in entries if entry and entry.packages), None)):
            return [*self.code.packages]
        library, *companions = entry.packages
        version = self.side.version if _RELEASE.fullmatch(self.side.version or "") else self.spec.version
        packages = [f"{library}=={version}" if version else library]
        if _RELEASE.fullmatch(self.side.backend_version or ""):
            packages.append(f"tokenizers=={self.side.backend_version}")
        return [*packages, *(companions if self.spec.version else ()), *self.code.packages]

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
        if "token_type_ids" in self.needs:
            results["token_type_ids"] = ascii(side.token_type_ids)
        return results

    def function(self) -> list[str]:
        side = self.side
        label = "pasted ids" if side.spec.startswith("ids:") else side.spec
        lines = comment(label + (f" ({side.library} {side.version})" if side.version else ""))
        if self.code and self.spec:
            if risks := risks_of(self.spec):
                lines += comment(f"{warning(risks)}.")
            lines += self.code.lines
        else:
            lines.append("# This side can't be run again, so this is what it gave.")
        lines.append(f"return {{{', '.join(f'{key!a}: {value}' for key, value in self.results.items())}}}")
        return [f"def side_{self.name}(text):", *(f"    {line}" for line in lines)]

    def run(self, text: str) -> str:
        """A call of its function on an expression."""
        function = f"side_{self.name}"
        return f"with_packages({self.packages!a}, {function}, {text})" if self.is_pinned else f"{function}({text})"
