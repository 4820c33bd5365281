"""How two sides' settings for one stage differ, and how to give the second side the first's."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.diagnose.side_run import SideRun
from inspector.edits.advice import stage_advice
from inspector.edits.stages import stage_edits
from inspector.model.definition import Setup, Step
from inspector.model.edits import TOKENIZER_JSON, Edit
from inspector.model.text import visible
from inspector.model.wording import contrast, joined, letter, sentences


@dataclass(frozen=True)
class Contrast:
    stage: str
    one: list[Step] | None  # None for a side that hides the stage
    other: list[Step] | None
    edits: list[Edit]  # what gives the second side's tokenizer.json the first side's stage, if that can be known
    setup: Setup  # the second side's
    # For each side, whether its loader replaced this stage, which its file has as the other side does.
    overridden: tuple[bool, ...]

    @classmethod
    def of(cls, stage: str, one: SideRun, other: SideRun) -> "Contrast":
        mine, theirs = one.setup.loaded.get(stage), other.setup.loaded.get(stage)
        overridden = tuple(
            saved is not None and saved.get(stage) == wanted and mine != theirs
            for saved, wanted in ((one.setup.saved, theirs), (other.setup.saved, mine))
        )
        key, own = stage.replace("-", "_"), other.setup.as_json
        edits = stage_edits(TOKENIZER_JSON, key, own, own, one.setup.as_json) if other.setup.has_json else []
        return cls(stage, mine, theirs, edits, other.setup, overridden)

    @property
    def root(self) -> str | None:
        return "loader-override" if any(self.overridden) else None

    def words(self, sides: Sequence[int]) -> str | None:
        return contrast(self.stage, (letter(sides[0]), letter(sides[1])), self.one, self.other)

    def fix(self, sides: Sequence[int]) -> str:
        first, second = map(letter, sides)
        if self.overridden[1] and (options := self.setup.loader_options):
            return f"{second}'s tokenizer.json has the right {self.stage}. Load it without {visible(joined(options))}."
        if self.overridden[1]:
            return (
                f"{second}'s tokenizer.json has the right {self.stage}, and its loader replaces it. "
                "Load it with class=PreTrainedTokenizerFast."
            )
        if self.edits and self.setup.has_loader and self.setup.saved is None:
            return (
                f"{second} has no tokenizer.json, so its loader builds the {self.stage} from tokenizer_config.json. "
                "tokinspect fix finds the setting to change there, or else adds a tokenizer.json."
            )
        if self.edits:
            rebuilds = self.setup.has_loader and not self.setup.runs_as_saved
            return sentences(
                rebuilds
                and f"{second}'s loader may rebuild this stage, so load it with class=PreTrainedTokenizerFast.",
                stage_advice(second, self.edits, self.setup.as_json),
            )
        if self.one and len(self.one) == 1 and (pattern := self.one[0].pattern):
            return f"Have {second} split the text exactly as this pattern does in {first}: {visible(pattern)}"
        if self.one == []:
            return f"Remove the {self.stage} of {second}, since {first} has none."
        steps = f": {visible(joined(map(str, self.one)))}" if self.one else "."
        return f"Give {second} the {self.stage} of {first}{steps}"
