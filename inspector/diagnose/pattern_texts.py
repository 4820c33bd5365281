"""Texts that a regular expression matches, made from the pattern itself."""

import random
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import regex

_PART = regex.compile(
    r"""\(\?[a-z-]+\) | \((?:\?(?:<?[=!]|[a-z-]*:|>|P?<\w+>))? | (?:[*+?]|\{\d*,?\d*\})[?+]?
    | \[\^?\]?(?:\\.|\[(?:\\.|[^\]])*\]|[^\]])*\] | \\[pP]\{[^}]*\} | \\x[0-9a-fA-F]{2}
    | \\u[0-9a-fA-F]{4} | \\. | .""",
    regex.S | regex.X,
)
_REPEAT = regex.compile(r"([*+?])[?+]?|\{(\d*)(,?)(\d*)\}[?+]?")
_USUAL = "".join(map(chr, range(32, 127))) + "\n\t\ré中я٣\u0301\xa0😀"
_FEWEST, _MOST, _LONGEST = 200, 5_000, 2_000

Maker = Callable[[], str]


def in_python(pattern: str) -> str:
    """The spellings of Oniguruma, which tokenizers uses, that the regex package lacks."""
    spelled = {r"\z": r"\Z", r"\h": "[0-9a-fA-F]"}
    return regex.sub(
        r"\\x\{([0-9a-fA-F]{1,6})\}|\\.",
        lambda found: rf"\U{int(found[1], 16):08x}" if found[1] else spelled.get(found[0], found[0]),
        pattern,
    )


def matching_texts(pattern: str) -> list[str]:
    """Mostly matches, and always the same ones.

    >>> sorted(matching_texts("&(amp|[lg]t);"))
    ['&amp;', '&gt;', '&lt;']
    """
    source = regex.sub(r"\\U([0-9a-f]{8})", lambda found: regex.escape(chr(int(found[1], 16))), in_python(pattern))
    with suppress(RecursionError):
        make = _Reader(source).alternatives()
        return list(dict.fromkeys(make()[:_LONGEST] for _ in range(min(_FEWEST + 4 * len(pattern), _MOST))))
    return []


def matches_any(pattern: str, texts: list[str]) -> bool:
    with suppress(regex.error, TimeoutError, RecursionError):
        compiled = regex.compile(in_python(pattern), regex.M)
        return any(compiled.search(text, timeout=1) for text in texts)
    return False


class _Reader:
    def __init__(self, pattern: str) -> None:
        self._parts, self._chance = _PART.findall(pattern)[::-1], random.Random(0)
        self._own = "".join(dict.fromkeys(pattern + _USUAL))
        self._groups: list[str] = []  # what each capturing group made last

    def alternatives(self) -> Maker:
        branches: list[list[Maker]] = [[]]
        while self._parts and (part := self._parts.pop()) != ")":
            if part == "|":
                branches.append([])
            elif (repeat := _REPEAT.fullmatch(part)) and branches[-1]:
                branches[-1][-1] = self._repeated(branches[-1][-1], *repeat.groups())
            else:
                branches[-1].append(self._group(part) if part[0] == "(" else self._character(part))
        return lambda: "".join(make() for make in self._chance.choice(branches))

    def _group(self, opening: str) -> Maker:
        if opening.endswith(")"):  # it only sets flags
            return str
        number = len(self._groups)
        self._groups += [""] if opening == "(" or opening.endswith(">") else []
        is_captured, inner = len(self._groups) > number, self.alternatives()

        def captured() -> str:
            self._groups[number] = inner()
            return self._groups[number]

        return str if opening.endswith("!") else captured if is_captured else inner

    def _character(self, part: str) -> Maker:
        if regex.fullmatch(r"\\[1-9]", part):
            return lambda: "".join(self._groups[int(part[1]) - 1 :][:1])
        choices: list[str] = []
        with suppress(regex.error):
            if not regex.search(part, "", timeout=1) and part not in (r"\b", r"\B"):  # an anchor adds nothing
                choices = regex.findall(part, self._own) or regex.findall(part, _all_characters())
        return (lambda: self._chance.choice(choices)) if choices else str

    def _repeated(self, make: Maker, mark: str | None, low: str, comma: str, high: str) -> Maker:
        """The counts at and beyond each bound, where two patterns are likeliest to part."""
        fewest, most = {"*": (0, 3), "+": (1, 4), "?": (0, 1)}.get(mark or "") or (int(low or 0), int(high or 0))
        counts = [fewest, fewest + 1, max(most, fewest), most + 1] if comma else range(fewest, max(most, fewest) + 1)

        def repeated() -> str:
            text = ""
            for _ in range(min(self._chance.choice(counts), _LONGEST)):
                if len(text := text + (more := make())) > _LONGEST or not more:
                    break
            return text

        return repeated


@cache
def _all_characters() -> str:
    return "".join(map(chr, [*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200)]))
