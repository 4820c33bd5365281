"""What engines share in calling a library and reading its results."""

import inspect
import operator
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from inspector.model.errors import InspectorError


def flat(offsets: Iterable[Sequence[int]]) -> Sequence[int]:
    return array("q", chain.from_iterable(offsets))


def merge_ids(merges: Iterable[Sequence[Any]], ids: Mapping[Any, int]) -> Sequence[int]:
    """Pairs of pieces as a column of ids."""
    return array("q", (ids[piece] for pair in merges if pair[0] in ids and pair[-1] in ids for piece in pair))


def added_around(ids: Sequence[int], plain: Sequence[int]) -> bytes | None:
    """Mark the markers, given the ids with them and without."""
    ids, plain = list(ids), list(plain)
    extra = len(ids) - len(plain)
    for before in range(extra, -1, -1):
        if ids[before : before + len(plain)] == plain:
            return b"\1" * before + bytes(len(plain)) + b"\1" * (extra - before)
    return None


def accepted(function: Callable[..., Any], **keywords: object) -> dict[str, Any]:
    """The keywords that a function takes. A user's override may have dropped some of its library's."""
    if not inspect.ismethod(function):  # compiled, so the library's own
        return keywords
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {key: value for key, value in keywords.items() if takes_any or key in parameters}


def as_ids(result: Any) -> list[int]:
    """Ids from a list, an array, a tensor, a batch of one, or the objects that libraries wrap them in."""
    try:
        ids = result["input_ids"] if isinstance(result, Mapping) else getattr(result, "ids", result)
        ids = ids.tolist() if hasattr(ids, "tolist") else list(ids)
        if len(ids) == 1 and isinstance(ids[0], list):
            ids = ids[0]
        return array("q", map(operator.index, ids)).tolist()
    except (TypeError, KeyError, OverflowError):
        raise InspectorError(f"It returned {result!r:.60}, which is not token ids. Return a list of int.") from None
