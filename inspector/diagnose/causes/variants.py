"""Try a side under the other pre-tokenizers that its library offers, as llama.cpp does for a GGUF."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from inspector.diagnose.causes.region import Region
from inspector.diagnose.probes import PROBES
from inspector.engines.base import Engine
from inspector.model.wording import joined, letter

_LONGEST_TEXT = 2_000
_MOST_NAMED = 6
# Many settings agree on one short text, and these texts tell them apart.
TELLING_TEXTS = [" ".join(PROBES[start::8]) for start in range(8)]


@dataclass(frozen=True)
class AgreeingSettings:
    """The settings under which one side agrees with the other, on as many texts as any setting does."""

    side: int
    settings: list[str]

    @property
    def proof(self) -> str:
        return f"With {self.settings[0]}, {letter(self.side)} agrees."

    def fix(self, sides: Sequence[int]) -> str | None:
        if self.side == sides[0]:
            return None  # the reference is not the side to change
        unnamed = len(self.settings) - _MOST_NAMED
        more = f" ({unnamed} more agree too)" if unnamed > 0 else ""
        return (
            f"Run {letter(self.side)} with {joined(self.settings[:_MOST_NAMED], 'or')}{more}, and audit it that way. "
            "Then write that value into the GGUF as tokenizer.ggml.pre, or convert the model again with a current "
            "llama.cpp."
        )


def agreeing_settings(region: Region) -> AgreeingSettings | None:
    whole = region.one.run.text
    texts = [region.window, whole if len(whole) <= _LONGEST_TEXT else region.window, *TELLING_TEXTS]
    for changed, fixed in reversed(region.either_way):
        variants = changed.side.ask(Engine.variants, texts, changed.run.parses_special)
        if not variants:
            continue
        wanted = [fixed.run.ids_for(text) for text in texts]
        if not fixed.run.can_be_asked and texts[1] == whole:
            wanted[1] = fixed.run.tokens.ids[~fixed.run.tokens.inserted].tolist()
        now = [changed.run.ids_for(text) for text in texts]
        # A setting must mend a text that shows the fault, and break no more telling texts than it mends.
        # Among those that do, agreeing on the whole text counts most.
        merits = {
            name: (ids[1] == wanted[1], _telling_texts_agreed(ids, wanted))
            for name, ids in variants.items()
            if any(ids[at] == wanted[at] != now[at] for at in (0, 1))
            and _telling_texts_agreed(ids, wanted) >= _telling_texts_agreed(now, wanted)
        }
        if merits:
            best = max(merits.values())
            return AgreeingSettings(changed.run.index, [name for name, merit in merits.items() if merit == best])
    return None


def _telling_texts_agreed(ids: Sequence[object], wanted: Sequence[object]) -> int:
    return sum(map(operator.eq, ids[2:], wanted[2:]))
