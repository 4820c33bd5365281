"""Which of a row's columns is the document, and making the document from it."""

import json
import re
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from inspector.datasets.documents import BadRow, Document, Row
from inspector.model.chat import check_nesting, read_chat
from inspector.model.errors import InspectorError, NeedsOption, did_you_mean
from inspector.model.limits import MAX_DOCUMENT_CHARACTERS
from inspector.model.pasted_ids import TrainingRow, parse_ids
from inspector.model.scan import Place
from inspector.model.text import literal

_CHATS = ("messages", "conversations", "conversation")
_USUAL_CHOICES = [("text",), ("content",), ("prompt", "completion"), *((name,) for name in _CHATS)]
USUAL_NAMES = {name for choice in _USUAL_CHOICES for name in choice}

_TRAINING = ("input_ids", "labels", "attention_mask")
_NUMERIC = re.compile(r"[-+0-9.,:/%\s\[\]]*")
_STARTS_MESSAGES = re.compile(r"\s*\[\s*\{")
_MOST_LISTED = 12


class NoObviousColumn(NeedsOption):
    """The user has to choose one."""


def folded(name: str) -> str:
    return name.strip().casefold()


@dataclass(frozen=True)
class Columns:
    """`text` names one column, or a prompt's and a completion's, or none where each row is a document by itself."""

    text: tuple[str, ...] = ()
    ids: str | None = None
    training: tuple[str, ...] = ()  # input_ids, labels and perhaps attention_mask, if the file has them
    has_text: bool = True

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.text, *filter(None, [self.ids]), *self.training]))

    def document(self, row: Row) -> Document | BadRow:
        try:
            document = self._document(row) if self.has_text else Document(row.place, "", 0, has_text=False)
            if self.training:
                document.row = TrainingRow(
                    *(array("q", _packed(_cell(row.value, name))).tolist() for name in self.training)
                )
                document.size = document.size or 4 * len(document.row.ids)
            document.ids = _packed(_cell(row.value, self.ids)) if self.ids else None
        except InspectorError as error:
            return BadRow(row.place, str(error))
        return document

    def _document(self, row: Row) -> Document:
        cells = [_decoded(name, _cell(row.value, name)) for name in self.text] or [row.value]
        if all(isinstance(cell, list) for cell in cells) or (len(cells) == 1 and _names_a_chat(self.text)):
            return _chat_document(row, cells)
        for cell in cells:
            if not isinstance(cell, str):
                raise InspectorError(f"It holds {_type_of(cell)} in place of text. Give it a string, or leave it out.")
        text = "".join(cells)
        return Document(row.place, text, _size(text), len(cells[0]) if len(cells) == 2 else None)


def _chat_document(row: Row, cells: list[Any]) -> Document:
    """From a cell of messages, or from a prompt's and a completion's."""
    tools = row.value.get(_key(list(row.value), "tools")) if isinstance(row.value, dict) else None
    chat = read_chat([*cells[0], *cells[1]] if len(cells) == 2 else cells[0])
    if tools:
        chat = read_chat(chat.body | {"tools": tools})
    check_nesting(chat)
    size = _size(json.dumps([chat.messages, chat.tools], ensure_ascii=False, default=str))
    document = Document(row.place, "", size, chat=chat)
    if len(cells) == 2 and cells[0]:
        document.prompt = replace(chat, messages=chat.messages[: len(cells[0])], add_generation_prompt=True)
    return document


def _decoded(name: str, cell: Any) -> Any:
    """A table may hold messages as JSON text: the whole list, or each message. A column named as text stays text."""
    if folded(name) in ("text", "content"):
        return cell
    with suppress(ValueError, RecursionError, InspectorError):
        if isinstance(cell, str) and _STARTS_MESSAGES.match(cell):
            return read_chat(cell).messages
        if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
            return [json.loads(item) for item in cell]
    return cell


def _names_a_chat(names: Sequence[str]) -> bool:
    return any(folded(name) in _CHATS for name in names)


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


def _key(keys: Sequence[str], name: str) -> str | None:
    return name if name in keys else next((key for key in keys if folded(key) == folded(name)), None)


def _cell(value: object, name: str) -> Any:
    if isinstance(value, dict):
        if name in value:
            return value[name]
        if (key := _key(list(value), name)) is not None:
            return value[key]
    raise InspectorError(f"It has no column {literal(name)}. Add one, or leave it out.")


def _packed(cell: Any) -> bytes:
    try:
        return array("q", parse_ids(cell) if isinstance(cell, str) else cell).tobytes()
    except (TypeError, OverflowError, InspectorError):
        raise InspectorError("Its ids are not a whole list of whole numbers. Write them like [15496, 995].") from None


def choose_columns(file: str, rows: list[Row], wanted: str | None, ids: str | None) -> Columns:
    """From a file's first rows: the wanted column, else the only one with a usual name, else the only one of text."""
    objects = [row.value for row in rows if isinstance(row.value, dict)]
    keys = list({key: None for each in objects for key in each})
    if not objects:
        return Columns((), ids)

    def find(name: str, option: str) -> str:
        if (key := _key(keys, name)) is None:
            problem = f"{file} has no column {literal(name)}."
            if hint := did_you_mean(name, keys):
                raise InspectorError(problem + hint)
            raise NeedsOption(f"{problem} Give", option, f" one of {_listed(keys)}.")
        return key

    ids = ids and find(ids, "--ids-column")
    found = [_key(keys, name) for name in _TRAINING]
    is_tokenized = all(found[:2]) and any(
        isinstance(each.get(found[1]), list) or str(each.get(found[1])).startswith("[") for each in objects
    )
    training = tuple(filter(None, found)) if is_tokenized else ()
    others = [key for key in keys if key not in training]
    if training and not wanted and not any(_key(others, name) for name in USUAL_NAMES):
        return Columns((), None, training, has_text=False)
    return replace(_text_columns(file, objects, others, wanted, ids, find), training=training)


def _text_columns(
    file: str,
    objects: list[dict[Any, Any]],
    keys: list[str],
    wanted: str | None,
    ids: str | None,
    find: Callable[[str, str], str],
) -> Columns:
    if wanted:
        names = [wanted] if _key(keys, wanted) else wanted.split(",", 1)
        return Columns(tuple(find(name, "--column") for name in names), ids)

    filled = [key for key in keys if key != ids and any(isinstance(each.get(key), str | list) for each in objects)]
    usual = [choice for choice in _USUAL_CHOICES if all(_key(filled, name) for name in choice)]
    if len(usual) == 1:
        return Columns(tuple(find(name, "--column") for name in usual[0]), ids)
    candidates = [key for key in filled if any(_reads_as_text(each.get(key)) for each in objects)] or filled
    if len(candidates) == 1:
        return Columns((candidates[0],), ids)
    if not candidates:
        problem = f"{file} has no column of text or messages, only {_listed(keys)}."
        raise NoObviousColumn(f"{problem} Save it with one document to a row, or name one with", "--column", ".")
    raise NoObviousColumn(
        f"{file} has several columns to scan. Choose one with", "--column", f": {_listed(candidates)}."
    )


def _reads_as_text(cell: object) -> bool:
    if isinstance(cell, list):
        return isinstance(Columns().document(Row(Place("", 0), _decoded("", cell))), Document)
    return isinstance(cell, str) and not _NUMERIC.fullmatch(cell)


def _listed(keys: Sequence[str]) -> str:
    return ", ".join(literal(key[:60]) for key in keys[:_MOST_LISTED]) + (", …" if len(keys) > _MOST_LISTED else "")
