"""The sides' tokens don't spell the same text: it was normalised differently, given a prefix space, or partly lost."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import regex

from inspector.comparison.matching import without_whitespace
from inspector.comparison.normalized import folded
from inspector.comparison.relatedness import mostly_shared
from inspector.diagnose.causes.contrast import Contrast
from inspector.diagnose.causes.region import (
    Cause,
    Evidence,
    Excerpt,
    Region,
    SideTokens,
    confidence_of,
    unexplained,
)
from inspector.diagnose.causes.special_tokens import swallowed_whitespace
from inspector.diagnose.side_run import SideRun
from inspector.engines.base import Engine
from inspector.model.findings import Facts, Words
from inspector.model.text import readable, whole_characters
from inspector.model.tokens import MISSING
from inspector.model.wording import code_points, letter, quoted, sentences

_LONGEST_PHRASE = 32  # bytes that a normaliser may replace at once


@dataclass(frozen=True)
class OtherNormalization(Facts):
    code = "normalization"
    text: str
    forms: tuple[bytes, bytes]
    looks_alike: bool  # whether it may take code points to tell the forms apart
    normalizers: Contrast
    is_proved: bool

    @property
    def root(self) -> str | None:
        return self.normalizers.root

    def words(self, sides: Sequence[int]) -> Words:
        def shown(form: bytes) -> str:
            points = f" ({code_points(readable(form))})" if self.looks_alike else ""
            return quoted(form) + points if form else "nothing"

        first, second = map(letter, sides)
        message = sentences(
            f"For {quoted(self.text)}, {first} sees {shown(self.forms[0])} and {second} sees {shown(self.forms[1])}.",
            self.normalizers.words(sides),
            self.is_proved and "Given the text as one normalises it, the other agrees.",
        )
        return message, self.normalizers.fix(sides)


@dataclass(frozen=True)
class PrefixSpace(Facts):
    code = "prefix-space"
    inserter: Excerpt
    other: Excerpt
    after_special: bool
    before_whitespace: bool
    agree_on_plain_start: bool

    def words(self, sides: Sequence[int]) -> Words:
        place = "after a special token" if self.after_special else "at the start"
        place += ", even before a typed one" if self.before_whitespace else ""
        return (
            f"{self.inserter.name} inserts a space {place}, and {self.other.name} does not: {self.inserter} against "
            f"{self.other}.",
            self._fix(letter(sides[1]), is_wanted=self.inserter.side == sides[0]),
        )

    def _fix(self, side: str, *, is_wanted: bool) -> str:
        if not self.agree_on_plain_start:
            return (
                f"Switch the prefix space {'on' if is_wanted else 'off'} in {side}. The setting is add_prefix_space or "
                "prepend_scheme in transformers and tokenizers, add_dummy_prefix in SentencePiece, and "
                "add_space_prefix in a GGUF."
            )
        keep = "Leave add_prefix_space as it is, since they agree at the start of a plain text."
        if self.after_special and not self.before_whitespace:
            legacy, scheme = ("true", "always") if is_wanted else ("false", "first")
            return f"Set legacy to {legacy} in {side}, or prepend_scheme to {scheme} in its tokenizer.json. {keep}"
        step = "a Prepend normaliser, which always adds it" if is_wanted else "Metaspace, which keeps to a typed one"
        return f"In {side}'s tokenizer.json, add the space with {step}. {keep}"


@dataclass(frozen=True)
class LostInSplitting(Facts):
    code = "pre-tokenization"
    text: str
    loser: Excerpt
    keeper: Excerpt
    pre_tokenizers: Contrast

    @property
    def root(self) -> str | None:
        return self.pre_tokenizers.root

    def words(self, sides: Sequence[int]) -> Words:
        message = sentences(
            f"Both normalise {quoted(self.text)} alike, and then {self.loser.name}'s model is given {self.loser} where "
            f"{self.keeper.name}'s is given {self.keeper}.",
            self.pre_tokenizers.words(sides),
        )
        return message, self.pre_tokenizers.fix(sides)


@dataclass(frozen=True)
class OtherAlphabet(Facts):
    code = "pre-tokenization"
    spaces: tuple[str, str]  # how each side writes a space for its model
    pre_tokenizers: Contrast

    @property
    def root(self) -> str | None:
        return self.pre_tokenizers.root

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        message = sentences(
            f"They hold the same pieces, but {first} writes a space as {quoted(self.spaces[0])} for its model and "
            f"{second} as {quoted(self.spaces[1])}, so they look up different pieces.",
            self.pre_tokenizers.words(sides),
        )
        return message, self.pre_tokenizers.fix(sides)


@dataclass(frozen=True)
class LostInModel(Facts):
    code = "byte-fallback"
    text: str
    data: bytes
    loser: int
    keeper: Excerpt

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        return (
            f"{letter(self.loser)} has no token for some bytes of {quoted(self.text)} ({self.data[:12].hex(' ')}) and "
            f"drops them; {self.keeper.name} gives {self.keeper}.",
            f"Give {second} the same tokens for single bytes as {first}, and the same byte_fallback.",
        )


def other_alphabet(region: Region) -> Cause | None:
    """One pipeline doesn't fit the vocabulary that they share, as when a loader takes byte-level pieces for Llama's."""
    one, other = (part.run.result for part in region.both)
    spaces = one.notation.write(b" "), other.notation.write(b" ")
    if spaces[0] == spaces[1] or not one.fingerprint or not other.fingerprint:
        return None
    if list(map(mostly_shared, one.fingerprint, other.fingerprint)) != [False, True]:
        return None
    facts = OtherAlphabet(spaces, region.contrast("pre-tokenizer"))
    return Cause("pre-tokenization", lambda: (facts, "observed"), "alphabet")


def other_text(region: Region) -> Cause | None:
    one, other = (_spelled(region, *pair) for pair in region.either_way)
    if without_whitespace(one) != without_whitespace(other):
        if _is_misread(region):
            return unexplained(region)
        for hidden, known in region.either_way:
            is_usual = folded(readable(one)) == folded(readable(other))
            if hidden.run.can_be_asked and not hidden.side.has_vocabulary and not is_usual:
                return (
                    normalization(region, one, other)
                    if takes_for_other_text(region, hidden, known)
                    else unexplained(region)
                )
        return _dropped(region, one, other) or normalization(region, one, other)
    if any(part.run.notation.marks_words for part in region.both):
        return _other_words(region)
    return _other_whitespace(region, one, other) if one != other else None


def _is_misread(region: Region) -> bool:
    """Whether the spellings may differ only because an unknown token shares a character with its neighbour."""
    is_shared = any(
        entry.kind == "unknown" and not part.run.tokens.exact[at]
        for part in region.both
        for at, entry in enumerate(part.entries, part.low)
    )
    if not is_shared:
        return False
    one, other = (part.run.normalized(region.start, region.end) for part in region.both)
    return one is not None and one == other


def takes_for_other_text(region: Region, hidden: SideTokens, known: SideTokens) -> bool:
    """Whether a side that shows only ids gives the same ids to the text that they spell, as both sides then do.

    A normaliser has that effect, and a renumbering or a split never does.
    """
    run, other = hidden.run.on(region.words), known.run.on(region.words)
    if not run or not other or MISSING in run.entries:
        return False
    spelled, ids = as_text(run), run.tokens.ids.tolist()
    if run.notation.marks_words and spelled.replace(" ", "").lower() == as_text(other).replace(" ", "").lower():
        return False  # there, a split looks like an inserted space
    return other.tokens.ids.tolist() != ids and any(
        hidden.run.ids_for(text) == ids == known.run.ids_for(text) for text in {spelled, spelled.removeprefix(" ")}
    )


def as_text(run: SideRun) -> str:
    """What its tokens spell. An unknown token spells the text under it."""
    gap = " " if run.notation.marks_words else ""
    parts = (
        (gap + run.text_under(at)).encode() if entry.kind == "unknown" else run.notation.positioned(entry)
        for at, entry in enumerate(run.entries)
    )
    return b"".join(parts).decode(errors="replace")


def _other_words(region: Region) -> Cause | None:
    """For tokens that hold no spaces. There, a space that a normaliser made shows only in where the words end."""
    span = max(region.start - 1, 0), region.end + 1
    around, forms = whole_characters(region.data, *span), [part.run.normalized(*span) for part in region.both]
    first, second = (around if form is None else form for form in forms)
    if None in forms:
        differs = len(first.split()) != len(second.split()) and around.isascii()
    else:
        differs = first.split() != second.split()
    return normalization(region, first.encode(), second.encode()) if differs else None


def _spelled(region: Region, part: SideTokens, other: SideTokens) -> bytes:
    """An unknown token spells the normalised text under it. A side that hides its normaliser borrows the other's."""
    tokens, spelled, edge = part.run.tokens, [], region.start
    for at, entry in enumerate(part.entries, part.low):
        start, end = max(int(tokens.starts[at]), edge), int(tokens.ends[at])
        if entry.kind != "unknown":
            spelled.append(entry.data)
        else:
            if not tokens.exact[at] and start == end:  # an unknown token for whitespace has an empty span
                start, end = edge, int(tokens.starts[at + 1]) if at + 1 < part.high else region.end
            text = whole_characters(region.data, start, max(start, end))
            forms = (each.run.normalized(start, max(start, end)) for each in (part, other))
            spelled.append((next((form for form in forms if form is not None), text) or text).encode())
        edge = max(edge, end)
    return b"".join(spelled)


