"""The switches under which a text is encoded, and a text together with its switches."""

from dataclasses import dataclass, replace
from typing import NamedTuple


@dataclass(frozen=True)
class Settings:
    add_special: bool = False
    parse_special: bool = True
    related: bool = False  # whether the sides should match even if their vocabularies differ
    split_at: int | None = None  # where the prompt ends, in code points
    as_pair: bool = False  # whether the two parts of the text are encoded as a pair, instead of being joined

    @property
    def pair_at(self) -> int | None:
        return self.split_at if self.as_pair else None

    @property
    def flags(self) -> list[str]:
        """The arguments of `tokinspect compare` that give these settings."""
        switches = {"--add-special": self.add_special, "--no-parse-special": not self.parse_special}
        flags = [flag for flag, is_on in (switches | {"--related": self.related}).items() if is_on]
        return flags + ([] if self.split_at is None else ["--split-at", str(self.split_at)])

    def __str__(self) -> str:
        adding, parsing = ("on" if switch else "off" for switch in (self.add_special, self.parse_special))
        part = "pair's first text" if self.as_pair else "prompt"
        prompt = "" if self.split_at is None else f" The {part} ends at character {self.split_at:,}."
        return f"Add special tokens: {adding}. Parse special tokens: {parsing}.{prompt}"


class Witness(NamedTuple):
    """A text that shows a finding."""

    text: str  # for a pair, both texts, as in a report
    settings: Settings = Settings()

    @property
    def arguments(self) -> tuple[str, list[str]]:
        """The text and the flags to give to `tokinspect compare`."""
        if (at := self.settings.pair_at) is None:
            return self.text, self.settings.flags
        return self.text[:at], [*replace(self.settings, split_at=None).flags, "--pair", self.text[at:]]
