"""Check the labels of a training row, and the assistant mask that a template gives a chat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from inspector.diagnose.checks.detector import CannotRun, Detector
from inspector.diagnose.label_faults import RowFault
from inspector.diagnose.labels import LabelRules, Reading
from inspector.diagnose.side_run import SideRun
from inspector.engines.base import Engine
from inspector.model.findings import Facts, Finding, Words
from inspector.model.pasted_ids import IGNORED_LABEL, TrainingRow
from inspector.model.text import count
from inspector.model.training import STYLES, Style
from inspector.model.wording import joined, quoted, template_of

_MOST_LABELS = 20


@dataclass(frozen=True)
class BadGeneration(Facts):
    code = "loss-mask"
    fault: RowFault

    def words(self, sides: Sequence[int]) -> Words:
        what = "marks no token of this chat." if self.fault.kind == "nothing" else self.fault.explained[0]
        return (
            f"{template_of(sides)} gives an assistant mask that {what}",
            "Put {% generation %} around each reply and its end marker, and around nothing else.",
        )


def reading_of(run: SideRun) -> Reading:
    return run.cached("labels", partial(_reading, run))


def _reading(run: SideRun) -> Reading:
    if row := run.side.training_row:
        if not run.reader:
            raise CannotRun("no side here has its vocabulary")
        return Reading(row, run.reader.cached("label rules", partial(LabelRules.of, run.reader)).for_rows([row]))
    assert run.chat and run.result.assistant_mask
    row = TrainingRow.of({"input_ids": run.tokens.ids.tolist(), "assistant_masks": run.result.assistant_mask})
    chat = run.chat.chat
    rules = run.side.cached(
        ("label rules", chat.template, repr(chat.variables)), partial(LabelRules.of, run.side, run.chat.render, chat)
    )
    # A chat has no padding, and one that is to be continued has no end.
    return Reading(row, replace(rules, pad=None, is_wrapped=bool(chat.options.get("continue_final_message"))))


def _faults(code: str, run: SideRun) -> Iterator[Finding]:
    reading = reading_of(run)
    styles = joined(STYLES[style] for style in dict.fromkeys(reading.styles))
    run.seen[code] = f"on {count(len(run.tokens), 'token')}" + (f", training on {styles}" if styles else "")
    if code == "loss-mask" and (row := run.side.training_row):
        _show_labels(run, row, reading.styles)
    for fault in (each for each in reading.faults if each.code == code):
        span = run.span_of(fault.at) if fault.at < len(run.tokens) else None
        facts = fault if run.side.training_row else BadGeneration(fault)
        yield facts.finding([run.index], fault.severity, span=span, count=fault.places, kind=fault.kind)


def _show_labels(run: SideRun, row: TrainingRow, styles: list[Style]) -> None:
    """Where labels are not a copy of the ids, a mark for loss does not say what they are."""
    assert run.reader and row.labels is not None
    labelled = [(at, label) for at, label in enumerate(row.labels) if label != IGNORED_LABEL]

    def decoded(ids: list[int]) -> str:
        assert run.reader
        return quoted((run.reader.ask(Engine.decode_each, [ids]) or [None])[0] or "")

    if styles == ["targets"] and list(row.labels) != list(row.ids):
        run.has_mask = False
        run.notes.append(f"Its labels are the target text {decoded([label for _, label in labelled])}.")
    elif styles in (["classes"], ["masked words"]):
        shown = (
            f"{quoted(run.tokens.label(at))} → {label if styles == ['classes'] else decoded([label])}"
            for at, label in labelled[:_MOST_LABELS]
        )
        run.notes.append(f"Its labels: {', '.join(shown)}{', …' if len(labelled) > _MOST_LABELS else ''}.")


def _has_labels(run: SideRun) -> bool:
    return bool(run.side.training_row or (run.chat and run.chat.render and run.result.assistant_mask))


DETECTORS = [
    Detector("loss-mask", partial(_faults, "loss-mask"), _has_labels),
    Detector("placeholder", partial(_faults, "placeholder"), lambda run: bool(run.side.training_row)),
]
