"""Token ids, read from the forms in which programs print them."""

import json
import re
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_PASTED_IDS

_NUMBER = re.compile("-?[0-9]{1,18}")
# A list of numpy or torch scalars.
_BOXED = re.compile(r"\b(?:np\.u?int[0-9]+|tensor)\((-?[0-9]+)(?:, ?(?:device|dtype)=[\w.:']{1,40}){0,2}\)")
_LIST = re.compile(r"\[([-+0-9e.…,;\s]*+)\]")
# Requests and batches also print lists that are not the text's ids, such as stop_token_ids.
_NOT_OF_THE_TEXT = ("stop_token_", "eos_token_", "allowed_token_", "bad_words_", "type_", "position_", "segment_")
_IDS_KEY = re.compile(
    "".join(f"(?<!{word})" for word in _NOT_OF_THE_TEXT) + r"""(?:ids|tokens)["']?\s*+[:=]\s*+(?:[\w.]++\()?\[++""",
    re.I,
)
_SOME_IDS = re.compile(r"(?i)\[\s*+[0-9]++[,\s]++[0-9]|(?:ids|tokens)[\"']?\s*+[:=]\s*+(?:[\w.]++\()?[\[(]*+[0-9]")
_TUPLE = re.compile(r"(?<=[\s:=])\(([0-9]++,[0-9,\s]*+)\)")
_NEXT_ROW = re.compile(r"[,\s]*\[")
_BARE_IDS = re.compile(r"(?i)(ids|tokens)?[\"':=\s]*+(?<![-\w(.])([0-9]++(?:[,\s]++[0-9]++(?![\w.]))*+)(?![\w.)])")


IGNORED_LABEL = -100  # PyTorch's cross-entropy skips it


LOSS_MASKS = ("completion_mask", "assistant_masks", "loss_mask")  # trainers' other ways to say what carries loss
ROW_FIELDS = ("input_ids", "labels", *LOSS_MASKS, "attention_mask", "position_ids", "seq_lengths")


class TrainingRow(NamedTuple):
    ids: Sequence[int]  # a scan holds these as arrays, which numpy reads with no copy
    labels: Sequence[int] | None = None
    attention_mask: Sequence[int] | None = None
    seq_lengths: Sequence[int] | None = None  # of the sequences that are packed into it

    @classmethod
    def of(cls, fields: Mapping[str, Sequence[int]]) -> "TrainingRow":
        """From some of ROW_FIELDS. A token carries loss only if its label and every mask say so."""
        ids, labels, lengths = fields["input_ids"], fields.get("labels"), fields.get("seq_lengths")
        for mask in (fields[name] for name in LOSS_MASKS if name in fields):
            given = ids if labels is None else labels
            masked = (label if kept else IGNORED_LABEL for label, kept in zip(given, mask, strict=False))
            labels = [*masked, *mask[len(given) :]]  # so that too long a mask shows as that
        if not lengths and (positions := fields.get("position_ids")):
            starts = [at for at, (before, now) in enumerate(pairwise(positions), 1) if now < before or not now]
            lengths = [end - start for start, end in pairwise([0, *starts, len(positions)])]
        return cls(ids, labels, fields.get("attention_mask"), lengths if lengths and len(lengths) > 1 else None)

    @property
    def trained(self) -> list[int] | None:
        """1 for each id that carries loss."""
        if self.labels is None:
            return None
        return [int(label != IGNORED_LABEL) for label in self.labels[: len(self.ids)]] + [0] * (
            len(self.ids) - len(self.labels)
        )

    @property
    def other_labels(self) -> dict[int, int]:
        """By place, the labels that are not a copy of their id, such as a class or a word that was masked."""
        pairs = zip(self.ids, self.labels, strict=True) if self.labels and len(self.labels) == len(self.ids) else ()
        return {at: label for at, (each, label) in enumerate(pairs) if label not in (each, IGNORED_LABEL)}

    def __str__(self) -> str:
        """As a spec holds it."""
        if self.labels is None:
            return " ".join(map(str, self.ids)) or "[]"
        fields = dict(zip(("input_ids", "labels", "attention_mask", "seq_lengths"), self, strict=True))
        return json.dumps({name: list(value) for name, value in fields.items() if value is not None}).replace(",", "")


