"""Which of a file's columns is the document, from its first rows. If that is not plain, the user is asked."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from inspector.datasets.cells import is_chat, is_text, leaves
from inspector.datasets.columns import Columns
from inspector.datasets.paths import cell_at, folded, key_for, leads_into, spread
from inspector.model.chat import MESSAGE_FIELDS, SETTING_FIELDS
from inspector.model.errors import InspectorError, NeedsOption, did_you_mean
from inspector.model.pasted_ids import LOSS_MASKS, ROW_FIELDS
from inspector.model.text import literal

_USUAL_CHOICES = [("text",), ("content",), ("prompt", "completion"), *((name,) for name in MESSAGE_FIELDS)]
USUAL_NAMES = {name for choice in _USUAL_CHOICES for name in choice}

_TAG = re.compile(r"[!-~]*")  # such as "train" or "doc-17"
_IDENTIFIER = re.compile(r"(?=.*[0-9/_])[!-~]*")  # such as "doc-17" or a URL
_MOST_LISTED = 12

Choice = tuple[str, ...]  # one column, or a prompt's and a completion's


class NoObviousColumn(NeedsOption):
    """The user has to choose one."""


class Preview:
    """A file's first rows, by column."""

    def __init__(self, file: str, values: list[object], *, is_whole: bool) -> None:
        self.file, self.is_whole, self.has_rows = file, is_whole, bool(values)
        self.objects = [value for value in values if isinstance(value, dict)]
        self.cells: dict[str, list[Any]] = {}  # those that are neither null nor empty
        for value in filter(None, self.objects):
            for name, cell in leaves(value):
                self.cells.setdefault(name, []).extend([] if cell in (None, "") else [cell])

    def find(self, name: str, option: str) -> str:
        if (key := key_for(self.cells, name)) is not None:
            return key
        if self._cells_at(name, whole_cell=True):  # such as messages.content, or a list of objects
            return name
        if any(leads_into(name, key) and not cells for key, cells in self.cells.items()) and not self.is_whole:
            return name  # inside an object that has only been null so far
        problem = f"{self.file} has no column {literal(name)}."
        if hint := did_you_mean(name, self.cells):
            raise InspectorError(problem + hint)
        raise NeedsOption(f"{problem} Give", option, f" one of {_listed(self.cells)}.")

    def _cells_at(self, name: str, *, whole_cell: bool) -> list[Any]:
        cells = []
        for value in (each for row in self.objects for each in spread(row, name, whole_cell=whole_cell)):
            with suppress(InspectorError):
                cells.append(cell_at(value, name))
        return cells

    def columns(self, choice: Choice) -> Columns:
        name = choice[0]
        holds_chats = any(is_chat(name, cell) for cell in self._cells_at(name, whole_cell=True))
        has_lists = any(list(spread(row, name, whole_cell=holds_chats)) != [row] for row in self.objects)
        return Columns(choice, spreads=has_lists and len(choice) == 1, holds_chats=holds_chats)

    def training(self) -> tuple[str, ...]:
        def holds_lists(key: str) -> bool:
            return any(
                isinstance(cell, list) or str(cell).startswith("[") for cell in self._cells_at(key, whole_cell=True)
            )

        keys = {name: key for name in ROW_FIELDS if (key := key_for(self.cells, name)) and holds_lists(key)}
        return tuple(keys.values()) if "input_ids" in keys and keys.keys() & {"labels", *LOSS_MASKS} else ()

    def whole_rows(self) -> Columns | None:
        """Preference rows and Alpaca rows, in which no one column is the document."""
        prompt, chosen, rejected, instruction, given, output = (
            key_for(self.cells, name) for name in ("prompt", "chosen", "rejected", "instruction", "input", "output")
        )
        if chosen and rejected:
            return Columns(tuple(filter(None, [prompt, chosen])), rejected=rejected, spreads=True)
        if instruction and output:
            return Columns(tuple(filter(None, [instruction, given, output])), is_instruction=True)
        return None

    def may_hold_text(self, name: str) -> bool:
        """An empty column may fill up further down."""
        return any(map(is_text, self.cells[name])) or (bool(name) and not self.cells[name] and not self.is_whole)

    def all_match(self, name: str, pattern: re.Pattern[str]) -> bool:
        cells = self.cells[name]
        return bool(cells) and all(isinstance(cell, str) and pattern.fullmatch(cell) for cell in cells)

    def usual_choices(self, names: list[str], prefix: str = "") -> list[Choice]:
        fitting = [n for n in names if not self.cells[n] or any(isinstance(it, str | list) for it in self.cells[n])]
        spelled = ([key_for(fitting, prefix + name) for name in choice] for choice in _USUAL_CHOICES)
        found = [tuple(filter(None, choice)) for choice in spelled if all(choice)]
        filled = [choice for choice in found if all(self.cells[name] for name in choice)]
        return filled if filled and self.is_whole else found


