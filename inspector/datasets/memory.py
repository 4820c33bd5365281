"""Rows or batches that a program holds, as lists, arrays or tensors. Their libraries are never imported."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from inspector.datasets.choosing import Preview, choose_columns
from inspector.datasets.documents import Row
from inspector.datasets.files import Corpus
from inspector.datasets.null_keys import pruned
from inspector.datasets.paths import key_for
from inspector.datasets.reading import Shard
from inspector.model.errors import InspectorError
from inspector.model.limits import PEEKED_ROWS
from inspector.model.pasted_ids import ROW_FIELDS
from inspector.model.scan import Place

NAME = "rows"
_MOST_DIMENSIONS = 2  # more is an image, or the like


def shard_of(given: Iterable[Any], corpus: Corpus) -> tuple[Shard, list[Row]]:
    """The shard, and its first rows."""
    is_from_arrow = hasattr(given, "features")  # as a datasets.Dataset has
    # torch's own collator turns rows of lists into one tensor for each position.
    is_by_position = getattr(getattr(given, "collate_fn", None), "__name__", "") == "default_collate"
    values = (row for item in _items(given) for row in _unbatched(item, corpus.by, is_by_position=is_by_position))
    rows = (
        Row(Place(NAME, number), pruned(value) if is_from_arrow else value, is_from_arrow)
        for number, value in enumerate(values, 1)
    )
    if not (first := list(islice(rows, PEEKED_ROWS))):
        raise InspectorError("There are no rows. If they come from an iterator, it may have been used up.")
    preview = Preview("The data", [row.value for row in first], is_whole=len(first) < PEEKED_ROWS)
    columns = choose_columns(preview, corpus.column, corpus.ids_column, corpus.by, needs_text=corpus.needs_text)
    return Shard("", NAME, 0, "memory", columns=columns, in_memory=chain(first, rows)), first


def _items(given: Any) -> Iterable[Any]:
    if isinstance(given, Mapping):
        if all(hasattr(part, "features") for part in given.values()):
            raise InspectorError(f"That holds several splits. Give one, such as data[{next(iter(given), 'train')!r}].")
        return [given]
    return given.to_dict("records") if hasattr(given, "iloc") else given  # type: ignore[no-any-return]


def _unbatched(item: Any, by: str | None, *, is_by_position: bool) -> Iterator[Any]:
    if not isinstance(item, Mapping):
        yield item
        return
    cells = {str(key): _plain(cell) for key, cell in item.items() if getattr(cell, "ndim", 0) <= _MOST_DIMENSIONS}
    for key in (key for key in ROW_FIELDS if is_by_position and isinstance(item.get(key), list)):
        cells[key] = list(map(list, zip(*cells[key], strict=True)))
    ids = cells.get("input_ids")
    if not (isinstance(ids, list) and ids and isinstance(ids[0], list)):
        yield from _by_group(cells, by and key_for(cells, by))
        return
    columns = {key: cell for key, cell in cells.items() if isinstance(cell, list) and len(cell) == len(ids)}
    if uneven := [key for key in ROW_FIELDS if key in cells and key not in columns]:
        raise InspectorError(
            f"A batch has {len(ids):,} rows of input_ids, and not as many of {uneven[0]}. Check the collator."
        )
    yield from _rows_of(columns)


def _by_group(cells: dict[str, Any], by: str | None) -> Iterable[dict[str, Any]]:
    """A row has one group, so a list of them beside another list that is as long means a batch."""
    groups = cells[by] if by else None
    size = len(groups) if isinstance(groups, list) else None
    columns = {key: cell for key, cell in cells.items() if isinstance(cell, list) and len(cell) == size}
    return _rows_of(columns) if len(columns) > 1 else [cells]


def _rows_of(columns: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _plain(cell: Any) -> Any:
    if hasattr(cell, "tolist"):
        return cell.tolist()
    if isinstance(cell, list | tuple) and cell and (hasattr(cell[0], "tolist") or isinstance(cell, tuple)):
        return [_plain(part) for part in cell]
    return cell