def parse_row(pasted: str) -> TrainingRow:
    """Read ids, with any labels and attention mask that are printed beside them.

    >>> parse_row("{'input_ids': tensor([5, 6]), 'labels': tensor([-100, 6])}").trained
    [0, 1]
    """
    pasted = _BOXED.sub(r"\1", pasted)

    def field(name: str) -> list[int] | None:
        key = re.search(rf"""\b{name}["']?\s*+[:=]\s*+(?:[\w.]++\()?\[++""", pasted)
        found = key and _LIST.match(pasted, key.end() - 1)
        if found and _NEXT_ROW.match(pasted, found.end()):
            raise InspectorError("The paste holds several lists of numbers, as a batch does. Paste one row of ids.")
        if key and not found:
            raise InspectorError(f"Its {name} are not a list of whole numbers. Print them with .tolist().")
        return parse_ids(found[0]) if found else None

    if all(field(name) is None for name in ("labels", *LOSS_MASKS)) or field("input_ids") is None:
        return TrainingRow(parse_ids(pasted))
    return TrainingRow.of({name: found for name in ROW_FIELDS if (found := field(name)) is not None})


def looks_like_ids(written: str) -> bool:
    """Whether a spec that names no engine can only be pasted ids."""
    return bool(re.match(r"[\[{]|(?:\w+\.)?(?:[Tt]ensor|[Aa]rray)\(|\(?\s*-?[0-9]+(?:[,\s]+-?[0-9]|,?\)?$)", written))


def holds_ids(line: str) -> bool:
    """Whether there are ids somewhere in it, as in a line of a log."""
    return bool(_SOME_IDS.search(line))


def parse_ids(pasted: str) -> list[int]:
    """Read a list, a printed array or tensor, a log line that holds one, or bare numbers.

    >>> parse_ids("tensor([[15496,   995]], device='cuda:0')")
    [15496, 995]
    """
    if re.search(r",\s*(?:name|add_special|parse_special)=", pasted) and not _IDS_KEY.search(pasted):
        raise InspectorError("An ids side takes no options. Remove what follows the ids.")
    pasted = _BOXED.sub(r"\1", pasted)
    pasted = pasted if "[" in pasted else _TUPLE.sub(r"[\1]", pasted)
    if _LIST.search(pasted):
        body = _bare_ids_after_a_tag(pasted) or _one_list(pasted)
    elif len(keyed := list(islice((bare for bare in _BARE_IDS.finditer(pasted) if bare[1]), 2))) == 1:
        # A count, as in "prompt_tokens: 12", must not pass for an id.
        is_list = not keyed[0][2].isdigit() and not pasted[keyed[0].end() :].lstrip(", ").startswith(("..", "…"))
        body = keyed[0][2] if is_list else pasted
    else:
        body = pasted.strip().removeprefix("(").removesuffix(")")
    if "..." in body or "…" in body:
        raise InspectorError("The ids were shortened with '...' when printed. Print them whole, with .tolist().")
    ids = []
    for word in (found[0] for found in re.finditer(r"[^,;\s]+", body)):
        if not _NUMBER.fullmatch(word):
            raise InspectorError(f"{word[:40]!r} is not a token id. Paste whole numbers, such as ids:[15496, 995].")
        ids.append(int(word))
        if len(ids) > MAX_PASTED_IDS:
            raise InspectorError(f"That is over {MAX_PASTED_IDS:,} ids. Paste a part of them.")
    if not ids and "[" not in pasted:
        raise InspectorError("There are no ids. Paste them after the colon, such as ids:[15496, 995].")
    return ids


def _one_list(pasted: str) -> str:
    lists = list(islice(_LIST.finditer(pasted), 2))
    if len(lists) > 1:  # such as input_ids beside attention_mask
        keyed = (_LIST.match(pasted, key.end() - 1) for key in _IDS_KEY.finditer(pasted))
        lists = list(islice(filter(None, keyed), 2))
    if len(lists) != 1 or _NEXT_ROW.match(pasted, lists[0].end()):
        raise InspectorError("The paste holds several lists of numbers, as a batch does. Paste one row of ids.")
    return lists[0][1]


def _bare_ids_after_a_tag(pasted: str) -> str | None:
    """In a log line such as `[1234] tokens: 15496 995`, the brackets hold a process id, and the ids follow."""
    [last] = deque(_LIST.finditer(pasted), maxlen=1)
    is_tag = bool(re.fullmatch(r"\s*[0-9.]+\s*", last[1]))
    for bare in _BARE_IDS.finditer(pasted, last.end()):
        is_several = not bare[2].isdigit()
        if is_tag and bare[1] and is_several and not _IDS_KEY.search(pasted):
            return bare[2]
        if (is_several or (is_tag and bare[1])) and not _IDS_KEY.search(pasted):
            raise InspectorError("The paste has numbers both in brackets and after them. Paste only the ids.")
    return None