def _dropped(region: Region, one: bytes, other: bytes) -> Cause | None:
    """Both normalise the text alike, and then one side loses some of it."""
    for (loser, keeper), kept, full in zip(region.either_way, (one, other), (other, one), strict=True):
        has_none = loser.run.setup.loaded.get("normalizer") == []
        normal = region.text if has_none else loser.run.normalized(region.start, region.end)
        less, more = without_whitespace(kept), without_whitespace(full)
        if normal is None or more not in without_whitespace(normal.encode()) or len(less) >= len(more):
            continue
        remaining = iter(more)
        if not all(byte in remaining for byte in less):
            continue
        lost_whitespace = "".join(full.decode(errors="replace").split()).encode() == less
        if (lost_whitespace and not loser.run.keeps_whitespace) or b"".join(
            loser.run.model_pieces([full]) or ()
        ) == full:
            return _lost_in_splitting(region, loser, keeper)
        return lost_in_model(region, loser, keeper)
    return None


def _lost_in_splitting(region: Region, loser: SideTokens, keeper: SideTokens) -> Cause:
    facts = LostInSplitting(region.text, loser.excerpt, keeper.excerpt, region.contrast("pre-tokenizer"))
    return Cause("pre-tokenization", lambda: (facts, "observed"), "lost")


