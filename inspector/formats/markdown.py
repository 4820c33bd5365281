"""A report to paste into an issue. Text from users and tokenizers stays inside a code fence that it can't close."""

import re

from inspector.formats.diff import diff_lines, repair_notes
from inspector.formats.link import LOCAL_ADDRESS, link_if_short
from inspector.formats.script import write_script
from inspector.formats.terminal import plain_body
from inspector.model.fix import FixBody
from inspector.model.report import Report
from inspector.model.text import literal, visible
from inspector.model.wording import clipped

# GitHub takes 65,536 characters in an issue.
_MOST_TEXT = 2_000
_MOST_BODY = 25_000
_MOST_SCRIPT = 10_000
_MOST_DIFF = 12_000


def write_markdown(report: Report, address: str = LOCAL_ADDRESS) -> str:
    parts = [
        f"### {report.body.title}",
        verdict_as_markdown(report.verdict),
        *([_fenced(visible(report.replay.message), "text")] if report.replay else []),
        *_repair(report),
        *_text(report),
        _fenced(clipped(plain_body(report), _MOST_BODY), "text"),
        *([*_script(report), _reproduction(report, address)] if report.has_text else []),
    ]
    return "\n\n".join(parts) + "\n"


def verdict_as_markdown(verdict: str) -> str:
    """It may quote a name, so it is bold only if nothing in it can be read as markup, a link or a mention."""
    is_plain = re.fullmatch(r"(?:[^\W_]|[ ,;()%'\"/-]|(?<=[^\W_])_(?=[^\W_])|(?<!www)\.|:(?= ))+", verdict, re.I | re.A)
    return f"**{verdict}**" if is_plain else _fenced(visible(verdict), "text")


def _text(report: Report) -> list[str]:
    if not report.has_text:
        return []
    shortened = (
        f" (the first {_MOST_TEXT:,} of {len(report.text):,} characters)" if len(report.text) > _MOST_TEXT else ""
    )
    return [
        f"The text, as a JSON string{shortened}:",
        _fenced(literal(report.text[:_MOST_TEXT]), "json"),
        str(report.settings),
    ]


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def _repair(report: Report) -> list[str]:
    if not isinstance(body := report.body, FixBody):
        return []
    blocks = {"diff": "\n".join(diff_lines(body.edits)), "text": "\n".join(map(visible, repair_notes(body)))}
    return [_fenced(clipped(text, _MOST_DIFF), language) for language, text in blocks.items() if text]


def _script(report: Report) -> list[str]:
    if report.passed and all(finding.severity == "info" for finding in report.findings):
        return []
    script = write_script(report).rstrip()
    if len(script) > _MOST_SCRIPT:
        return ["The script that reproduces this is too long to include. The page offers it as a file."]
    return ["This script shows it with only the libraries concerned:", _fenced(script, "python")]


def _reproduction(report: Report, address: str) -> str:
    if link := link_if_short(report, address):
        return f"[Open this case in Tokenizer Inspector](<{link}>), or give that link to `tokinspect replay`."
    return "This case is too long for a link here. Attach the JSON report, which `tokinspect replay` runs again."
