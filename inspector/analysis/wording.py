"""How findings put texts, tokens and settings into words."""

from collections.abc import Iterable, Sequence

from inspector.model.definition import pattern_step
from inspector.model.text import literal, readable, shared_start, visible

_LONGEST = 40
_CONTEXT = 14
_MOST_PIECES = 8
_LONGEST_STEP = 70


def quoted(text: bytes | str) -> str:
    whole = text if isinstance(text, str) else readable(text[: 4 * _LONGEST + 4])
    return literal(whole if len(whole) <= _LONGEST else whole[: _LONGEST - 1] + "…")


def excerpt(text: str, at: int) -> str:
    """The text around a place."""
    start, end = max(at - _CONTEXT, 0), at + _CONTEXT
    return literal("…" * (start > 0) + text[start:end] + "…" * (end < len(text)))


def pieces(data: Sequence[bytes]) -> str:
    return " | ".join(map(quoted, data[:_MOST_PIECES])) + " …" * (len(data) > _MOST_PIECES) or "nothing"


def numbers(ids: Sequence[int]) -> str:
    return ", ".join(map(str, ids[:_MOST_PIECES])) + " …" * (len(ids) > _MOST_PIECES)


def code_points(text: str) -> str:
    return " ".join(f"U+{ord(each):04X}" for each in text[:_MOST_PIECES]) + " …" * (len(text) > _MOST_PIECES)


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def joined(words: Iterable[str], last_link: str = "and") -> str:
    *most, last = words
    return f"{', '.join(most)} {last_link} {last}" if most else last


def contrast(stage: str, names: tuple[str, str], one: list[str] | None, other: list[str] | None) -> str | None:
    """How two lists of a stage's steps differ, or None where they don't or one is unknown.

    >>> contrast("pre-tokenizer", ("A", "B"), ["Digits", "ByteLevel"], ["ByteLevel"])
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
    alike = shared_start(mine[0], theirs[0]) if len(mine) == len(theirs) == 1 else 0
    first, second = (joined(_step(step, alike) for step in steps) for steps in (mine, theirs))
    return f"{owner} has {first}; {names[1]}'s has {second}."


def _step(step: str, alike: int = 0) -> str:
    """A long step is clipped around the place where it starts to differ."""
    if len(step) > _LONGEST_STEP and alike > _LONGEST_STEP // 2:
        head = pattern_step("") if step.startswith(pattern_step("")) else step[: step.find("(") + 1]
        step = f"{head}…{step[alike - 15 :]}"
    return visible(step if len(step) <= _LONGEST_STEP else step[: _LONGEST_STEP - 1] + "…")