def lost_in_model(region: Region, loser: SideTokens, keeper: SideTokens) -> Cause:
    facts = LostInModel(region.text, region.source, loser.run.index, keeper.excerpt)
    return Cause("byte-fallback", lambda: (facts, confidence_of(proved=False, observed=region.has_both_vocabularies)))


def _other_whitespace(region: Region, one: bytes, other: bytes) -> Cause:
    fuller, barer = region.both if len(one) > len(other) else region.both[::-1]
    more, less = sorted((one, other), key=len, reverse=True)
    kept, typed = (len(data) - len(without_whitespace(data)) for data in (less, region.source))
    is_lost = kept < typed or (region.source[-1:].isspace() and not less[-1:].isspace())
    if cause := swallowed_whitespace(region, fuller, barer, is_lost=is_lost):
        return cause

    after_special = region.special_beside(barer, -1) is not None
    has_one_more_space = (region.is_at_start or after_special) and more == b" " + less
    if has_one_more_space and (not is_lost or [part.run.spelling_of("x") for part in (fuller, barer)] == [b" x", b"x"]):
        if _agree_on_plain_start(region, barer):
            return unexplained(region)
        return Cause("prefix-space", partial(_prefix_space, region, fuller, barer, after_special=after_special))
    if not region.has_both_vocabularies and any(part.has("unknown") for part in region.both):
        return unexplained(region)
    if any(_normalizer_changes_whitespace(region, part.run) for part in region.both):
        return normalization(region, one, other)
    return _lost_in_splitting(region, barer, fuller)


