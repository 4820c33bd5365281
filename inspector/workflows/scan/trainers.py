"""The scan of a trainer of transformers or TRL, which is read through its attributes. Neither library is imported."""

from collections.abc import Collection, Mapping, Sequence, Sized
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
    loader = (part for batch in islice(trainer.get_train_dataloader(), most) for part in _labelled(batch, trainer))
    first, columns = list(islice(loader, 1)), _columns_of(data)
    chats = _chats_in(data, columns, most and most * getattr(settings, "train_batch_size", 1))
    is_wrapped = None  # its rows came as ids, and may be blocks of one long text
    if getattr(settings, "packing", False):
        is_wrapped = getattr(settings, "packing_strategy", None) == "wrapped"
    elif getattr(settings, "dataset_text_field", None) in columns:
        is_wrapped = False
    return ScanRequest(
        new_sides([getattr(processor, "tokenizer", processor)]),
        Corpus({}, rows=chain(first, loader)),
        Settings(),
        strict=strict,
        ignore=ignore,
        model=_facts_of(getattr(trainer, "model", None)),
        is_wrapped=is_wrapped,
        chats=chats,
    )


def _labelled(batch: Any, trainer: Any) -> list[Any]:
    """The batch or, if it holds both answers of preference rows side by side, one for each."""
    if not isinstance(batch, Mapping):
        raise InspectorError(
            "The trainer's batches hold no tokens yet, as when it samples its own replies. To check its prompts, give "
            "its data set to inspector.scan."
        )
    if "chosen_labels" in batch:
        return [
            {name: batch[key] for name in ROW_FIELDS if (key := f"{answer}_{name}") in batch}
            for answer in ("chosen", "rejected")
        ]
    if _has_token_labels(batch):
        return [batch]
    if "labels" not in batch and (facts := _facts_of(getattr(trainer, "model", None))) and facts.architecture:
        raise InspectorError(
            "The trainer's batches have no labels, so its model would give no loss. Add labels to the rows, or use a "
            "collator that makes them, such as DataCollatorForLanguageModeling."
        )
    raise InspectorError(
        "The trainer's batches have no label for each token, as with a classifier or a reward model, so there is no "
        "mask to check. To check its texts, give its data set to inspector.scan."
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


def _columns_of(data: Any) -> Collection[str]:
    """Of a data set of the datasets library. A stream may not know them before its first row."""
    return (data.column_names or next(iter(data), ())) if hasattr(data, "column_names") else ()


def _chats_in(data: Any, names: Collection[str], most: int | None) -> Corpus | None:
    """TRL keeps the messages beside the ids, unless it has packed them."""
    chosen = next((columns for columns in _CHAT_COLUMNS if {*columns} <= {*names}), None)
    if not chosen or (isinstance(data, Sized) and not len(data)):
        return None
    rows = data.remove_columns([name for name in names if name in ROW_FIELDS])
    if most:
        rows = rows.take(min(most, len(data)) if isinstance(data, Sized) else most)
    return Corpus({}, None if "chosen" in chosen else ",".join(chosen), rows=rows)
