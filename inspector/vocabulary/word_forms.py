"""The ids that a word can take. A stop list or a ban list that misses one of its forms lets the word through."""

import re
from dataclasses import dataclass

from inspector.comparison.side import Side
from inspector.model.definition import Definition
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_WORD_CHARACTERS
from inspector.model.settings import Settings
from inspector.model.text import check_text


@dataclass(frozen=True)
class Form:
    text: str
    how: str  # how the word gets these ids
    ids: list[int]
    is_faithful: bool  # false if the ids hold the unknown token, which stands for other words too


@dataclass(frozen=True)
class Forms:
    forms: list[Form]

    @property
    def sequences(self) -> list[list[int]]:
        return [list(ids) for ids in dict.fromkeys(tuple(form.ids) for form in self.forms if form.is_faithful)]

    @property
    def single_ids(self) -> list[int]:
        return [ids[0] for ids in self.sequences if len(ids) == 1]


def spellings(word: str) -> list[str]:
    """The word in each letter case, without a leading space and with one.

    >>> spellings(" no")
    ['no', ' no', 'No', ' No', 'NO', ' NO']
    >>> spellings("new york")[::2]
    ['new york', 'New york', 'New York', 'NEW YORK']
    """
    bare = word.removeprefix(" ") or word
    titled = re.sub(r"[^\s-]+", lambda part: part[0].capitalize(), bare)  # str.title would give "Don'T"
    cases = dict.fromkeys([bare, bare.lower(), bare.capitalize(), titled, bare.upper()])
    return [lead + each for each in cases for lead in ("", " ")]


def word_forms(side: Side, word: str, *, with_special: bool = False) -> Forms:
    """A special token counts if it is written in full. With `with_special`, its name without brackets is enough."""
    if len(word) > MAX_WORD_CHARACTERS:
        raise InspectorError(f"The word is over {MAX_WORD_CHARACTERS} characters. For a longer text, use Compare.")
    check_text(word)
    definition, special_tokens = side.definition(), side.load().special_tokens
    unknown = {token.id for token in special_tokens if "unknown" in token.flags}
    texts = spellings(word)
    forms: dict[tuple[object, ...], Form] = {}
    for text, (alone, inside) in zip(texts, _encoded(side, texts), strict=True):
        ways = [("at the start of a text", alone), ("inside a text", inside)]
        if alone == inside:
            ways = [("as text", alone)]
        ways += [("as one piece", [each]) for each in _pieces(definition, text)]
        for how, ids in ways:
            if ids:
                forms.setdefault((text, *ids), Form(text, how, ids, unknown.isdisjoint(ids)))

    named = [
        token
        for token in special_tokens
        if word.strip() == token.piece.strip() or (with_special and word.strip().lower() in _names(token.piece))
    ]
    special = {(token.piece, token.id): Form(token.piece, "as a special token", [token.id], True) for token in named}
    return Forms([*special.values(), *(form for key, form in forms.items() if key not in special)])


def _names(piece: str) -> set[str]:
    return {piece.strip().lower(), piece.strip("<|｜>[]").lower()} - {""}


def _encoded(side: Side, texts: list[str]) -> list[tuple[list[int], list[int]]]:
    """Each text's ids alone, and after a line break, where a tokenizer inserts no space. Empty where that fails."""
    batch = ["", "\n", *texts, *(f"\n{text}" for text in texts)]
    markers, *rest = side.encode_many(batch, Settings(parse_special=False))
    lead, *encoded = (_unmarked(ids, markers) for ids in rest)
    inside = [ids[len(lead) :] if ids[: len(lead)] == lead else [] for ids in encoded[len(texts) :]]
    return [(alone, later or alone) for alone, later in zip(encoded, inside, strict=False)]


def _unmarked(ids: list[int], markers: list[int]) -> list[int]:
    """A side's own options can add markers whatever we ask. They are the ids that it gives for an empty text."""
    for before in range(len(markers), -1, -1):
        end = len(ids) - len(markers) + before
        if ids[:before] + ids[end:] == markers:
            return ids[before:end]
    return ids


def _pieces(definition: Definition | None, text: str) -> list[int]:
    """A model can write a piece of its vocabulary that its tokenizer would not choose."""
    found = definition.ids.get(text.encode()) if definition else None
    return [] if found is None else [found]