def _agree_on_plain_start(region: Region, part: SideTokens) -> bool:
    """A difference in the prefix space must also show when plain text stands at that place."""
    special = region.special_beside(part, -1)
    opening = "" if special is None else part.run.entries[special].data.decode(errors="replace")

    def work() -> bool:
        texts = [f"{lead}{opening}{start}" for lead in ("", "a") for start in ("x", " x", "  x", "\nx")]
        one, other = ([each.run.spelling_of(text) for text in texts] for each in region.both)
        return None not in (*one, *other) and all(
            (mine or b"").count(b" ") == (theirs or b"").count(b" ") for mine, theirs in zip(one, other, strict=True)
        )

    return region.one.run.cached(("plain start", region.other.run.index, opening), work)


def _normalizer_changes_whitespace(region: Region, run: SideRun) -> bool:
    """If a side hides its normaliser, we assume that it does."""
    if not run.side.shows_normalizer:
        return run.setup.loaded.get("normalizer") != []
    # A bar stands for the text that goes on before or after, so that the normaliser doesn't trim there.
    start, end = max(region.start - 1, 0), region.end + 1
    opens = "" if region.is_at_start or region.special_beside(region.one, -1) is not None else "|"
    closes = "" if end > len(region.data) or region.special_beside(region.one, 1) is not None else "|"
    text = (
        opens + whole_characters(region.data, start if opens else region.start, end if closes else region.end) + closes
    )
    before, after = (regex.sub(r"\S+", "x", form) for form in (text, run.side.ask(Engine.normalize, text) or ""))
    return after not in (before, " " + before)


def _prefix_space(region: Region, fuller: SideTokens, barer: SideTokens, *, after_special: bool) -> Evidence:
    start, end = region.context
    typed = f"{whole_characters(region.data, start, region.start)} {whole_characters(region.data, region.start, end)}"
    before_whitespace = region.data[region.start : region.start + 1].isspace()
    one, other = (part.run.spelling_of("x") for part in (fuller, barer))
    facts = PrefixSpace(fuller.excerpt, barer.excerpt, after_special, before_whitespace, one == other == b" x")
    return facts, confidence_of(proved=region.agrees_after(barer, typed), observed=region.has_both_vocabularies)


def normalization(region: Region, one: bytes, other: bytes) -> Cause:
    """`one` and `other` are the region's text as each side normalises it."""
    first, second = (form.decode(errors="replace") for form in (one, other))
    if without_whitespace(one) == without_whitespace(other):
        kind = "whitespace"
    elif first.casefold() == second.casefold():
        kind = "case"
    elif any(form(first) == form(second) for form in (partial(unicodedata.normalize, "NFKC"), folded)):
        kind = "form"
    else:
        kind = "characters"

    def investigate() -> Evidence:
        wide = whole_characters(region.data, max(region.start - _LONGEST_PHRASE, 0), region.end + _LONGEST_PHRASE)
        proved = any(
            (form := by.side.ask(Engine.normalize_each, [text])) and region.agrees_after(part, form[0], on=text)
            for text in (region.window, wide)
            for part, by in region.either_way
        )
        looks_alike = kind in ("form", "characters")
        facts = OtherNormalization(region.text, (one, other), looks_alike, region.contrast("normalizer"), proved)
        return facts, confidence_of(proved=proved, observed=all(part.side.shows_normalizer for part in region.both))

    return Cause("normalization", investigate, kind)
