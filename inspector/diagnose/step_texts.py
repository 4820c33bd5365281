"""Texts that exercise a pipeline's steps: what their patterns match, the strings that they name, and their lengths."""

from collections.abc import Iterable, Iterator

from inspector.diagnose.pattern_texts import matches_any, matching_texts
from inspector.model.definition import Step

_FORMS = ("{}", "a{}b", "a {} b")
_LONGEST_WORD, _MOST_WORDS = 20_000, 400_000


def differing_steps(one: list[Step], other: list[Step]) -> list[Step]:
    """If only their order differs, that is all of them."""
    return [step for step in one + other if (step in one) != (step in other)] or (one if one != other else [])


def step_texts(steps: Iterable[Step]) -> list[str]:
    return list(dict.fromkeys(text for step in steps for text in _texts(step)))


def is_exercised(step: Step) -> bool:
    """False for a pattern that none of its texts matches."""
    return (pattern := _pattern(step)) is None or matches_any(pattern, list(_texts(step)))


def _pattern(step: Step) -> str | None:
    named = step.settings.get("pattern")
    return step.pattern or (named.get("Regex") if isinstance(named, dict) else None)


def _texts(step: Step) -> Iterator[str]:
    values = [
        each for value in step.settings.values() for each in (value.values() if isinstance(value, dict) else [value])
    ]
    strings = [value for value in values if isinstance(value, str)]
    strings += matching_texts(pattern) if (pattern := _pattern(step)) else []
    yield from (form.format(string) for string in strings for form in _FORMS)
    if length := step.settings.get("max_length"):
        yield "a b " * min(length, _MOST_WORDS)
    if length := step.settings.get("max_input_chars_per_word"):
        yield from ("a" * min(size, _LONGEST_WORD) for size in (length, length + 1))
