"""Try a side under the other pre-tokenizers that its library offers, as llama.cpp does for a GGUF."""

import operator
from collections.abc import Sequence

from inspector.analysis.causes.region import Region
from inspector.analysis.probes import PROBES
from inspector.analysis.wording import joined

_LONGEST_TEXT = 2_000
_MOST_NAMED = 6
# Many settings agree on one short text, and these tell them apart.
_TELLING = [" ".join(PROBES[start::8]) for start in range(8)]


def agreeing_settings(region: Region) -> tuple[str, list[str]]:
    """A side's name, and the settings under which it agrees with the other on as much text as any does."""
    whole = region.one.subject.text
    texts = [region.window, whole if len(whole) <= _LONGEST_TEXT else region.window, *_TELLING]
    for changed, fixed in reversed(region.either_way):
        variants = changed.subject.ask("variants", "pre-tokenizer", texts, changed.subject.parses)
        if not variants:
            continue
        wanted = [fixed.subject.ids(text) for text in texts]
        if not fixed.subject.is_live and texts[1] == whole:
            wanted[1] = fixed.subject.tokens.ids[~fixed.subject.tokens.inserted].tolist()
        now = [changed.subject.ids(text) for text in texts]
        # The whole text counts for most, then the telling ones.
        # A setting must mend a text that shows the fault, and spoil no more than it mends.
        merits = {
            name: (ids[1] == wanted[1], _agreeing(ids, wanted))
            for name, ids in variants.items()
            if any(ids[at] == wanted[at] != now[at] for at in (0, 1))
            and _agreeing(ids, wanted) >= _agreeing(now, wanted)
        }
        if merits:
            return changed.name, [name for name, merit in merits.items() if merit == max(merits.values())]
    return "", []


def _agreeing(ids: Sequence[object], wanted: Sequence[object]) -> int:
    """On how many of the telling texts."""
    return sum(map(operator.eq, ids[2:], wanted[2:]))


def setting_fix(side: str, settings: list[str]) -> str:
    more = f" ({len(settings) - _MOST_NAMED} more agree too)" * (len(settings) > _MOST_NAMED)
    return (
        f"Run {side} with {joined(settings[:_MOST_NAMED], 'or')}{more}, and audit it that way. Then write that value "
        "into the GGUF as tokenizer.ggml.pre, or convert the model again with a current llama.cpp."
    )
