"""Make a document from the chosen columns of a row."""

import json
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from inspector.datasets.cells import decoded, is_text, leaves
from inspector.datasets.documents import BadRow, Document, Row
from inspector.datasets.null_keys import with_nulls
from inspector.datasets.paths import cell_at, folded, last_part, leads_into, locate, spread
from inspector.model.chat import MESSAGE_FIELDS, SETTING_FIELDS, check_nesting, read_chat
from inspector.model.errors import InspectorError, NeedsOption, encodable
from inspector.model.limits import MAX_DOCUMENT_CHARACTERS, MAX_GROUP_CHARACTERS
from inspector.model.pasted_ids import LOSS_MASKS, TrainingRow, parse_ids
from inspector.model.text import literal


@dataclass(frozen=True)
class Columns:
    """`text` names one column, or a prompt's and a completion's, or none where each row is a document by itself."""

    text: tuple[str, ...] = ()
    ids: str | None = None
    group: str | None = None  # the column that a count groups by
    training: tuple[str, ...] = ()  # those of ROW_FIELDS that the file has, if it has labels or a mask
    rejected: str | None = None  # of a preference row, which gives one document with each of its two answers
    is_instruction: bool = False  # whether `text` names an instruction, perhaps its input, and its output
    has_text: bool = True
    spreads: bool = False  # whether a row has a list of documents
    holds_chats: bool = False
    chosen_among: frozenset[str] = frozenset()  # the first rows' columns, if `text` was chosen as their only text

    def needs(self, key: str) -> bool:
        """Whether a table's column has to be read."""
        names = [*self.text, *filter(None, [self.ids, self.group, self.rejected]), *self.training]
        return folded(key) in SETTING_FIELDS or any(leads_into(name, key) for name in names)

    def one_for_each_document(self, rows: Iterable[Row | BadRow]) -> Iterator[Row | BadRow]:
        """For rows with lists. A place's item counts the documents of its line, so that each has its own."""
        line = item = 0
        for row in rows:
            if row.place.line != line:
                line, item = row.place.line, 0
            if isinstance(row, BadRow):
                yield row
                continue
            for value in self._values(row.value):
                item += 1
                yield row._replace(place=row.place._replace(item=item), value=value)

    def _values(self, value: Any) -> Iterable[Any]:
        if self.rejected and isinstance(value, dict):
            return [value, value | {self.text[-1]: value.get(self.rejected)}]
        return spread(value, self.text[0], whole_cell=self.holds_chats)

    def document(self, row: Row) -> Document | BadRow:
        if self.chosen_among:
            self._check_no_other_text(row)
        try:
            document = self._document(row) if self.has_text else Document(row.place, "", 0, has_text=False)
            if self.training:
                cells = {folded(name): cell_at(row.value, name) for name in self.training}
                document.row = TrainingRow.of(
                    {name: _ids(_weighed(cell) if name in LOSS_MASKS else cell, name) for name, cell in cells.items()}
                )
                document.size = document.size or 4 * len(document.row.ids)
            document.ids = _ids(cell_at(row.value, self.ids)).tobytes() if self.ids else None
            document.group = _group(row.value, self.group) if self.group else ""
        except InspectorError as error:
            return BadRow(row.place, str(error))
        return document

    def _check_no_other_text(self, row: Row) -> None:
        """Some writers leave out null cells, so the column that was meant may first appear far down a file."""
        if not isinstance(row.value, dict) or row.value.keys() <= self.chosen_among:
            return
        for name, cell in leaves(row.value):
            if name not in self.chosen_among and is_text(cell) and folded(name) != folded(self.text[0]):
                problem = (
                    f"{row.place} has text in {literal(name)}, and the first rows only in {literal(self.text[0])}."
                )
                raise NeedsOption(f"{problem} Choose one with", "--column", ".")

    def _document(self, row: Row) -> Document:
        if self.is_instruction:
            return _instruction_document(row, self.text)
        cells = [decoded(name, cell_at(row.value, name)) for name in self.text] or [row.value]
        if self.rejected and isinstance(cells[0], str) and isinstance(cells[-1], list):
            cells = cells[-1:]  # such an answer is a whole chat, which holds the prompt again
        is_named_as_chat = len(self.text) == 1 and last_part(self.text[0]) in MESSAGE_FIELDS
        if is_named_as_chat or all(isinstance(cell, list) for cell in cells):
            return _chat_document(row, cells, locate(row.value, self.text[0])[0] if self.text else {})
        for cell in cells:
            if not isinstance(cell, str):
                raise InspectorError(f"It holds {_type_of(cell)} in place of text. Give it a string, or leave it out.")
        text = "".join(cells)
        return Document(row.place, text, _size(text), len(cells[0]) if len(cells) == 2 else None)


