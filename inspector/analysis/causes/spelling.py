"""Causes that come before the model: the sides' tokens don't spell the same text."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product

import regex

from inspector.analysis.causes.region import Account, Cause, Region, Stretch, sureness
from inspector.analysis.matching import WHITESPACE
from inspector.analysis.normalized import folded
from inspector.analysis.subject import LITERAL_KINDS, Subject, solid
from inspector.analysis.wording import code_points, quoted, sentences
from inspector.model.text import readable, whole_characters

_STRIPS = {-1: "rstrip", 1: "lstrip"}  # the flag by which a special token in that direction would reach here


def special_parsing(region: Region) -> Cause | None:
    models = [None if each.subject.parses else each.subject.setup.loaded.get("model") for each in region.both]
    if all(model and model[0].startswith("Unigram") for model in models):
        return None  # with parsing off, such a model still finds a special token, as it finds any piece
    for parser, speller in region.either_way:
        matched = Counter(
            [*_matched_whole(speller), *(each.data for each in speller.entries if each.kind == "ordinary")]
        )
        for data, times in Counter(_matched_whole(parser)).items():
            if speller.ids and times > matched[data]:
                token_id = parser.ids[parser.pieces.index(data)]
                return Cause(
                    "special-parsing", partial(_parsing_account, region, parser, speller, token_id, data), parser.name
                )
    return None


def _matched_whole(stretch: Stretch) -> Iterator[bytes]:
    """Its special and added tokens, and any unknown token that stands for its own name."""
    tokens, data = stretch.subject.tokens, stretch.subject.data
    for at, entry in enumerate(stretch.entries, stretch.low):
        is_named = entry.kind == "unknown" and entry.data and entry.data in data[tokens.starts[at] : tokens.ends[at]]
        if entry.kind in ("special", "added") or is_named:
            yield entry.data


def _parsing_account(region: Region, parser: Stretch, speller: Stretch, token_id: int, typed: bytes) -> Account:
    name, text = speller.name, typed.decode(errors="replace")
    own = next((each for each in speller.subject.side.special_tokens if each.piece == text), None)
    switched_on = not speller.subject.parses and region.agree_once(speller, parse=True)
    switched_off = parser.subject.parses and not switched_on and region.agree_once(parser, parse=False)
    if switched_on:
        why, fix = f"{name} has the parsing of special tokens switched off.", f"Switch it on for {name}."
    elif not parser.subject.parses and parser.subject.is_live:
        why = f"{parser.name} matches it even with the parsing of special tokens off."
        fix = f"Mark it as a special (control) token in {parser.name}, or keep it out of untrusted text."
    elif own and "single_word" in own.flags:
        why, fix = f"{name} has it as single_word, so it is matched only between words.", f"Clear that flag in {name}."
    elif own or not speller.subject.has_vocabulary:
        why = f"{name} has that token, but doesn't look for it in text." if own else ""
        fix = f"Have {name} split special tokens off before anything else, or give it this one as an id."
    else:
        why, fix = f"{name} has no such special token.", f"Add it to {name} as a special token with id {token_id}."
    proof = f"With that switch changed on {name if switched_on else parser.name}, they agree."
    return Account(
        sureness(proved=switched_on or switched_off, observed=region.is_shown),
        sentences(
            f"{parser.name} turns {quoted(typed)} into the one token {token_id}; {name} spells it out as {speller}.",
            why,
            proof * (switched_on or switched_off),
        ),
        fix,
    )


def other_text(region: Region) -> Cause | None:
    one, other = (_spelled(region, *pair) for pair in region.either_way)
    if solid(one) != solid(other):
        return _dropped(region, one, other) or normalization(region, one, other)
    if region.one.subject.notation.marks_words or region.other.subject.notation.marks_words:
        # Their tokens spell no spaces, so a space that a normaliser made shows only in the word's edges.
        around = whole_characters(region.data, max(region.start - 1, 0), region.end + 1)
        first, second = (each.subject.normal(around) for each in region.both)
        is_seen = first is not None and second is not None
        first, second = (around if each is None else each for each in (first, second))
        if (
            first.split() != second.split()
            if is_seen
            else len(first.split()) != len(second.split()) and around.isascii()
        ):
            return normalization(region, first.encode(), second.encode())
        return None
    return _whitespace(region, one, other) if one != other else None


def _spelled(region: Region, stretch: Stretch, other: Stretch) -> bytes:
    """An unknown token spells what it stands for. A side that hides its normaliser is taken to share the other's."""
    tokens, parts, edge = stretch.subject.tokens, [], region.start
    for at, entry in enumerate(stretch.entries, stretch.low):
        start, end = max(int(tokens.starts[at]), edge), int(tokens.ends[at])
        if entry.kind != "unknown":
            parts.append(entry.data)
        else:
            if not tokens.exact[at] and start == end:  # one for whitespace has no place of its own
                start, end = edge, int(tokens.starts[at + 1]) if at + 1 < stretch.high else region.end
            text = whole_characters(region.data, start, max(start, end))
            forms = (each.subject.normal(text) for each in (stretch, other))
            parts.append((next((form for form in forms if form is not None), text) or text).encode())
        edge = max(edge, end)
    return b"".join(parts)


