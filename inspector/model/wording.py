"""Helpers that put sides, texts, tokens and settings into a sentence."""

from collections.abc import Iterable, Sequence

from inspector.model.definition import Step
from inspector.model.roles import Named
from inspector.model.text import count, literal, readable, shared_start, visible

_LONGEST_QUOTE = 40
_CONTEXT = 14
_MOST_ITEMS = 8
_LONGEST_STEP = 70


def letter(side: int) -> str:
    """What people call a side. Sentences use it instead of the side's name, which could be any text."""
    return chr(ord("A") + side)


def listed(sides: Iterable[int]) -> str:
    return joined(map(letter, sides))


def each_of(sides: Sequence[int]) -> str:
    """The subject of a verb in the singular. With no sides, it is the only one that the report has."""
    return f"Each of {listed(sides)}" if len(sides) > 1 else listed(sides) or "It"


def no_saving(lossy: Sequence[int]) -> str | None:
    """What must be said wherever token counts are compared, if some sides lose text."""
    return f"{each_of(lossy)} loses text, so fewer tokens are no saving there." if lossy else None


def template_of(sides: Sequence[int]) -> str:
    return f"The template of {listed(sides)}" if sides else "Its template"


def percent(share: float) -> str:
    """A share that is never rounded to 0% or 100%."""
    return "under 0.1%" if share < 0.001 else "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0", "")


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def quoted(text: bytes | str) -> str:
    whole = text if isinstance(text, str) else readable(text[: 4 * _LONGEST_QUOTE + 4])
    return literal(clipped(whole, _LONGEST_QUOTE))


def excerpt(text: str, at: int) -> str:
    """The text around a place, quoted."""
    start, end = max(at - _CONTEXT, 0), at + _CONTEXT
    return literal(("…" if start else "") + text[start:end] + ("…" if end < len(text) else ""))


def _first_few(items: Iterable[str], separator: str, total: int) -> str:
    return separator.join(items) + (" …" if total > _MOST_ITEMS else "")


def pieces(data: Sequence[bytes]) -> str:
    return _first_few(map(quoted, data[:_MOST_ITEMS]), " | ", len(data)) or "nothing"


def numbers(ids: Sequence[int]) -> str:
    return _first_few(map(str, ids[:_MOST_ITEMS]), ", ", len(ids)) or "nothing"


def token_names(tokens: Sequence[Named]) -> str:
    """Tokens by their text and their id, as far as the vocabulary has those."""
    names = (
        f"the missing id {each.id}"
        if each.piece is None
        else f"{quoted(each.piece)} ({'no id' if each.id is None else each.id})"
        for each in tokens[:_MOST_ITEMS]
    )
    return _first_few(names, ", ", len(tokens)) or "nothing"


def code_points(text: str) -> str:
    return _first_few((f"U+{ord(character):04X}" for character in text[:_MOST_ITEMS]), " ", len(text))


def sentences(*parts: object) -> str:
    """Join sentences, leaving out any part that is not a text, so that a caller can write `condition and "…"`."""
    return " ".join(part for part in parts if part and isinstance(part, str))


def and_others(others: int, noun: str) -> str:
    """The end of a fix that names one token, where more have the same fault."""
    return f" The same goes for {count(others, f'other {noun}')}: see the Vocabulary page." if others > 0 else ""


def joined(words: Iterable[str], last_link: str = "and") -> str:
    *most, last = [*words] or [""]
    return f"{', '.join(most)} {last_link} {last}" if most else last


def contrast(stage: str, names: tuple[str, str], one: list[Step] | None, other: list[Step] | None) -> str | None:
    """How two lists of a stage's steps differ, or None where they don't or one is unknown.

    >>> contrast("pre-tokenizer", ("A", "B"), [Step("Digits"), Step("ByteLevel")], [Step("ByteLevel")])
    "A's pre-tokenizer has Digits before ByteLevel; B has no such step."
    """
    if one is None or other is None or one == other:
        return None
    mine, theirs = [step for step in one if step not in other], [step for step in other if step not in one]
    if theirs and not mine:
        return contrast(stage, (names[1], names[0]), other, one)
    owner = f"{names[0][0].upper()}{names[0][1:]}'s {stage}"
    if not mine:
        return f"{owner} has the same steps as {names[1]}'s, in another order."
    if not theirs:
        following = one[one.index(mine[-1]) + 1 :]
        place = f" before {_step(following[0])}" if following else ""
        return f"{owner} has {joined(map(_step, mine))}{place}; {names[1]} has no such step."
    alike = shared_start(str(mine[0]), str(theirs[0])) if len(mine) == len(theirs) == 1 else 0
    first, second = (joined(_step(step, alike) for step in steps) for steps in (mine, theirs))
    return f"{owner} has {first}; {names[1]}'s has {second}."


def _step(step: Step, alike: int = 0) -> str:
    """A long step is clipped so that it shows the place, `alike` characters in, where it starts to differ."""
    words = str(step)
    if len(words) > _LONGEST_STEP and alike > _LONGEST_STEP // 2:
        words = f"{f'{step.name}(' if step.pattern is None else 'the pattern '}…{words[alike - 15 :]}"
    return visible(clipped(words, _LONGEST_STEP))
