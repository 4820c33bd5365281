"""Helpers that engines share to call a library and read its results."""

import inspect
import operator
import resource
import traceback
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from inspector.model.errors import Crashed, InspectorError, TemplateFailed, TemplateRefused, summary


def flat(offsets: Iterable[Sequence[int]]) -> Sequence[int]:
    return array("q", chain.from_iterable(offsets))


def merge_ids(merges: Iterable[Sequence[Any]], ids: Mapping[Any, int]) -> Sequence[int]:
    """Pairs of pieces as a column of ids."""
    return array("q", (ids[piece] for pair in merges if pair[0] in ids and pair[-1] in ids for piece in pair))


def added_around(ids: Sequence[int], plain: Sequence[int]) -> bytes | None:
    """Flag the tokens that were added around a text, given its ids with them and without."""
    ids, plain = list(ids), list(plain)
    extra = len(ids) - len(plain)
    for before in range(extra, -1, -1):
        if ids[before : before + len(plain)] == plain:
            return b"\1" * before + bytes(len(plain)) + b"\1" * (extra - before)
    return None


def accepted(function: Callable[..., Any], **keywords: object) -> dict[str, Any]:
    """Those of the keywords that a function takes. A user's subclass may take fewer than the library's own."""
    if not inspect.ismethod(function):  # compiled code is the library's own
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


@contextmanager
def memory_capped(more_bytes: int) -> Iterator[None]:
    """Let this process grow by that many bytes at most. Only Linux enforces it."""
    before, usage = resource.getrlimit(resource.RLIMIT_AS), Path("/proc/self/statm")
    if usage.exists():
        cap = int(usage.read_text().split()[0]) * resource.getpagesize() + more_bytes
        if before[0] == resource.RLIM_INFINITY or cap < before[0]:
            resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def template_failure(error: Exception) -> Crashed:
    """Jinja gives a syntax error its line, and adds the template's lines to any other error's traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
    line = getattr(error, "lineno", None) or (lines[-1] if lines else None)
    place = f" at line {line}" if line else ""
    if frames and frames[-1].name == "raise_exception":
        return TemplateRefused(f"The template says{place}: {summary(error).partition(': ')[2]}.")
    return TemplateFailed(f"Its template has an error{place}: {summary(error)}.")