def _dropped(region: Region, one: bytes, other: bytes) -> Cause | None:
    """Both normalise the text alike, and then one side loses some of it."""
    forms = [each.subject.normal(region.text) for each in region.both]
    for (loser, keeper), less, more, form in zip(region.either_way, (one, other), (other, one), forms, strict=True):
        normal = region.text if loser.subject.setup.loaded.get("normalizer") == [] else form
        if normal is None or solid(more) not in solid(normal.encode()) or len(solid(less)) >= len(solid(more)):
            continue
        remaining = iter(solid(more))
        if all(byte in remaining for byte in solid(less)):
            is_blank = "".join(more.decode(errors="replace").split()).encode() == solid(less)
            has_tokens = (is_blank and not loser.subject.keeps_whitespace) or b"".join(
                loser.subject.cut([more]) or ()
            ) == more
            return _lost_in_splitting(region, loser, keeper) if has_tokens else _lost_in_model(region, loser, keeper)
    return None


def _lost_in_splitting(region: Region, one: Stretch, other: Stretch) -> Cause:
    def account() -> Account:
        return Account(
            "observed",
            sentences(
                f"Both normalise {quoted(region.text)} alike, and then {one.name}'s model is given {one} where "
                f"{other.name}'s is given {other}.",
                region.contrast("pre-tokenizer"),
            ),
            f"Give {region.other.name} the pre-tokenizer of {region.one.name}. A pattern must match every character.",
        )

    return Cause("pre-tokenization", account, "lost")


def _lost_in_model(region: Region, loser: Stretch, keeper: Stretch) -> Cause:
    def account() -> Account:
        return Account(
            "observed",
            f"{loser.name} has no token for some bytes of {quoted(region.text)} ({region.source[:12].hex(' ')}) and "
            f"drops them; {keeper.name} gives {keeper}.",
            f"Give {loser.name} a token for each of the 256 bytes, or switch on its byte fallback.",
        )

    return Cause("byte-fallback", account)


def _whitespace(region: Region, one: bytes, other: bytes) -> Cause:
    fuller, barer = region.both if len(one) > len(other) else region.both[::-1]
    more, less = sorted((one, other), key=len, reverse=True)
    blanks = [len(each) - len(solid(each)) for each in (less, region.source)]
    is_short = blanks[0] < blanks[1] or (region.source[-1:].isspace() and not less[-1:].isspace())
    for (swallower, keeper), direction in product(((barer, fuller), (fuller, barer)), _STRIPS):
        inside = [
            at for at in range(swallower.low, swallower.high) if swallower.subject.tokens.kinds[at] in LITERAL_KINDS
        ]
        for at in (region.special_beside(swallower, direction), *inside):
            if at is not None and _swallows(swallower, keeper, at, direction, has_lost=is_short and swallower is barer):
                return Cause(
                    "special-whitespace", partial(_swallowing_account, region, swallower, keeper, at, direction)
                )

    after_special = region.special_beside(barer, -1) is not None
    if (region.is_at_start or after_special) and more == b" " + less:
        habits = [each.subject.spells("x") for each in (fuller, barer)]
        if not is_short or habits == [b" x", b"x"]:
            return Cause("prefix-space", lambda: _prefix_account(region, fuller, barer, after_special=after_special))
    if any(_changes_whitespace(region, each.subject) for each in region.both):
        return normalization(region, one, other)
    return _lost_in_splitting(region, barer, fuller)


