"""The Python API. Each function builds a request, runs one workflow, and returns its report."""

import html
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

from inspector.comparison.side import Side, isolated, new_sides
from inspector.diagnose.accepting import read_codes
from inspector.formats import Format
from inspector.formats.export import export
from inspector.formats.json_report import load_baseline
from inspector.formats.link import with_links, write_link
from inspector.model.audit import AuditBody
from inspector.model.bisect import BisectBody
from inspector.model.chat import read_chat_text, with_template
from inspector.model.chat_report import ChatBody
from inspector.model.count import CountBody
from inspector.model.errors import InspectorError
from inspector.model.fix import FixBody
from inspector.model.report import AnyBody, Report
from inspector.model.scan import ScanBody
from inspector.model.settings import Settings
from inspector.model.wording import letter
from inspector.runtime.jobs import Progress, run_watched
from inspector.workflows import audit as auditing
from inspector.workflows import bisect as bisecting
from inspector.workflows import chat as chatting
from inspector.workflows import compare as comparing

File = str | os.PathLike[str]


class _Request(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def sides(self) -> Sequence[Side]: ...


Request = TypeVar("Request", bound=_Request)


class Result(Report[AnyBody]):
    """A report that can be saved, sent and shown. The fields of its body are its own attributes too, as in the JSON."""

    def __getattr__(self, name: str) -> Any:
        if name == "body":  # not set yet, while a copy is being made
            raise AttributeError(name)
        return getattr(self.body, name)

    def export(self, format: Format, *, verbose: bool = False) -> str:
        """The report as `text`, `json`, `markdown`, `html` or `csv`. `verbose` adds the rest to a text."""
        return export(self, format, verbose=verbose)

    def link(self) -> str:
        """A link that opens this case in the app."""
        return write_link(self)

    def __repr__(self) -> str:
        return self.export("text")

    def _repr_html_(self) -> str:
        # A frame keeps the viewer's styles and script apart from the notebook's.
        page, height = html.escape(self.export("html")), min(520 + 40 * len(self.sides), 900)
        return (
            f'<iframe sandbox="allow-scripts" style="width:100%;height:{height}px;border:0" srcdoc="{page}"></iframe>'
        )


def _sides(sides: Iterable[object]) -> list[Side]:
    if isinstance(sides, str) or not (sides := list(sides)):
        raise InspectorError('Give a list of sides, such as ["openai-community/gpt2", "cl100k_base"].')
    return new_sides([os.fspath(side) if isinstance(side, os.PathLike) else side for side in sides])


def _run(
    workflow: Callable[[Request, Progress], Report[AnyBody]], request: Request, *, can_stop: bool = False
) -> Result[AnyBody]:
    """The user's own code starts afresh for each call, since any file that it reads may have been edited."""
    with isolated(request.sides, lambda side: side.runs_users_code) as sides:
        work = partial(workflow, replace(request, sides=sides))
        report = run_watched(work, lambda progress: None, can_stop=True) if can_stop else work(Progress())
    return Result(**vars(with_links(report)))


def _ignored(ignore: Iterable[str]) -> list[str]:
    return read_codes([ignore] if isinstance(ignore, str) else ignore)


def compare(
    sides: Iterable[object],
    text: str,
    *,
    add_special: bool = False,
    parse_special: bool = True,
    related: bool = False,
    split_at: int | None = None,
    pair: str | None = None,
    shrink: bool = False,
    ignore: Iterable[str] = (),
) -> Result:
    """Run each side on the text, and find where and why they differ. A side is a spec or a live tokenizer.

    A side that fails has its `error` set, and the others go on. Only a bad call raises InspectorError.

    >>> compare(["sample:original", "sample:port"], "Steps:\\n\\n1.").findings[0].code
    'pre-tokenization'
    """
    if not isinstance(text, str):
        raise InspectorError(f"The text is {type(text).__name__}. Give a str.")
    settings = Settings(add_special, parse_special, related, split_at)
    request = comparing.CompareRequest(_sides(sides), text, settings, shrink, ignore=_ignored(ignore))
    return _run(comparing.compare, request.with_pair(pair))


def chat(
    sides: Iterable[object],
    messages: Sequence[Mapping[str, Any]] | Mapping[str, Any],
    *,
    generation_prompt: bool | None = None,
    template: str | None = None,
    related: bool = False,
    ignore: Iterable[str] = (),
) -> Result[ChatBody]:
    """Render a chat on each side, and compare what the models get. `messages` is a list of them, or a request body.

    `template` is Jinja source, to use in place of each side's own.
    """
    try:
        read = with_template(read_chat_text(json.dumps(messages)), template)
    except (TypeError, ValueError, RecursionError):
        raise InspectorError("The messages hold something that JSON can't. Give plain lists and dicts.") from None
    read = read if generation_prompt is None else replace(read, add_generation_prompt=generation_prompt)
    request = chatting.ChatRequest(_sides(sides), read, Settings(related=related), ignore=_ignored(ignore))
    return _run(chatting.chat, request)


def audit(
    sides: Iterable[object],
    *,
    seconds: float | None = None,
    seed: int = 0,
    baseline: File | None = None,
    ignore: Iterable[str] = (),
    related: bool = False,
    strict: bool = True,
    template: str | None = None,
) -> Result[AuditBody]:
    """Find the texts on which the sides differ, or on which one fails a check. `baseline` is an earlier JSON audit.

    >>> audit(["sample:original", "sample:port"]).findings[0].code
    'pre-tokenization'
    """
    request = auditing.AuditRequest(
        _sides(sides), seconds, seed, related, _ignored(ignore), load_baseline(baseline), strict, template
    )
    return _run(auditing.audit, request)


def assert_same(one: object, other: object, **options: Any) -> None:
    """Audit two tokenizers, and raise AssertionError unless they pass. It takes the options of `audit`."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    report = audit([one, other], **options)
    for index, side in enumerate(report.sides):
        if side.status == "failed":
            raise InspectorError(f"{letter(index)} ({side.spec}): {side.error}")
    if not report.passed:
        raise AssertionError(report.export("text"))


def fix(
    sides: Iterable[object],
    *,
    save: File | None = None,
    with_weights: bool = False,
    only: Iterable[str] = (),
    seconds: float | None = None,
    ignore: Iterable[str] = (),
    related: bool = False,
    strict: bool = True,
) -> Result[FixBody]:
    """Mend the last side in a copy: towards the first if there are two, and else against its own checks.

    >>> [edit.path for edit in fix(["sample:original", "sample:port"]).edits]
    ['/pre_tokenizer']
    """
    from inspector.workflows import fix as fixing  # gguf is slow to import

    target = None if save is None else Path(save)
    request = fixing.FixRequest(
        _sides(sides), seconds, related, _ignored(ignore), target, with_weights, strict, _ignored(only)
    )
    return _run(fixing.fix, request, can_stop=True)


def bisect(
    side: File,
    text: str | None = None,
    *,
    good: str,
    bad: str,
    add_special: bool = False,
    parse_special: bool = True,
    seconds: float | None = None,
) -> Result[BisectBody]:
    """Find the first release of a side's library that differs from the good one. With no text, an audit finds one."""
    if not isinstance(text, str | None):
        raise InspectorError(f"The text is {type(text).__name__}. Give a str.")
    settings = Settings(add_special, parse_special)
    request = bisecting.BisectRequest(_sides([side]), str(good), str(bad), text, settings, seconds)
    return _run(bisecting.bisect, request, can_stop=True)


def scan(
    sides: Iterable[object],
    files: File | Iterable[Any],
    *,
    column: str | None = None,
    ids_column: str | None = None,
    lines: bool = False,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    add_special: bool = False,
    parse_special: bool = True,
    related: bool = False,
    max_length: int | None = None,
    strict: bool = True,
    ignore: Iterable[str] = (),
) -> Result[ScanBody]:
    """Count the documents on which the sides differ, find out why, and check chats and labels.

    `files` are paths of files or folders, or rows or batches in memory. A side is a spec or a live tokenizer.
    An interrupt returns what has been scanned, with `partial` set.
    """
    from inspector.datasets.files import Corpus  # pyarrow is slow to import
    from inspector.workflows import scan as scanning

    paths, rows = _paths_or_rows(files)
    corpus = Corpus({path: path for path in paths}, column, ids_column, encoding, lines, delimiter, rows=rows)
    request = scanning.ScanRequest(
        _sides(sides),
        corpus,
        Settings(add_special, parse_special, related),
        jobs,
        scheduler,
        strict,
        _ignored(ignore),
        max_length,
    )
    return _run(scanning.scan, request, can_stop=True)


def count(
    sides: Iterable[object],
    files: File | Iterable[Any],
    *,
    column: str | None = None,
    by: str | None = None,
    prices: Mapping[str, float] | None = None,
    lines: bool = False,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    add_special: bool = False,
    parse_special: bool = True,
    strict: bool = True,
) -> Result[CountBody]:
    """Count each side's tokens and the text that it loses, for each file or each value of the column `by`.

    `files` are as in `scan`. `prices` are dollars for a million tokens, by the side's letter, as in `{"A": 2.5}`.

    >>> count(["sample:original"], [{"text": "Mix the flour"}]).totals[0].words
    3
    """
    from inspector.datasets.files import Corpus  # pyarrow is slow to import
    from inspector.workflows import count as counting

    if not isinstance(prices, Mapping | None):
        raise InspectorError('Give the prices by the letters of their sides, such as {"A": 2.5}.')
    paths, rows = _paths_or_rows(files)
    corpus = Corpus({path: path for path in paths}, column, None, encoding, lines, delimiter, rows=rows, by=by)
    made = _sides(sides)
    priced = counting.read_prices((prices or {}).items(), len(made))
    request = counting.CountRequest(made, corpus, Settings(add_special, parse_special), jobs, scheduler, strict, priced)
    return _run(counting.count, request, can_stop=True)


def _paths_or_rows(given: Any) -> tuple[list[str], Iterable[object] | None]:
    if isinstance(given, str | os.PathLike):
        return [os.fsdecode(given)], None
    if not isinstance(given, Iterable) and not hasattr(given, "__getitem__"):
        raise InspectorError('Give the paths of files or folders, such as ["train.jsonl"], or a list of rows.')
    if isinstance(given, Iterator):
        first = list(islice(given, 1))
        given = chain(first, given)
    else:
        first = list(islice(given, 1)) if isinstance(given, Sequence | AbstractSet) else [given]
    if first and not isinstance(first[0], str | bytes | os.PathLike):
        return [], given
    try:
        return [os.fsdecode(path) for path in given], None
    except TypeError:
        raise InspectorError("Give either the paths of files or rows, and not both.") from None


def check_trainer(
    trainer: Any, *, batches: int | None = None, ignore: Iterable[str] = (), strict: bool = True
) -> Result[ScanBody]:
    """Check the batches that a transformers or TRL trainer will train on, by its own tokenizer and its model's config.

    It reads one epoch, or the first `batches`. Of a stream with no length, it reads the first thousand.
    """
    from inspector.workflows import scan as scanning
    from inspector.workflows.scan import trainers

    request = trainers.request_for(trainer, batches, _ignored(ignore), strict=strict)
    return _run(scanning.scan, request, can_stop=True)
