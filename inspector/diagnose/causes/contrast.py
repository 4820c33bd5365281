"""How two sides' settings for one stage differ, and how to give the second side the first's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from inspector.diagnose.side_run import SideRun
from inspector.model.definition import Step, for_tokenizers
from inspector.model.text import literal, visible
from inspector.model.wording import contrast, joined, letter

_LONGEST_VALUE = 4_000  # characters; only a compiled table of characters is longer


@dataclass(frozen=True)
class Contrast:
    stage: str
    one: list[Step] | None  # None for a side that hides the stage
    other: list[Step] | None
    wanted: dict[str, Any]  # the first side's stages as a tokenizer.json would hold them, if it can say
    has_json: bool  # whether the second side runs from a tokenizer.json
    overridden: tuple[
        bool, ...
    ]  # for each side, whether its loader replaced this stage, which its file has as the other

    @classmethod
    def of(cls, stage: str, one: SideRun, other: SideRun) -> "Contrast":
        mine, theirs = one.setup.loaded.get(stage), other.setup.loaded.get(stage)
        overridden = tuple(
            saved is not None and saved.get(stage) == wanted and mine != theirs
            for saved, wanted in ((one.setup.saved, theirs), (other.setup.saved, mine))
        )
        return cls(stage, mine, theirs, one.setup.as_json, bool(other.setup.as_json), overridden)

    @property
    def root(self) -> str | None:
        return "loader-override" if any(self.overridden) else None

    def words(self, sides: Sequence[int]) -> str | None:
        return contrast(self.stage, (letter(sides[0]), letter(sides[1])), self.one, self.other)

    def fix(self, sides: Sequence[int]) -> str:
        """A value is given whole, so that it can be pasted."""
        first, second = map(letter, sides)
        if self.overridden[1]:
            return (
                f"{second}'s tokenizer.json has the right {self.stage}, and its loader replaces it. "
                "Load it with class=PreTrainedTokenizerFast."
            )
        if self.has_json and self.stage in self.wanted:
            key, value = self.stage.replace("-", "_"), json.dumps(self.wanted[self.stage], ensure_ascii=False)
            if len(value) > _LONGEST_VALUE:
                return f"In {second}'s tokenizer.json, set {key} to its value in {first}'s, which is too long to show."
            return f"In {second}'s tokenizer.json, set {key} to: {visible(value)}"
        if self.one and len(self.one) == 1 and (pattern := self.one[0].pattern):
            if self.has_json:
                value = literal(for_tokenizers(pattern))
                return f"In {second}'s tokenizer.json, have pre_tokenizer split by this Regex alone: {value}"
            return f"Have {second} split the text exactly as this pattern does in {first}: {visible(pattern)}"
        if self.one == []:
            return f"Remove the {self.stage} of {second}, since {first} has none."
        steps = f": {visible(joined(map(str, self.one)))}" if self.one else "."
        return f"Give {second} the {self.stage} of {first}{steps}"
