"""The sides treat a special token's text differently: only one matches it, or takes the whitespace beside it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Literal

import regex

from inspector.comparison.normalized import folded
from inspector.diagnose.causes.added_words import UnlistedWord, added_word, own_words
from inspector.diagnose.causes.region import Cause, Evidence, Excerpt, Region, SideTokens, confidence_of
from inspector.diagnose.side_run import LITERAL_KINDS
from inspector.model.encoding import SpecialToken
from inspector.model.findings import Facts, Words
from inspector.model.roles import looks_like_marker
from inspector.model.text import whole_characters
from inspector.model.tokens import MISSING
from inspector.model.wording import and_others, letter, quoted, sentences

Reason = Literal["switch", "not special", "single_word", "not matched", "missing", "unknown"]
_LONGEST_ADDED = 200
_STRIP_FLAGS = {-1: "rstrip", 1: "lstrip"}  # what a special token before (-1) or after (1) a region needs to reach it


@dataclass(frozen=True)
class SpelledOut(Facts):
    code = "special-parsing"
    token: bytes
    id: int
    parser: int  # the side that matches the token
    speller: Excerpt
    reason: Reason
    switched: int | None  # the side that agrees once its parse_special is flipped
    others: int = 0  # how many more tokens the same reason holds for
    is_special: bool = True  # or else the parser has it as an added token that is not special

    def words(self, sides: Sequence[int]) -> Words:
        parser, speller, other = letter(self.parser), self.speller.name, letter(sides[1])
        should_match = self.parser == sides[0]
        wanted, opposite = ("true", "false") if should_match else ("false", "true")
        lacks = f"{speller} has no such {'special' if self.is_special else 'added'} token."
        match self.reason:
            case "switch":
                why = f"{speller} has the parsing of special tokens switched off."
                fix = f"Set parse_special={wanted} on {other}."
            case "not special":
                why = (
                    f"It is a special token in {speller} but not in {parser}, which so matches it even with the "
                    f"parsing "
                    "of special tokens off."
                )
                fix = (
                    f"Set this token's special flag to {opposite} in {other}. In a GGUF, special means the type "
                    f"CONTROL."
                )
            case "single_word":
                why = f"{speller} has it as single_word, so it is matched only between words."
                fix = f"Set single_word to {opposite} for this token in {other}."
            case "missing" if should_match:
                what = "a special token" if self.is_special else "an added token that is not special,"
                why, fix = lacks, f"Add it to {other} as {what} with id {self.id}."
            case "missing":
                why, fix = (
                    lacks,
                    f"Remove it from {other}'s added tokens, as fix --only special-parsing does, unless it is meant.",
                )
            case _:
                why = (
                    f"{speller} has that token, but doesn't look for it in text."
                    if self.reason == "not matched"
                    else ""
                )
                fix = f"Have {other} split special tokens off before anything else, or give it this one as an id."
                fix = fix if should_match else f"Have {other} encode this token's text as ordinary text."
        proof = self.switched is not None and (
            f"With parse_special={str(self.switched != self.parser).lower()} on {letter(self.switched)}, they agree."
        )
        does = (
            f"{parser} turns {quoted(self.token)} into the one token {self.id}; {speller} spells it out as "
            f"{self.speller}."
        )
        return sentences(does, why, proof), fix + and_others(self.others, "token")


def special_parsing(region: Region) -> Cause | None:
    # If both models find special tokens by themselves, those are pieces like any other. Added ones are still matched.
    only_added = all(not part.run.parses_special and part.run.setup.model_finds_special for part in region.both)
    for parser, speller in region.either_way:
        matched = Counter(
            [*_matched_whole(speller), *(each.data for each in speller.entries if each.kind == "ordinary")]
        )
        added = [each.data for each in parser.entries if each.kind == "added"]
        for token, times in Counter(added if only_added else _matched_whole(parser)).items():
            if speller.ids and times > matched[token] and _both_spell(region, parser, speller, token):
                investigate = partial(_spelled_out, region, parser, speller, token)
                return added_word(region, parser, speller, token) or Cause(
                    "special-parsing", investigate, letter(parser.run.index)
                )
    return None


def _both_spell(region: Region, parser: SideTokens, speller: SideTokens, token: bytes) -> bool:
    """Ids that were read with another side's vocabulary may stand for some other text."""
    name, spelled = (folded(data.decode(errors="replace")) for data in (token, speller.spelled))
    is_typed = parser.side.has_vocabulary or name in folded(region.window)
    return is_typed and (speller.side.has_vocabulary or speller.has("unknown") or name in spelled)


