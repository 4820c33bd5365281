"""How two sides' settings for one stage differ, and how to give the second side the first's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from inspector.diagnose.side_run import SideRun
from inspector.model.definition import Step
from inspector.model.edits import STAGE_CAUSES, Edit, pointer
from inspector.model.text import visible
from inspector.model.wording import contrast, joined, letter

_LONGEST_VALUE = 4_000  # characters; only a compiled table of characters is longer


@dataclass(frozen=True)
class Contrast:
    stage: str
    one: list[Step] | None  # None for a side that hides the stage
    other: list[Step] | None
    edit: Edit | None  # what gives the second side's tokenizer.json the first side's stage, if that can be known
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
        key, edit = stage.replace("-", "_"), None
        if other.setup.has_json and key in STAGE_CAUSES and key in one.setup.as_json:
            edit = Edit(
                "tokenizer.json", pointer(key), other.setup.as_json[key], one.setup.as_json[key], STAGE_CAUSES[key]
            )
        return cls(stage, mine, theirs, edit, other.setup.has_json, overridden)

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
        if edit := self.edit:
            key, value = edit.keys[0], json.dumps(edit.new, ensure_ascii=False)
            if len(value) > _LONGEST_VALUE:
                return f"In {second}'s {edit.file}, {key} needs a value that is too long to show. Run tokinspect fix."
            return f"In {second}'s {edit.file}, set {key} to: {visible(value)}"
        if self.one and len(self.one) == 1 and (pattern := self.one[0].pattern):
            return f"Have {second} split the text exactly as this pattern does in {first}: {visible(pattern)}"
        if self.one == []:
            return f"Remove the {self.stage} of {second}, since {first} has none."
        steps = f": {visible(joined(map(str, self.one)))}" if self.one else "."
        return f"Give {second} the {self.stage} of {first}{steps}"
