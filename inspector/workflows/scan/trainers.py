"""The scan of a trainer of transformers or TRL, which is read through its attributes. Neither library is imported."""

from collections.abc import Sequence, Sized
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from inspector.comparison.side import new_sides
from inspector.datasets.files import Corpus
from inspector.model.errors import InspectorError
from inspector.model.pasted_ids import LOSS_MASKS, ROW_FIELDS
from inspector.model.settings import Settings
from inspector.model.training import ModelFacts
from inspector.workflows.scan import ScanRequest

_STREAMED_BATCHES = 1_000
_CHAT_COLUMNS = (("messages",), ("chosen", "rejected"), ("prompt", "completion"))


def request_for(trainer: Any, batches: int | None, ignore: Sequence[str], *, strict: bool) -> ScanRequest:
    if not hasattr(trainer, "get_train_dataloader"):
        raise InspectorError(f"A {type(trainer).__name__} is not a trainer. For rows or batches, call inspector.scan.")
    processor = getattr(trainer, "processing_class", None) or getattr(trainer.data_collator, "tokenizer", None)
    if processor is None:
        raise InspectorError("The trainer has no tokenizer. Give it one as processing_class.")
    data, settings = getattr(trainer, "train_dataset", ()), getattr(trainer, "args", None)
    most = _STREAMED_BATCHES if batches is None and not isinstance(data, Sized) else batches
    loader = islice(trainer.get_train_dataloader(), most)
    if (first := list(islice(loader, 1))) and not _has_token_labels(first[0]):
        raise InspectorError(
            "The trainer's batches have no label for each token, as with a classifier or a reward model, so there is "
            "no mask to check. To check its texts, give its data set to inspector.scan."
        )
    is_packed = getattr(settings, "packing", False)
    return ScanRequest(
        new_sides([getattr(processor, "tokenizer", processor)]),
        Corpus({}, rows=chain(first, loader)),
        Settings(),
        strict=strict,
        ignore=ignore,
        model=_facts_of(getattr(trainer, "model", None)),
        is_wrapped=getattr(settings, "packing_strategy", None) == "wrapped" if is_packed else None,
        chats=_chats_in(data),
    )


def _has_token_labels(batch: Any) -> bool:
    """A label for a whole text is one number, or a vector of fractions."""
    labels = batch.get("labels")
    is_whole = "float" not in str(getattr(labels, "dtype", "")) and getattr(labels, "ndim", 2) == 2
    return (labels is not None and is_whole) or any(name in batch for name in LOSS_MASKS)


def _facts_of(model: Any) -> ModelFacts | None:
    if not hasattr(model, "config"):
        return None
    facts = ModelFacts.of(model.config.to_dict() | {"architectures": [type(model).__name__]})
    generation = ModelFacts.of(
        {"eos_token_id": getattr(getattr(model, "generation_config", None), "eos_token_id", None)}
    )
    return replace(facts, stops=generation.stops or facts.stops)


def _chats_in(data: Any) -> Corpus | None:
    """TRL keeps the messages beside the ids, unless it has packed them."""
    names = getattr(data, "column_names", None) or ()
    chosen = next((columns for columns in _CHAT_COLUMNS if {*columns} <= {*names}), None)
    if not chosen or not isinstance(data, Sized) or not len(data):
        return None
    rows = data.remove_columns([name for name in names if name in ROW_FIELDS])  # type: ignore[attr-defined]
    return Corpus({}, None if "chosen" in chosen else ",".join(chosen), rows=rows)