def _instruction_document(row: Row, names: tuple[str, ...]) -> Document:
    """An Alpaca row is one exchange. Its plain text is for sides that have no template."""
    assert isinstance(row.value, dict)
    *asked, output = (row.value.get(name) or "" for name in names)
    if not all(isinstance(cell, str) for cell in (*asked, output)):
        raise InspectorError("Its instruction, input and output are not all text. Give each a string.")
    prompt = "\n\n".join(filter(None, asked))
    document = _chat_document(
        row, [[{"role": "user", "content": prompt}, {"role": "assistant", "content": output}]], row.value
    )
    document.text = f"{prompt}\n\n{output}"
    return document


def _chat_document(row: Row, cells: list[Any], beside: dict[str, Any]) -> Document:
    """From a cell of messages, or from a prompt's and a completion's, and the cells beside them."""
    settings = {name: _setting(name, cell) for key, cell in beside.items() if (name := folded(key)) in SETTING_FIELDS}
    chat = read_chat(body := settings | {"messages": [*cells[0], *cells[1]] if len(cells) == 2 else cells[0]})
    check_nesting(chat)
    size = _size(json.dumps([chat.messages, chat.tools, chat.variables, chat.options], ensure_ascii=False, default=str))
    document = Document(row.place, "", size, chat=chat)
    if row.is_from_arrow and (stored := with_nulls(body)) != body:
        with suppress(InspectorError):
            document.as_stored = read_chat(stored)
    if len(cells) == 2 and cells[0]:
        document.prompt = chat.first(len(chat.messages) - len(cells[1]), add_generation_prompt=True)
    return document


def _setting(name: str, cell: Any) -> Any:
    """A table holds objects as JSON text, and a switch as true, True or TRUE."""
    if isinstance(cell, str) and name != "system":
        with suppress(ValueError, RecursionError):
            return json.loads(cell.lower() if cell.isalpha() else cell)
    return cell


def _type_of(cell: object) -> str:
    types = {type(None): "null", bool: "true or false", int: "a number", float: "a number", dict: "an object"}
    return types.get(type(cell), f"a value of type {type(cell).__name__}")


def _size(text: str) -> int:
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise InspectorError(
            f"It is over {MAX_DOCUMENT_CHARACTERS:,} characters. Split it, or scan a text file with --lines."
        )
    try:
        return len(text.encode())
    except UnicodeEncodeError as error:  # the readers keep an undecodable byte as a surrogate
        raise InspectorError(
            f"Character {error.start + 1:,} is an undecodable byte or a lone surrogate. "
            "Mend it, or name the file's encoding with --encoding."
        ) from None


def _group(value: object, name: str) -> str:
    """A number or a switch is written as JSON has it. Null, an empty cell and none at all are one group."""
    try:
        cell = cell_at(value, name)
    except InspectorError:
        return ""
    if isinstance(cell, list | dict):
        raise InspectorError(f"Its {literal(name)} holds several values, and a group needs one. Name another column.")
    if cell is None or cell != cell:  # pandas has NaN for null
        return ""
    group = encodable(json.dumps(cell) if isinstance(cell, bool) else str(cell))
    if len(group) > MAX_GROUP_CHARACTERS:
        raise InspectorError(f"Its {literal(name)} is over {MAX_GROUP_CHARACTERS:,} characters. Name another column.")
    return group


def _weighed(mask: Any) -> Any:
    """A mask may hold weights."""
    return [int(each != 0) for each in mask] if isinstance(mask, list) and float in map(type, mask) else mask


def _ids(cell: Any, name: str = "input_ids") -> "array[int]":
    try:
        return array("q", parse_ids(cell) if isinstance(cell, str) else cell)
    except (TypeError, OverflowError, InspectorError):
        what = "ids" if name == "input_ids" else name
        raise InspectorError(
            f"Its {what} are not a whole list of whole numbers. Write them like [15496, 995]."
        ) from None
