"""The script's outline: the text, a function for each side, and the lines that show what is wrong."""

import ast
from dataclasses import replace

from inspector.formats.script.parts import WITH_PACKAGES, Part
from inspector.formats.script.quoting import comment, short_expression
from inspector.formats.script.showing import prompt_of, showing
from inspector.model.findings import Finding
from inspector.model.report import Report
from inspector.model.settings import Settings


def write_script(report: Report, finding: Finding | None = None) -> str:
    """A script for one finding, by default the worst. With none to show, it compares the ids of all sides."""
    finding = finding or next((each for each in report.findings if each.severity != "info"), None)
    usable = [index for index, side in enumerate(report.sides) if side.has_tokens or side.status == "crashed"]
    chosen = [index for index in usable if finding and index in finding.sides] or usable
    if not chosen:
        return "# No side has run, so there is nothing to show.\n"
    code = finding.code if finding else ""
    text, settings, at = report.text, report.settings, report.settings.pair_at
    places = ["REPORT['text']"] if at is None else [f"REPORT['text'][:{int(at)}]", f"REPORT['text'][{int(at)}:]"]
    parts = [_on_its_text(report, index, code) for index in chosen]
    needs_spans = finding and code == "offsets" and finding.span  # the true ones are known for the report's text alone
    if finding and finding.shown_by and not needs_spans and all(part.code for part in parts):
        (text, settings), saved = finding.shown_by, f"REPORT['findings'][{report.findings.index(finding)}]"
        places = [f"{saved}['witness']", f"{saved}['flags'][-1]"]
        parts = [Part.of(index, report.sides[index], text, settings, code) for index in chosen]
    texts = {
        part.text: _input(text, settings, places)
        if part.text == "TEXT"
        else short_expression(part.side.text or "") or f"REPORT['sides'][{part.index}]['text']"
        for part in parts
    }
    body = [
        [f"{name} = {expression}" for name, expression in texts.items()],
        *(part.function() for part in parts),
        *([[WITH_PACKAGES]] if any(part.is_pinned for part in parts) else []),
        showing(report, finding, parts, settings),
    ]
    return "\n\n\n".join("\n".join(block) for block in [_header(parts, finding, body), *body]) + "\n"


def _on_its_text(report: Report, index: int, code: str) -> Part:
    """In a chat, a side tokenizes what its own template rendered, with any markers that its library added."""
    side = report.sides[index]
    if side.text is None:
        return Part.of(index, side, report.text, report.settings, code)
    settings = replace(report.settings, add_special=code == "duplicate-marker" or bool(side.tokens.inserted.any()))
    prompt = prompt_of(report, index)
    part = Part.of(index, side, side.text + (prompt.text + prompt.whole if prompt else ""), settings, code)
    return part if side.text == report.text else replace(part, text=f"TEXT_{part.name.upper()}")


def _input(text: str, settings: Settings, places: list[str]) -> str:
    """An expression for the text, or for a pair's two. `places` say where the JSON report holds them."""
    at = settings.pair_at
    texts = [text] if at is None else [text[:at], text[at:]]
    return ", ".join(short_expression(each) or place for each, place in zip(texts, places, strict=False))


def _header(parts: list[Part], finding: Finding | None, body: list[list[str]]) -> list[str]:
    # Python looks for a file's encoding in the comments of its first two lines, so these two are ours alone.
    lines = [f"# {finding.rule.title if finding else 'The ids of each tokenizer'}.", "#"]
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
