"""The sides give the same ids, but decode them to different texts."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.diagnose.causes.contrast import Contrast
from inspector.diagnose.causes.region import Cause, Evidence
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Facts, Words
from inspector.model.text import shared_start
from inspector.model.wording import excerpt, letter, sentences

CLEAN_UP_FIX = (
    "The model's input is not affected. In transformers, set clean_up_tokenization_spaces=False. "
    "Where there is no such switch, as in llama.cpp, decode by joining the tokens' bytes."
)


def is_cleaned_up(decoded: str, text: str) -> bool:
    """Whether they differ only in spaces, and first where a library's clean-up would have removed one from `text`."""
    at, removed = shared_start(decoded, text), (" .", " ,", " !", " ?", " '", " n't")
    return decoded.replace(" ", "") == text.replace(" ", "") and text.startswith(removed, at)


@dataclass(frozen=True)
class OtherDecoding(Facts):
    code = "decoding"
    one: str
    other: str
    decoders: Contrast

    def words(self, sides: Sequence[int]) -> Words:
        (first, second), at = map(letter, sides), shared_start(self.one, self.other)
        shorter, longer = sorted((self.one, self.other), key=len)
        is_clean_up = is_cleaned_up(shorter, longer)
        message = sentences(
            f"The ids are the same, but {first} decodes them to {excerpt(self.one, at)} and {second} to "
            f"{excerpt(self.other, at)}.",
            is_clean_up and f"{first if shorter == self.one else second} removes the space before punctuation.",
            self.decoders.words(sides),
        )
        return message, CLEAN_UP_FIX if is_clean_up else self.decoders.fix(sides)


def other_decoding(one: SideRun, other: SideRun) -> Cause | None:
    first, second = one.result.decoded, other.result.decoded
    if first is None or second is None or first == second or not (one.side.can_encode and other.side.can_encode):
        return None
    shorter, run = min((first, one), (second, other), key=lambda pair: len(pair[0]))
    is_fixed = run.side.info and run.side.info.cleans_up and is_cleaned_up(shorter, max(first, second, key=len))

    def investigate() -> Evidence:
        return OtherDecoding(first, second, Contrast.of("decoder", one, other)), "observed"

    return Cause("decoding", investigate, "clean-up" if is_fixed else "")


def first_difference(one: SideRun, other: SideRun) -> list[int] | None:
    """Its span in the text, if both sides decode to the text up to there."""
    first, second = one.result.decoded or "", other.result.decoded or ""
    before = first[: shared_start(first, second)]
    if not one.text.startswith(before):
        return None
    return [len(before.encode()), len(one.text[: len(before) + 1].encode())]