def matched_past_the_vocabulary(region: Region) -> Cause | None:
    """A side that shows only ids gives one id that the vocabulary lacks, for a text of several tokens."""
    for parser, speller in region.either_way:
        if 0 < parser.entries.count(MISSING) < len(speller.ids) and parser.run.can_be_asked:
            token_id = parser.ids[parser.entries.index(MISSING)]
            token = parser.run.cached(("text of", token_id), partial(_text_of, token_id, parser, region.window))
            if token and len(speller.run.ids_for(token) or ()) != 1:  # or else it is a piece with another id
                facts: Facts = SpelledOut(token.encode(), token_id, parser.run.index, speller.excerpt, "missing", None)
                if not looks_like_marker(token):
                    facts = UnlistedWord(parser.run.index, token, token_id, speller.excerpt)
                kind = (
                    letter(parser.run.index)
                    if isinstance(facts, SpelledOut)
                    else "extra"
                    if parser is region.other
                    else "missing"
                )
                return Cause(facts.code, lambda: (facts, "inferred"), kind)  # noqa: B023
    return None


def _text_of(token_id: int, parser: SideTokens, text: str) -> str | None:
    """The part of a text that gives an id, if it does so between any neighbours, as an added token's text does."""

    def gives_it(text: str) -> bool:
        return token_id in (parser.run.ids_for(text) or ())

    if len(text) > _LONGEST_ADDED or not gives_it(text):
        return None
    while len(text) > 1 and gives_it(text[1:]):
        text = text[1:]
    while len(text) > 1 and gives_it(text[:-1]):
        text = text[:-1]
    return text if all(gives_it(f"{edge}{text}{edge}") for edge in " e.(") else None


def _matched_whole(part: SideTokens) -> Iterator[bytes]:
    """Its special and added tokens, and any unknown token whose own name was typed in the text."""
    for at, entry in enumerate(part.entries, part.low):
        is_typed = entry.kind == "unknown" and entry.data and entry.data in part.run.data[slice(*part.run.span_of(at))]
        if entry.kind in ("special", "added") or is_typed:
            yield entry.data


def _spelled_out(region: Region, parser: SideTokens, speller: SideTokens, token: bytes) -> Evidence:
    own = next((special for special in speller.run.result.special_tokens if special.piece.encode() == token), None)
    switched, others = None, 0
    if not speller.run.parses_special and parser.run.parses_special and region.agrees_after(speller, parse=True):
        switched = speller.run.index
    elif parser.run.parses_special and region.agrees_after(parser, parse=False):
        switched = parser.run.index

    reason: Reason
    if switched == speller.run.index:
        reason = "switch"
    elif not own and speller.side.has_vocabulary:
        words = own_words(parser.run, speller.run)
        reason, others = (
            "missing",
            _counted(parser, speller, lambda own, theirs: not theirs and own.id not in words) - 1,
        )
    elif not parser.run.parses_special and parser.run.can_be_asked:
        reason, others = "not special", _counted(parser, speller, partial(_only_second_has, "special")) - 1
    elif own:
        reason = "single_word" if "single_word" in own.flags else "not matched"
    else:
        reason = "unknown"
    at = parser.pieces.index(token)
    is_special = parser.entries[at].kind != "added"
    facts = SpelledOut(token, parser.ids[at], parser.run.index, speller.excerpt, reason, switched, others, is_special)
    return facts, confidence_of(proved=switched is not None, observed=region.has_both_vocabularies)


