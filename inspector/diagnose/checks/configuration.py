"""Check a loaded tokenizer against its own files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from inspector.diagnose.checks.check import Check
from inspector.diagnose.probes import PROBES
from inspector.diagnose.side_run import CannotRun, SideRun
from inspector.engines.base import Engine
from inspector.model.definition import Step
from inspector.model.findings import Facts, Finding, Words
from inspector.model.report import Settings
from inspector.model.text import shared_start
from inspector.model.witness import Witness
from inspector.model.wording import contrast, each_of, joined, quoted, sentences
from inspector.vocabulary.declared_ids import declared_ids


@dataclass(frozen=True)
class LoaderOverride(Facts):
    code = "loader-override"
    changes: list[tuple[str, list[Step], list[Step]]]  # a stage, its steps as saved, and its steps as loaded
    effect: Literal["on this text", "on another text", "none found", "asked for"]
    witness: str = ""
    options: Sequence[str] = ()
    spells_special: bool = False  # whether its config switches off the parsing of special tokens

    def words(self, sides: Sequence[int]) -> Words:
        names = "the file", "the loaded tokenizer"
        opening = sentences(
            f"{each_of(sides)} runs another pipeline than its tokenizer.json holds.",
            *(contrast(stage, names, saved, loaded) for stage, saved, loaded in self.changes),
        )
        fix = (
            "Load the file as it is, with class=PreTrainedTokenizerFast or the tokenizers library, if the model was "
            "trained with it. Report the difference to transformers."
        )
        if self.spells_special:
            opening += " Its config has it spell special tokens out as text."
            fix = f"Set split_special_tokens to false in tokenizer_config.json. {fix if self.changes else ''}".strip()
        match self.effect:
            case "on this text":
                return f"{opening} Run as saved, the file gives other ids for this text.", fix
            case "on another text":
                return f"{opening} This text gets the same ids either way, but {quoted(self.witness)} does not.", fix
            case "none found":
                return f"{opening} That changed no ids on any text that we tried.", None
        return f"{opening} It was loaded with {joined(self.options)}.", None


def loader_override(run: SideRun) -> Iterator[Finding]:
    setup = run.setup
    if not setup.has_loader:
        return
    if setup.saved is None:
        raise CannotRun("it has no tokenizer.json to compare with")
    changes = [
        (stage, steps, setup.loaded[stage])
        for stage, steps in setup.saved.items()
        if setup.loaded.get(stage, steps) != steps
    ]
    if setup.loader_options:
        if changes:
            yield LoaderOverride(changes, "asked for", options=setup.loader_options).finding([run.index], "info")
        return

    ids = run.tokens.ids.tolist()
    saved = (run.side.ask(Engine.encode_as_saved, [run.text], run.adds_special, run.parses_special) or [ids])[0]
    # The config may add special tokens to those of the file, and that is no change to the pipeline.
    if _differ(saved, ids) and (changes or not run.flags.keys() & set(ids) - set(saved)):
        span = run.span_of(min(shared_start(ids, saved), len(ids) - 1)) if ids else None
        facts = LoaderOverride(changes, "on this text", spells_special=setup.spells_special)
        yield facts.finding([run.index], "error", "proved", span=span)
    elif probe := run.side.cached("overridden probe", lambda: _overridden_probe(run)):
        facts = LoaderOverride(changes, "on another text", probe.text, spells_special=setup.spells_special)
        yield probe.given_to(facts.finding([run.index], "warning"))
    elif changes:
        yield LoaderOverride(changes, "none found").finding([run.index], "info")


def _differ(one: list[int], other: list[int]) -> bool:
    """The same tokens in another order are a Unigram tie, which rounding can decide either way."""
    return one != other and sorted(one) != sorted(other)


def _overridden_probe(run: SideRun) -> Witness | None:
    """The shortest of our probes on which the loader changes the ids."""
    for add in (False, True):
        loaded = run.side.ask(Engine.encode_many, PROBES, add, True) or []
        saved = run.side.ask(Engine.encode_as_saved, PROBES, add, True) or []
        if found := [text for text, one, other in zip(PROBES, loaded, saved, strict=False) if _differ(one, other)]:
            return Witness(min(found, key=len), Settings(add_special=add))
    return None


@dataclass(frozen=True)
class MovedId(Facts):
    code = "declared-id"
    token: str
    id: int | None
    declared: int
    file: str
    model_size: int | None

    def words(self, sides: Sequence[int]) -> Words:
        given = "no id" if self.id is None else f"the id {self.id}"
        if self.id and self.model_size and self.id >= self.model_size:
            given += f", past the model's vocab_size of {self.model_size:,}"
        return (
            f"{each_of(sides)} gives {quoted(self.token)} {given}, though {self.file} declares {self.declared}.",
            f"Name the piece at id {self.declared} the same in the vocabulary and in {self.file}, or correct the id "
            f"in {self.file}.",
        )


@dataclass(frozen=True)
class PastTheModel(Facts):
    code = "declared-id"
    token: str | None  # None if the ids past the model's are those of ordinary pieces
    number: int  # that token's id, or else the size of the vocabulary
    model_size: int

    def words(self, sides: Sequence[int]) -> Words:
        does = (
            f"has {self.number:,} tokens" if self.token is None else f"gives {quoted(self.token)} the id {self.number}"
        )
        return (
            f"{each_of(sides)} {does}, past the model's vocab_size of {self.model_size:,}.",
            "Resize the model's embeddings, or remove the tokens that it was not trained with.",
        )


def declared_id(run: SideRun) -> Iterator[Finding]:
    if run.setup.declared is None:
        raise CannotRun("it has no config that declares ids")
    found, model_size = declared_ids(run.side), run.setup.model_size

    def finding(facts: Facts, texts: list[str], kind: str) -> Finding:
        in_text = np.flatnonzero(np.isin(run.tokens.ids, [found.given[text] or 0 for text in texts]))
        span = run.span_of(in_text[0]) if len(in_text) else None
        witness = min(texts, key=len, default="a")  # the fault is in the files, so any text shows it
        return replace(facts.finding([run.index], span=span, count=len(texts) or 1, kind=kind), witness=witness)

    if found.moved:
        text, (declared, file) = min(found.moved.items(), key=lambda item: item[1])
        yield finding(MovedId(text, found.given[text], declared, file, model_size), [*found.moved], "moved")
    if model_size and found.beyond:
        yield finding(PastTheModel(*next(iter(found.beyond.items())), model_size), [*found.beyond], "beyond")
    elif model_size and not found.moved and (size := run.result.vocabulary_size or 0) > model_size:
        yield finding(PastTheModel(None, size, model_size), [], "beyond")


CHECKS = [
    Check("declared-id", "An id departs from the config", declared_id),
    Check("loader-override", "The loader changed the pipeline", loader_override),
]
