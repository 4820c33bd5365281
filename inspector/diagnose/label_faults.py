"""What can be wrong with a training row, in words."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from inspector.model.codes import Severity
from inspector.model.findings import Facts, Words
from inspector.model.text import count
from inspector.model.wording import each_of

Kind = Literal[
    "length", "shifted", "other-ids", "nothing", "padding", "masked-end", "no-end", "target-padding", "lost-word",
    "only-prompt", "prompt", "no-reply", "masked-start", "masked-part", "no-embedding", "truncated",
]  # fmt: skip


class _Explained(Facts):
    @property
    @abstractmethod
    def explained(self) -> tuple[str, str]:
        """What the row does, as the rest of a sentence, and the fix."""

    def words(self, sides: Sequence[int]) -> Words:
        what, fix = self.explained
        return f"{each_of(sides)} {what}", fix


@dataclass(frozen=True)
class BadLabels(_Explained):
    code = "loss-mask"
    kind: Kind
    at: int  # the index of the first token concerned
    places: int = 1
    is_padded: bool = False
    is_target: bool = False  # whether `at` counts in a target text, and not in the ids

    @property
    def severity(self) -> Severity:
        return "warning" if self.kind in ("masked-part", "truncated") else "error"

    @property
    def explained(self) -> tuple[str, str]:
        token = f"token {self.at:,}"
        match self.kind:
            case "length":
                return (
                    "has labels, a mask or seq_lengths of another length than its ids.",
                    "Truncate and pad them all alike.",
                )
            case "shifted":
                fix = "Make the labels a copy of the ids. The models of transformers shift them themselves."
                return "has labels that are its ids shifted by one, so they would be shifted twice.", fix
            case "other-ids":
                what = f"has {count(self.places, 'label')} unlike the id in that place, first at {token}."
                return what, "Make each label either its id or -100."
            case "nothing":
                fix = "Check how the reply is found, and that truncation did not cut it off."
                return "trains on nothing: every label is -100.", fix
            case "padding":
                what = f"trains on {count(self.places, 'padding token')}, from {token} on."
                return what, "Set the labels to -100 wherever the attention mask is 0."
            case "target-padding":
                what = f"has {count(self.places, 'padding token')} among its labels, from label {self.at:,} on."
                return what, "Pad the labels with -100, as DataCollatorForSeq2Seq does."
            case "lost-word":
                what = f"masks a word at {token}, and its label is not that word."
                return what, "Copy the labels from the ids before you mask them."
            case "only-prompt":
                fix = "The mask may be inverted. Give the replies their ids as labels, and the rest -100."
                return f"trains on the prompt, from {token} on, and on no reply.", fix
            case "prompt":
                what = f"trains on a turn of the user or a tool, at {token}, and not on all of their text."
                return (
                    what,
                    "End the mask at each reply's end marker, and start it again after the next reply's header.",
                )
            case "no-reply":
                fix = "Check how the reply is found, and that truncation did not cut it off."
                return f"has a sequence that trains on no reply. Its last turn starts at {token}.", fix
            case "masked-start":
                what = f"masks the first {count(self.places, 'token')} of a reply, from {token} on."
                return (
                    what,
                    "Start the labels right after the reply's header. The prompt's length may be counted wrongly.",
                )
            case "masked-part":
                what = f"masks a part of a reply, from {token} on."
                return what, "If that is meant, as for a tool's output, accept it with --ignore loss-mask:masked-part."
            case "no-embedding":
                what = f"has an id at {token} that is past the model's vocabulary."
                return what, "Call resize_token_embeddings after adding tokens, or use the model's own tokenizer."
            case "truncated":
                what = f"would be left with no end to a reply, if it were cut off at {self.at:,} tokens."
                return what, "Raise the length, or drop those rows. The CSV export lists them."
            case "masked-end":
                return (
                    f"masks the end marker of a reply, at {token}, so the model doesn't learn to stop there.",
                    "Mask padding by the attention mask, not by its id, or pad with another token than the end token."
                    if self.is_padded
                    else "Give that marker its id as its label, and check where your code takes a reply to end.",
                )
        what = "target text that ends" if self.is_target else f"text or a reply that breaks off at {token}"
        return (
            f"has a {what} with no end marker, so the model doesn't learn to stop.",
            "End each with it, and give it a label. If truncation cut it off, raise the length or drop the row.",
        )


@dataclass(frozen=True)
class BadPlaceholder(_Explained):
    code = "placeholder"
    severity: ClassVar[Severity] = "error"
    kind: Literal["loss", "cut", "would-cut"]
    at: int
    places: int = 1

    @property
    def explained(self) -> tuple[str, str]:
        if self.kind == "loss":
            what = f"trains on the placeholder of an image or a sound, at token {self.at:,}."
            return what, "Set the label of every placeholder to -100."
        verb = "ends" if self.kind == "cut" else "would be cut off"
        return (
            f"{verb} at token {self.at:,}, inside a run of placeholders, so they would not match their image or sound.",
            "Raise the length or switch truncation off, or use smaller images.",
        )


@dataclass(frozen=True)
class TooLong(_Explained):
    code = "too-long"
    severity: ClassVar[Severity] = "warning"
    kind: ClassVar[str] = ""
    places: ClassVar[int] = 1
    at: int  # the model's length
    tokens: int

    @property
    def explained(self) -> tuple[str, str]:
        return (
            f"has {self.tokens:,} tokens, and the model takes at most {self.at:,}.",
            "Truncate it, split it into windows, or extend the model's positions.",
        )


@dataclass(frozen=True)
class DoubledStart(_Explained):
    code = "duplicate-marker"
    severity: ClassVar[Severity] = "error"
    kind: ClassVar[str] = "start, typed"
    places: ClassVar[int] = 1
    at: int

    @property
    def explained(self) -> tuple[str, str]:
        return (
            f"has the start token twice, at token {self.at:,}.",
            "Encode a text that holds its markers, such as a rendered chat, with add_special_tokens=False.",
        )


@dataclass(frozen=True)
class TrainsOnUnknown(_Explained):
    code = "text-lost"
    severity: ClassVar[Severity] = "warning"
    kind: ClassVar[str] = "unknown"
    at: int  # among its labels
    places: int

    @property
    def explained(self) -> tuple[str, str]:
        return (
            f"has the unknown token as {count(self.places, 'label')}, so the model learns to write that token.",
            "Use a tokenizer that has tokens for this text, or replace those characters first.",
        )


RowFault = BadLabels | BadPlaceholder | TooLong | DoubledStart | TrainsOnUnknown
