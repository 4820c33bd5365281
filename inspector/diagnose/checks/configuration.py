"""Check a loaded tokenizer against its own files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal

import numpy as np

from inspector.diagnose.checks.detector import Detector, NotApplicable
from inspector.diagnose.probes import PROBES
from inspector.diagnose.side_run import SideRun
from inspector.diagnose.step_texts import differing_steps, step_texts
from inspector.engines.base import Engine
from inspector.model.definition import Step
from inspector.model.encoding import Encoding
from inspector.model.findings import Facts, Finding, Words
from inspector.model.settings import Settings, Witness
from inspector.model.text import drawn, shared_start
from inspector.model.wording import contrast, each_of, joined, quoted, sentences
from inspector.vocabulary.declared_ids import declared_ids

_STEP_WORDS = {
    "Digits": "splits digits",
    "Lowercase": "lower-cases",
    "Prepend": "adds a prefix",
    "Punctuation": "splits punctuation",
    "Replace": "replaces text",
    "Split": "splits by a pattern",
    "Strip": "trims spaces",
    "StripAccents": "strips accents",
    "Template": "adds markers",
    **dict.fromkeys(("NFC", "NFD", "NFKC", "NFKD", "Precompiled"), "normalises Unicode"),
}
_TOKENS_BEFORE, _TOKENS_AFTER = 3, 5


@dataclass(frozen=True)
class LoaderOverride(Facts):
    code = "loader-override"
    changes: list[tuple[str, list[Step], list[Step]]]  # a stage, its steps as saved, and its steps as loaded
    effect: Literal["on this text", "on another text", "none found", "asked for"]
    witness: str = ""
    options: Sequence[str] = ()
    spells_special: bool = False  # whether its config switches off the parsing of special tokens
    tokens: Mapping[str, list[str]] = field(default_factory=dict)  # as saved and as loaded, where they part

    @property
    def summary(self) -> str | None:
        if self.spells_special:
            return "Its config has AutoTokenizer spell special tokens out as text."
        acts = []
        for stage, saved, loaded in self.changes:
            lost, new = (
                [step for step in one if step not in other] for one, other in ((saved, loaded), (loaded, saved))
            )
            verb, steps = ("drops", lost) if lost else ("adds", new)
            is_plain = bool(lost) != bool(new) and all(step.name in _STEP_WORDS for step in steps)
            named = joined(_STEP_WORDS.get(step.name, "") for step in steps)
            acts.append(f"{verb} the step that {named}" if is_plain else f"replaces the {stage}")
        return f"AutoTokenizer {joined(acts)}." if acts and self.effect != "asked for" else None

    @property
    def lanes(self) -> dict[str, list[str]]:
        return dict(self.tokens)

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
    if setup.saved is None:
        raise NotApplicable("it has no tokenizer.json to compare with")
    changes = setup.changes
    run.seen["loader-override"] = "as far as this text shows" if changes else "as its tokenizer.json says"
    if setup.loader_options:
        run.seen["loader-override"] = f"apart from the option {joined(setup.loader_options)}"
        if changes:
            yield LoaderOverride(changes, "asked for", options=setup.loader_options).finding([run.index], "info")
        return

    ids = run.tokens.ids.tolist()
    saved = (run.side.ask(Engine.encode_as_saved, [run.text], run.adds_special, run.parses_special) or [ids])[0]
    # The config may add special tokens to those of the file, and that is no change to the pipeline.
    if _differ(saved, ids) and (changes or not run.flags.keys() & set(ids) - set(saved)):
        span = run.span_of(min(shared_start(ids, saved), len(ids) - 1)) if ids else None
        near = slice(max((at := shared_start(ids, saved)) - _TOKENS_BEFORE, 0), at + _TOKENS_AFTER)
        tokens = {"saved": _labels(run, saved[near]), "loaded": _labels(run, ids[near])}
        facts = LoaderOverride(changes, "on this text", spells_special=setup.spells_special, tokens=tokens)
        yield facts.finding([run.index], "error", "proved", span=span)
    elif probe := run.side.cached("overridden probe", lambda: _overridden_probe(run, changes)):
        facts = LoaderOverride(changes, "on another text", probe.text, spells_special=setup.spells_special)
        yield replace(facts.finding([run.index], "warning"), shown_by=probe)
    elif changes:
        run.seen["loader-override"] = "with another pipeline, which gave the same ids on every text tried"
        yield LoaderOverride(changes, "none found").finding([run.index], "info")


def _differ(one: list[int], other: list[int]) -> bool:
    """The same tokens in another order are a Unigram tie, which rounding can decide either way."""
    return one != other and sorted(one) != sorted(other)


def _labels(run: SideRun, ids: list[int]) -> list[str]:
    read = run.side.ask(Engine.read_ids, Encoding(ids, decoded=""))
    entries = (read and read.entries) or {}
    return [drawn(entries[each].data) if each in entries else f"#{each}" for each in ids]


def _overridden_probe(run: SideRun, changes: list[tuple[str, list[Step], list[Step]]]) -> Witness | None:
    """The shortest text on which the loader changes the ids, of our probes or else of those made from its changes."""
    made = step_texts(step for _, saved, loaded in changes for step in differing_steps(saved, loaded))
    for texts, add in product(filter(None, (PROBES, made)), (False, True)):
        loaded = run.side.ask(Engine.encode_many, texts, add, True) or []
        saved = run.side.ask(Engine.encode_as_saved, texts, add, True) or []
        if found := [text for text, one, other in zip(texts, loaded, saved, strict=False) if _differ(one, other)]:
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


@dataclass(frozen=True)
class SharedId(Facts):
    code = "declared-id"
    id: int
    pieces: Sequence[str]

    @property
    def summary(self) -> str:
        return f"{joined(map(quoted, self.pieces))} have the same id, {self.id}."

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{each_of(sides)} gives the id {self.id} to {joined(map(quoted, self.pieces))}. The model can't tell them "
            "apart, and which of them is decoded or saved changes from one load to the next.",
            "Keep the piece that the model was trained with at that id, and remove or renumber the other.",
        )


def declared_id(run: SideRun) -> Iterator[Finding]:
    if run.setup.declared is None and not run.setup.shared_ids:
        raise NotApplicable("it has no config that declares ids")
    run.seen["declared-id"] = "with the ids that its files declare"
    found, model_size = declared_ids(run.side), run.setup.model_size

    def finding(facts: Facts, texts: list[str], kind: str) -> Finding:
        in_text = np.flatnonzero(np.isin(run.tokens.ids, [found.given[text] or 0 for text in texts]))
        span = run.span_of(in_text[0]) if len(in_text) else None
        witness = min(texts, key=len, default="a")  # the fault is in the files, so any text shows it
        return replace(
            facts.finding([run.index], span=span, count=len(texts) or 1, kind=kind), shown_by=Witness(witness)
        )

    if shared := run.setup.shared_ids:
        yield finding(SharedId(*min(shared.items())), [], "shared")
    if found.moved:
        text, (declared, file) = min(found.moved.items(), key=lambda item: item[1])
        yield finding(MovedId(text, found.given[text], declared, file, model_size), [*found.moved], "moved")
    if model_size and found.beyond:
        yield finding(PastTheModel(*next(iter(found.beyond.items())), model_size), [*found.beyond], "beyond")
    elif model_size and not found.moved and (size := run.result.vocabulary_size or 0) > model_size:
        yield finding(PastTheModel(None, size, model_size), [], "beyond")


DETECTORS = [
    Detector("declared-id", declared_id),
    Detector("loader-override", loader_override, lambda run: run.setup.has_loader),
]
