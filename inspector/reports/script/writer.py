"""The script's outline: the text, a function for each side, and the lines that show what is wrong."""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from inspector.engines.environments import PACKAGES
from inspector.engines.trust import Access
from inspector.model.errors import InspectorError, NeedsTrust
from inspector.model.findings import TITLES, Finding
from inspector.model.report import Report, Settings, Side, letter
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
}
_MOST_IDS = 300
_PACKAGE_OF = {"llama.cpp": "llama-cpp-python", "server": "httpx"}
_ELSEWHERE = '''\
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
class _Part:
    """One side in the script."""

    index: int
    side: Side
    spec: Spec | None
    code: Code | None  # None where its recorded result stands in

    @property
    def name(self) -> str:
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

    def run(self, text: str) -> str:
        function = f"side_{self.name}"
        if self.is_pinned:
            return f"with_packages({self.packages!a}, {function}, {text})"
        return f"{function}({text})"


def write_script(report: Report, finding: Finding | None = None) -> str:
    """A script for one finding, by default the worst. With none to show, it compares the ids of all sides."""
    finding = finding or next((each for each in report.findings if each.severity != "info"), None)
    usable = [index for index, side in enumerate(report.sides) if side.has_tokens or side.status == "crashed"]
    chosen = [index for index in usable if finding and index in finding.sides] or usable
    if not chosen:
        return "# No side has run, so there is nothing to show.\n"
    code = finding.code if finding else ""
    text, settings, place = report.text, report.settings, "['text']"
    parts = _parts(report, chosen, text, settings, code)
    if finding and finding.witness is not None and all(part.code for part in parts):
        with suppress(ValueError, IndexError):  # flags that are not ours
            settings, text = Settings.of_flags(finding.flags), finding.witness
            number = report.findings.index(finding)
            parts, place = _parts(report, chosen, text, settings, code), f"['findings'][{number}]['witness']"
    # In a chat, each side tokenizes what its own template rendered.
    rendered = [part for part in parts if place == "['text']" and part.side.text not in (None, text)]
    texts = [f"TEXT = {short_expression(text) or f'REPORT{place}'}"]
    for part in rendered:
        saved = f"REPORT['sides'][{part.index}]['text']"
        texts.append(f"TEXT_{part.name.upper()} = {short_expression(part.side.text or '') or saved}")
    showing = []
    for part in parts:
        showing += _showing(part, f"TEXT_{part.name.upper()}" if part in rendered else "TEXT", settings, code)
    body = [
        texts,
        *(_function(part, code) for part in parts),
        *([[_ELSEWHERE]] if any(part.is_pinned for part in parts) else []),
        [*showing, *_assertions(parts, settings, code)],
    ]
    return "\n\n\n".join("\n".join(block) for block in [_header(parts, finding, body), *body]) + "\n"


def _parts(report: Report, chosen: list[int], text: str, settings: Settings, code: str) -> list[_Part]:
    parts = []
    for index in chosen:
        side = report.sides[index]
        try:
            spec = parse_spec(side.spec)
        except InspectorError:
            parts.append(_Part(index, side, None, None))
            continue
        if _joins(settings, code):  # markers go around the whole, so the check leaves them out
            options = [(key, value) for key, value in spec.options if key not in ("add_bos", "add_eos")]
            spec = replace(spec, options=(*options, ("add_special", False)))
        own, decodes = _own(spec, settings), "decoded" in _NEEDS.get(code, ())
        call = Call(spec, side, text + (side.text or ""), own.add_special, own.parse_special, decodes)
        parts.append(_Part(index, side, spec, code_for(call)))
    return parts


def _own(spec: Spec | None, settings: Settings) -> Settings:
    """The settings, with a side's own switches."""
    options = dict(spec.options if spec else ())
    return replace(
        settings,
        add_special=bool(options.get("add_special", settings.add_special)),
        parse_special=bool(options.get("parse_special", settings.parse_special)),
    )


def _joins(settings: Settings, code: str) -> bool:
    return code == "join-boundary" and settings.split_at is not None


def _header(parts: list[_Part], finding: Finding | None, body: list[list[str]]) -> list[str]:
    # Python looks for a file's encoding in the comments of its first two lines, so these two are ours alone.
    lines = [f"# {TITLES.get(finding.code, 'A finding') if finding else 'The ids of each tokenizer'}.", "#"]
    lines += comment(finding.message) if finding else []
    packages = [package for part in parts for package in (["uv"] if part.is_pinned else part.packages)]
    lines += [f"# pip install {' '.join(dict.fromkeys(packages))}"] if packages else []
    written = "\n".join(line for block in body for line in block)
    names = {node.id for node in ast.walk(ast.parse(written)) if isinstance(node, ast.Name)}
    lines += ["from pathlib import Path"] if "Path" in names else []
    if "REPORT" in names:
        lines += [
            "import json",
            "",
            "# Part of this case is too long to write here. Save the JSON report as report.json in the current folder.",
            "with open('report.json', 'rb') as file:",
            "    REPORT = json.load(file)",
        ]
    return lines


def _function(part: _Part, code: str) -> list[str]:
    side, needs = part.side, _NEEDS.get(code, [])
    label = "pasted ids" if side.spec.startswith("ids:") else side.spec
    lines = comment(label + (f" ({side.library} {side.version})" if side.version else ""))
    if part.code and part.spec:
        try:
            Access(trusted=False).check(part.spec, reads_path=False)
        except NeedsTrust as risk:
            lines += comment(f"{str(risk).rpartition('. ')[0]}.")
        lines += part.code.lines
        results = {"ids": "ids"} | {need: part.code.shows[need] for need in needs if need in part.code.shows}
    else:
        saved = f"REPORT['sides'][{part.index}]"
        lines.append("# This side can't be run again, so this is what it gave.")
        results = {"ids": ascii(side.ids) if len(side.tokens) <= _MOST_IDS else f"{saved}['ids']"}
        if "decoded" in needs and side.decoded is not None:
            results["decoded"] = short_expression(side.decoded) or f"{saved}['decoded']"
    lines.append(f"return {{{', '.join(f'{key!a}: {value}' for key, value in results.items())}}}")
    return [f"def side_{part.name}(text):", *(f"    {line}" for line in lines)]


def _showing(part: _Part, text: str, settings: Settings, code: str) -> list[str]:
    name, label = part.name, letter(part.index)
    if _joins(settings, code):
        at = int(settings.split_at or 0)
        return [
            f"{name} = {part.run(text)}",
            f"{name}['prompt'] = {part.run(f'{text}[:{at}]')}['ids']",
            f"{name}['completion'] = {part.run(f'{text}[{at}:]')}['ids']",
            f"print({label!a}, ascii({name}))",
        ]
    lines = [f"{name} = {part.run(text)}"]
    if code != "offsets" or not part.code or "offsets" not in part.code.shows:
        return [*lines, f"print({label!a}, ascii({name}))"]
    return [
        *lines,
        f"print({label!a}, {{'ids': {name}['ids']}})",
        f"for piece, (start, end) in zip({name}['pieces'], {name}['offsets']):",
        f"    print(f'{{piece!a}} is said to be at {{start}}:{{end}}, which holds {{{text}[start:end]!a}}')",
    ]


def _assertions(parts: list[_Part], settings: Settings, code: str) -> list[str]:
    names = [part.name for part in parts]
    if _joins(settings, code):
        failure = "prompt and completion give other ids apart than together"
        return [f"assert {name}['prompt'] + {name}['completion'] == {name}['ids'], {failure!a}" for name in names]
    if code in ("round-trip", "text-lost"):
        lines = []
        for part in parts:
            comparison = "in" if _own(part.spec, settings).add_special else "=="  # markers are decoded too
            lines.append(f"assert TEXT {comparison} {part.name}['decoded'], 'it decodes to another text'")
        return lines
    key, failure = ("decoded", "the decoded texts differ") if code == "decoding" else ("ids", "the ids differ")
    return [f"assert {' == '.join(f'{name}[{key!a}]' for name in names)}, {failure!a}"] if len(names) > 1 else []