def choose_columns(
    preview: Preview, wanted: str | None, ids: str | None, group: str | None, *, needs_text: bool
) -> Columns:
    """The wanted column, else the only one with a usual name, else the only one of text."""
    if not preview.objects:
        if group and preview.has_rows:
            raise NeedsOption(f"{preview.file} has no columns to group by. Leave out", "--by", ".")
        return Columns((), ids)
    group = group and preview.find(group, "--by")
    ids, training = ids and preview.find(ids, "--ids-column"), preview.training()
    names = [name for name in preview.cells if name != ids and name not in training]
    if wanted:
        parts = [wanted] if key_for(preview.cells, wanted) else wanted.split(",", 1)
        columns = preview.columns(tuple(preview.find(part, "--column") for part in parts))
    elif not ids and (whole := preview.whole_rows()) and whole.rejected:  # a column of messages may repeat one answer
        columns = whole
    elif len(usual := preview.usual_choices(names)) == 1:
        columns = preview.columns(usual[0])
    elif training and not (usual or ids or needs_text):
        columns = Columns(has_text=False)
    elif not usual and (whole := preview.whole_rows()):
        columns = whole
    else:
        columns = _by_content(preview, [name for name in names if name != group], usual, ids, has_labels=bool(training))
    return replace(columns, ids=ids, group=group, training=training)


def _by_content(
    preview: Preview, names: list[str], usual: list[Choice], ids: str | None, *, has_labels: bool
) -> Columns:
    file, named = preview.file, {name for choice in usual for name in choice}
    candidates = [name for name in names if name in named or preview.may_hold_text(name)]
    if not usual and (nested := _nested_choice(preview, names, candidates)):
        return preview.columns(nested)
    if not (candidates or ids or has_labels):  # numbers will do, if they were written as strings
        candidates = [name for name in names if any(isinstance(cell, str) for cell in preview.cells[name])]
    if len(candidates) > 1:
        raise NoObviousColumn(
            f"{file} has several columns to scan. Choose one with", "--column", f": {_listed(candidates)}."
        )
    if not candidates:
        raise _no_text(preview, ids, has_labels=has_labels)
    [name] = candidates
    # Against a column of ids, the wrong text would fail. Elsewhere it would pass.
    if not ids and len(preview.cells) > 1 and preview.all_match(name, _TAG if has_labels else _IDENTIFIER):
        example = literal(preview.cells[name][0][:60])
        problem = f"{file} has text only in {literal(name)}, where {example} looks like a name and not a document."
        other = " To check only the labels, give one side." if has_labels else ""
        raise NoObviousColumn(f"{problem} Name the column to scan with", "--column", f".{other}")
    return replace(preview.columns((name,)), chosen_among=frozenset(preview.cells))


def _nested_choice(preview: Preview, names: list[str], candidates: list[str]) -> Choice | None:
    """A usual name inside an object, as in body.messages, counts only if all other text is mere tags."""
    prose = {name for name in candidates if not preview.all_match(name, _TAG)}
    for prefix in {name[: name.rfind(".") + 1] for name in prose}:
        inside = [name for name in names if name.startswith(prefix)]
        for choice in preview.usual_choices(inside, prefix):
            settings = SETTING_FIELDS if folded(choice[0].removeprefix(prefix)) in MESSAGE_FIELDS else ()
            own = [*choice, *(prefix + field for field in settings)]
            if prose.intersection(choice) and all(any(leads_into(name, key) for key in own) for name in prose):
                return choice
    return None


def _no_text(preview: Preview, ids: str | None, *, has_labels: bool) -> InspectorError:
    problem = f"{preview.file} has no column of text or messages, only {_listed(preview.cells)}."
    if ids:
        remedy = f"Add the text that {literal(ids)} should be compared with, or name it with"
        return NeedsOption(f"{problem} {remedy}", "--column", ".")
    if has_labels:
        return InspectorError(
            f"{problem} The sides can't be compared on rows that hold only ids. Give one side to check the labels "
            "in a scan."
        )
    return NoObviousColumn(f"{problem} Save it with one document to a row, or name one with", "--column", ".")


def _listed(names: Collection[str]) -> str:
    shown = [literal(name[:60]) for name in list(names)[:_MOST_LISTED]]
    return ", ".join(shown) + (", …" if len(names) > _MOST_LISTED else "")
