"""The text under inspection: reading it exactly, counting in it, and showing it safely in a message or a terminal."""

import json
import operator
from collections.abc import Sequence
from itertools import compress
from typing import BinaryIO

import numpy as np
import regex
from numpy.typing import NDArray

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_TEXT_CHARACTERS

Column = NDArray[np.int64]
Mask = NDArray[np.bool_]

_TOO_LONG = f"The text is over {MAX_TEXT_CHARACTERS:,} characters. Compare it in parts."
_STRAY_BYTE = regex.compile("[\udc80-\udcff]")
_SPACES = str.maketrans({" ": "·", "\n": "↵", "\t": "→"})
_INVISIBLE = regex.compile(r"(?V1)[[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]--[ ]]")


def check_text(text: str) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InspectorError(_TOO_LONG)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InspectorError(
            f"Character {error.start + 1} is a lone surrogate (U+{ord(text[error.start]):04X}), which UTF-8 can't "
            "hold. Remove it, or restore the character that it was part of."
        ) from None


def read_text(file: BinaryIO, encoding: str, *, chooser: str) -> str:
    """A file's text with its line ends and any BOM intact. `chooser` names the place to pick another encoding."""
    most_bytes = 4 * (MAX_TEXT_CHARACTERS + 1)
    data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise InspectorError(_TOO_LONG)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InspectorError(f"There is no encoding named {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError as error:
        place = f" at byte {error.start}" if isinstance(error, UnicodeDecodeError) else ""
        raise InspectorError(
            f"The file is not valid {encoding}{place}. Name its encoding with {chooser}, such as utf-16 or cp1252."
        ) from None
    check_text(text)
    return text


def ranges(firsts: Column, sizes: Column) -> Column:
    """The indexes of many slices, one after another, so that one indexing operation joins the slices.

    >>> ranges(np.array([7, 0]), np.array([2, 3])).tolist()
    [7, 8, 0, 1, 2]
    """
    indexes: Column = np.repeat(firsts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
    return indexes


def character_starts(data: bytes) -> Column:
    """The byte offset of each character, and of the end."""
    return np.append(np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80), len(data))


def to_characters(data: bytes, starts: Column, ends: Column) -> Column:
    """Byte spans as rows of character spans. Part of a character counts as all of it."""
    edges, spans = character_starts(data), np.empty((len(starts), 2), np.int64)
    spans[:, 0] = np.searchsorted(edges[1:], starts, "right")
    spans[:, 1] = np.searchsorted(edges, ends)
    return spans


def line_and_column(data: bytes, offsets: Column) -> Column:
    """Byte offsets as rows of line and column, counted from 1 as an editor does."""
    line_starts = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == 0x0A) + 1)
    lines, edges = np.searchsorted(line_starts, offsets, "right"), character_starts(data)
    columns = np.searchsorted(edges, offsets, "right") - np.searchsorted(edges, line_starts[lines - 1])
    return np.column_stack([lines, columns])


def whole_span(data: bytes, start: int, end: int) -> tuple[int, int]:
    """A byte span, widened to whole characters."""
    while 0 < start < len(data) and data[start] & 0xC0 == 0x80:
        start -= 1
    while end < len(data) and data[end] & 0xC0 == 0x80:
        end += 1
    return start, end


def whole_characters(data: bytes, start: int, end: int) -> str:
    return data[slice(*whole_span(data, start, end))].decode()


def readable(data: bytes) -> str:
    """Bytes as text, with part of a character in hex.

    >>> readable("né".encode()[:2])
    'n<C3>'
    """
    return _STRAY_BYTE.sub(lambda found: f"<{ord(found[0]) - 0xDC00:02X}>", data.decode(errors="surrogateescape"))


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """How many characters, or ids, two sequences have in common before they first differ."""
    return next(compress(range(len(one)), map(operator.ne, one, other)), min(len(one), len(other)))


def shared_ends(one: Sequence[object], other: Sequence[object]) -> tuple[int, int]:
    """How many they have in common at the start, and then at the end."""
    head = shared_start(one, other)
    return head, shared_start(one[head:][::-1], other[head:][::-1])


def visible(text: str) -> str:
    r"""Text with every control and invisible character escaped, so that it can't control a terminal.

    >>> visible("a\u200b\n")
    'a\\u200b\\n'
    """
    return _INVISIBLE.sub(lambda found: "\\u007f" if found[0] == "\x7f" else json.dumps(found[0])[1:-1], text)


def drawn(data: bytes) -> str:
    r"""A token's bytes with its whitespace made visible.

    >>> drawn(b" a\n")
    '·a↵'
    """
    return visible(readable(data).translate(_SPACES))


def literal(text: str) -> str:
    """Text as a JSON string with nothing invisible left. Its quotes also stop a spreadsheet from seeing a formula."""
    return visible(json.dumps(text, ensure_ascii=False))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
