"""A loaded tokenizer against its own files."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from inspector.analysis.checks.common import CannotRun, span_of
from inspector.analysis.declared_ids import declared_ids
from inspector.analysis.probes import PROBES
from inspector.analysis.subject import Subject
from inspector.analysis.wording import contrast, joined, quoted, sentences
from inspector.model.findings import Finding
from inspector.model.report import Settings
from inspector.model.text import shared_start

_OVERRIDE_FIX = (
    "Load the file as it is, with class=PreTrainedTokenizerFast or the tokenizers library, if the model was trained "
    "with it. Report the difference to transformers."
)


def loader_override(subject: Subject) -> Iterator[Finding]:
    setup = subject.setup
    if not setup.has_loader:
        return
    if setup.saved is None:
        raise CannotRun("it has no tokenizer.json to compare with")
    names = "the file", "the loaded tokenizer"
    changes = sentences(
        *(contrast(stage, names, steps, setup.loaded.get(stage)) for stage, steps in setup.saved.items())
    )
    finding = Finding("loader-override", "info", "observed", [subject.index], "", _OVERRIDE_FIX)
    opening = sentences("runs another pipeline than its tokenizer.json holds.", changes)
    if setup.overridden_by:
        if changes:
            yield replace(finding, message=f"{opening} It was loaded with {joined(setup.overridden_by)}.", fix=None)
        return
    ids = subject.tokens.ids.tolist()
    saved = (subject.ask("encode_as_saved", [subject.text], subject.adds, subject.parses) or [ids])[0]
    at = min(shared_start(ids, saved), len(ids) - 1)
    # Its config may add special tokens to the file's, and that is no change to the pipeline.
    if _differ(saved, ids) and (changes or not subject.flags.keys() & set(ids) - set(saved)):
        message = f"{opening} Run as saved, the file gives other ids for this text."
        span = span_of(subject, at) if ids else None
        yield replace(finding, severity="error", confidence="proved", message=message, span=span)
    elif witness := subject.lane.remember("override", lambda: _overridden_probe(subject)):
        message = f"{opening} This text gets the same ids either way, but {quoted(witness[0])} does not."
        yield replace(finding, severity="warning", message=message, witness=witness[0], flags=witness[1].flags)
    elif changes:
        yield replace(finding, message=f"{opening} That changed no ids on any text that we tried.", fix=None)


def _differ(one: list[int], other: list[int]) -> bool:
    """The same tokens in another order are a tie, which the last digit of a score read twice can tip."""
    return one != other and sorted(one) != sorted(other)


def _overridden_probe(subject: Subject) -> tuple[str, Settings] | None:
    for add in (False, True):
        loaded, saved = (subject.ask(method, PROBES, add, True) or () for method in ("encode_many", "encode_as_saved"))
        if found := [text for text, one, other in zip(PROBES, loaded, saved, strict=False) if _differ(one, other)]:
            return min(found, key=len), Settings(add_special=add)
    return None


def declared_id(subject: Subject) -> Iterator[Finding]:
    setup = subject.setup
    if setup.declared is None:
        raise CannotRun("it has no config that declares ids")
    found, size = declared_ids(subject.lane), setup.model_size or np.inf
    ids, moved, beyond = found.given, found.moved, list(found.beyond)
    past = f"past the model's vocab_size of {size:,}"
    if moved:
        text, (declared, file) = min(moved.items(), key=lambda each: each[1])
        given = "no id" if (each := ids[text]) is None else f"the id {each}{f', {past}' * (each >= size)}"
        message = f"gives {quoted(text)} {given}, though {file} declares {declared}."
        fix = f"Name the piece at id {declared} the same in the vocabulary and in {file}, or correct the id in {file}."
        yield _declared(subject, message, fix, [*moved], ids, "moved")
    resize = "Resize the model's embeddings, or remove the tokens that it was not trained with."
    if beyond:
        message = f"gives {quoted(beyond[0])} the id {ids[beyond[0]]}, {past}."
        yield _declared(subject, message, resize, beyond, ids, "beyond")
    elif not moved and (subject.side.vocabulary_size or 0) > size:
        yield _declared(subject, f"has {subject.side.vocabulary_size:,} tokens, {past}.", resize, [], ids, "beyond")


def _declared(
    subject: Subject, message: str, fix: str, texts: list[str], ids: dict[str, int | None], kind: str
) -> Finding:
    in_text = np.flatnonzero(np.isin(subject.tokens.ids, [ids[text] or 0 for text in texts]))
    span = span_of(subject, in_text[0]) if len(in_text) else None
    witness = min(texts, key=len, default="a")  # it shows on any text
    return Finding(
        "declared-id",
        "error",
        "observed",
        [subject.index],
        message,
        fix,
        span,
        witness,
        count=len(texts) or 1,
        kind=kind,
    )