def _counted(
    one: SideTokens, other: SideTokens, is_at_fault: Callable[[SpecialToken, SpecialToken | None], bool]
) -> int:
    """How many of one side's special and added tokens are at fault, given the other side's of the same text."""
    theirs = {token.piece: token for token in other.run.result.special_tokens}
    return sum(is_at_fault(token, theirs.get(token.piece)) for token in one.run.result.special_tokens)


def _only_second_has(flag: str, one: SpecialToken, other: SpecialToken | None) -> bool:
    return other is not None and flag in other.flags and flag not in one.flags


@dataclass(frozen=True)
class SwallowedWhitespace(Facts):
    code = "special-whitespace"
    token: bytes
    flag: str
    has_flag: bool  # whether the side shows that flag, as opposed to only acting so
    swallower: int
    keeper: Excerpt
    others: int  # how many more tokens have that flag on that side alone

    def words(self, sides: Sequence[int]) -> Words:
        place = "after" if self.flag == "rstrip" else "before"
        flag = f" (it has {self.flag} set)" if self.has_flag else ""
        return (
            f"In {letter(self.swallower)}, {quoted(self.token)} swallows the whitespace {place} it{flag}; "
            f"{self.keeper.name} keeps it, and gives {self.keeper}.",
            f"Set {self.flag} to {str(self.swallower == sides[0]).lower()} for this token in {letter(sides[1])}."
            + and_others(self.others, "token"),
        )


def swallowed_whitespace(region: Region, fuller: SideTokens, barer: SideTokens, *, is_lost: bool) -> Cause | None:
    """`barer` spells less whitespace than `fuller`. `is_lost` says that it also spells less than the text has."""
    for (swallower, keeper), direction in product(((barer, fuller), (fuller, barer)), _STRIP_FLAGS):
        inside = [at for at in range(swallower.low, swallower.high) if swallower.run.tokens.kinds[at] in LITERAL_KINDS]
        for at in (region.special_beside(swallower, direction), *inside):
            if at is not None and _swallows(swallower, keeper, at, direction, is_lost=is_lost and swallower is barer):
                return Cause("special-whitespace", partial(_swallowed, region, swallower, keeper, at, direction))
    return None


def _swallows(swallower: SideTokens, keeper: SideTokens, at: int, direction: int, *, is_lost: bool) -> bool:
    """Whether a special token takes the whitespace beside it on one side only: by its flags, or by what is lost."""
    run, flag = swallower.run, _STRIP_FLAGS[direction]
    start, end = run.span_of(at)
    if not whole_characters(run.data, *((end, end + 1) if direction < 0 else (max(start - 1, 0), start))).isspace():
        return False
    if flag in run.flags_at(at):
        used = keeper.run.cached("spellings", lambda: {entry.data for entry in keeper.run.tokens.entries.values()})
        if run.entries[at].data not in used:
            return False  # the other side spells the token out, so no flag would help
        theirs = (token for token in keeper.run.result.special_tokens if token.piece.encode() == run.entries[at].data)
        return not any(flag in token.flags for token in theirs)
    if not is_lost or run.side.shows_normalizer:
        return False
    if not run.can_be_asked:
        return True
    token = run.entries[at].data.decode(errors="replace")
    spaced, bare = (f"a{token}{gap}b" if direction < 0 else f"a{gap}{token}b" for gap in (" ", ""))
    return run.keeps_whitespace and run.spelling_of(spaced) == run.spelling_of(bare)


def _swallowed(region: Region, swallower: SideTokens, keeper: SideTokens, at: int, direction: int) -> Evidence:
    token, flag = swallower.run.entries[at].data, _STRIP_FLAGS[direction]
    literal = regex.escape(token.decode(errors="replace"))
    stripped = regex.sub(rf"({literal})\s+" if direction < 0 else rf"\s+({literal})", r"\1", region.window)
    has_flag = flag in swallower.run.flags_at(at)
    others = _counted(keeper, swallower, partial(_only_second_has, flag)) - 1
    facts = SwallowedWhitespace(token, flag, has_flag, swallower.run.index, keeper.excerpt, others)
    return facts, confidence_of(proved=region.agrees_after(keeper, stripped), observed=has_flag)