def _swallows(swallower: Stretch, keeper: Stretch, at: int, direction: int, *, has_lost: bool) -> bool:
    """Whether a special token takes the whitespace beside it on one side alone: by its flags, else by what is lost."""
    subject, flag = swallower.subject, _STRIPS[direction]
    end, start = int(subject.tokens.ends[at]), int(subject.tokens.starts[at])
    beside = whole_characters(subject.data, *((end, end + 1) if direction < 0 else (max(start - 1, 0), start)))
    if not beside.isspace():
        return False
    if flag in subject.flags.get(int(subject.tokens.ids[at]), ()):
        others = (
            each for each in keeper.subject.side.special_tokens if each.piece.encode() == subject.entries[at].data
        )
        return not any(flag in each.flags for each in others)
    return has_lost and not subject.shows_normalizer and (subject.keeps_whitespace or not subject.is_live)


def _changes_whitespace(region: Region, subject: Subject) -> bool:
    """Whether its normaliser is what touched the whitespace. One that hides its normaliser is taken to have."""
    if not subject.shows_normalizer:
        return subject.setup.loaded.get("normalizer") != []
    start, end = max(region.start - 1, 0), region.end + 1
    opens = "" if region.is_at_start or region.special_beside(region.one, -1) is not None else "|"
    closes = "" if end > len(region.data) or region.special_beside(region.one, 1) is not None else "|"
    text = (
        opens + whole_characters(region.data, start if opens else region.start, end if closes else region.end) + closes
    )
    before, after = (regex.sub(r"\S+", "x", each) for each in (text, subject.ask("normalize", text) or ""))
    return after not in (before, " " + before)


def _swallowing_account(region: Region, barer: Stretch, fuller: Stretch, at: int, direction: int) -> Account:
    data, flag = barer.subject.entries[at].data, _STRIPS[direction]
    literal = regex.escape(data.decode(errors="replace"))
    stripped = regex.sub(rf"({literal})\s+" if direction < 0 else rf"\s+({literal})", r"\1", region.window)
    has_flag = flag in barer.subject.flags.get(int(barer.subject.tokens.ids[at]), [])
    return Account(
        sureness(proved=region.agree_once(fuller, stripped), observed=has_flag),
        f"In {barer.name}, {quoted(data)} swallows the whitespace {'after' if direction < 0 else 'before'} it"
        f"{f' (it has {flag} set)' * has_flag}; {fuller.name} keeps it, and gives {fuller}.",
        f"Set {flag} alike for this token on both sides, to what the model was trained with.",
    )


def _prefix_account(region: Region, fuller: Stretch, barer: Stretch, *, after_special: bool) -> Account:
    start, end = region.context
    typed = f"{whole_characters(region.data, start, region.start)} {whole_characters(region.data, region.start, end)}"
    place = "after a special token" if after_special else "at the start"
    always = ", even before a typed one" * region.data.startswith(tuple(map(bytes, zip(WHITESPACE))), region.start)
    return Account(
        sureness(proved=region.agree_once(barer, typed), observed=region.is_shown),
        f"{fuller.name} inserts a space {place}{always}, and {barer.name} does not: {fuller} against {barer}.",
        "Set this alike on both sides: add_prefix_space, prepend_scheme or legacy in transformers and tokenizers, "
        "add_dummy_prefix in SentencePiece, add_space_prefix in a GGUF.",
    )


def normalization(region: Region, one: bytes, other: bytes) -> Cause:
    first, second = (each.decode(errors="replace") for each in (one, other))
    if solid(one) == solid(other):
        kind = "whitespace"
    elif first.casefold() == second.casefold():
        kind = "case"
    elif any(form(first) == form(second) for form in (partial(unicodedata.normalize, "NFKC"), folded)):
        kind = "form"
    else:
        kind = "characters"

    def account() -> Account:
        def seen(stretch: Stretch, data: bytes) -> str:
            points = f" ({code_points(readable(data))})" * (kind in ("form", "characters") and bool(data))
            return f"{stretch.name} sees {quoted(data) if data else 'nothing'}{points}"

        forms = [(each, by.subject.ask("normalize_each", [region.window])) for each, by in region.either_way]
        proved = any(by and region.agree_once(each, by[0]) for each, by in forms)
        return Account(
            sureness(proved=proved, observed=all(each.subject.shows_normalizer for each in region.both)),
            sentences(
                f"For {quoted(region.text)}, {seen(region.one, one)} and {seen(region.other, other)}.",
                region.contrast("normalizer"),
                "Given the text as one normalises it, the other agrees." * proved,
            ),
            f"Give {region.other.name} the normaliser of {region.one.name}, or normalise the text beforehand.",
        )

    return Cause("normalization", account, kind)
