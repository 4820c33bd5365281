"""A report as text: the verdict, the sides, the checklist, and the lanes. It reads the same with no colours."""

from collections.abc import Iterator

from rich.text import Text

from inspector.formats.checklist import checklist_lines
from inspector.formats.counts import chart_tables
from inspector.formats.diff import diff_lines, repair_notes
from inspector.formats.table_lines import table_lines
from inspector.formats.tables import brief_tables, tables_of
from inspector.formats.text_lanes import BRIEF, VERBOSE, divergence_lines, lane_lines
from inspector.formats.trained_text import trained_lines
from inspector.model.count import CountBody
from inspector.model.fix import FixBody
from inspector.model.report import Report, SideResult
from inspector.model.text import count, literal, visible
from inspector.model.wording import clipped, letter

USUAL_WIDTH = 100
_VERDICT_STYLES = {"good": "bold green", "plain": "bold", "unfinished": "bold yellow", "bad": "bold red"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_LONGEST_LINK = 4_000
_ON_ONE_TEXT = ("compare", "chat", "bisect")


def write_terminal(report: Report, width: int | None = None, *, verbose: bool = False) -> Text:
    """Lines are wrapped only if a `width` is given, so that a script can search them."""
    lines = [Text(visible(report.verdict), _VERDICT_STYLES[report.tone])]
    lines += [Text(visible(report.replay.message))] if report.replay else []
    lines += [Text(), *_repair_lines(report), *_body_lines(report, width, verbose=verbose)]
    return Text("\n").join([*lines, Text()])


def plain_body(report: Report) -> str:
    """All but the verdict, for the exports that embed it."""
    return "\n".join(line.plain for line in _body_lines(report, None, verbose=True))


def _repair_lines(report: Report) -> Iterator[Text]:
    if not isinstance(body := report.body, FixBody):
        return
    lines = [Text(line, _DIFF_STYLES.get(line[:1], "")) for line in diff_lines(body.edits)]
    notes = [Text(visible(note), "yellow") for note in repair_notes(body)]
    if body.edits and not (body.saved or body.partial):
        notes.append(Text("Nothing was saved. To write the copy, add --save PATH."))
    for block in filter(None, (lines, notes)):
        yield from (*block, Text())


def _body_lines(report: Report, width: int | None, *, verbose: bool) -> Iterator[Text]:
    is_on_one_text = report.kind in _ON_ONE_TEXT and report.has_text
    for index, side in enumerate(report.sides):
        name = f"{letter(index)}  " if len(report.sides) > 1 else ""
        facts = _describe(side, with_tokens=is_on_one_text)
        facts += ", loses text" if is_on_one_text and index in report.lossy_sides else ""
        if report.kind == "scan" and side.library == "ids":  # its spec is one row's ids
            yield Text.assemble((name, "bold"), f"the column {literal(side.name)}")
            continue
        yield Text.assemble((name, "bold"), visible(clipped(side.spec, 200)), (f"  {visible(facts)}".rstrip(), "dim"))
        yield from (Text(f"   {visible(note)}", "dim") for note in side.notes)
        if side.error and (verbose or side.could_not_run):
            yield Text(f"   {visible(side.error)}", "red")
    yield Text()
    yield from checklist_lines(report, width, is_on_one_text=is_on_one_text, verbose=verbose)
    if verbose:
        yield from _link_lines(report)
    if report.kind in ("compare", "chat", "scan"):
        yield from trained_lines(report, is_whole=verbose)
    tables = tables_of(report) if verbose else brief_tables(report)
    if verbose and isinstance(report.body, CountBody):
        tables[1:1] = chart_tables(report, report.body)  # ahead of the groups, which Markdown may have to cut short
    yield from table_lines(tables)
    if is_on_one_text or (verbose and report.has_text):
        room = VERBOSE if verbose else BRIEF
        yield from lane_lines(report, max(width or USUAL_WIDTH, 40), room)
        yield from divergence_lines(report, room)


def _describe(side: SideResult, *, with_tokens: bool) -> str:
    facts = [" ".join(filter(None, (side.library, side.version)))]
    facts += [f"vocabulary {side.vocabulary_size:,}"] if side.vocabulary_size else []
    facts += [count(len(side.tokens), "token")] if side.has_tokens and with_tokens else []
    facts += ["recorded by the sender"] if side.recorded else []
    return ", ".join(filter(None, facts))


def _link_lines(report: Report) -> Iterator[Text]:
    """The links come after the findings, since such long lines would bury them."""
    linked = [each for each in report.findings if each.severity != "info" and 0 < len(each.link or "") <= _LONGEST_LINK]
    if linked:
        yield Text("\nLinks that open each finding in the app", "bold")
    for finding in linked:
        yield Text.assemble(f"   {finding.code}  ", (visible(finding.link or ""), "dim"))
