"""One change to one of a tokenizer's files. A finding's advice and a repair are both made of these."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

# The first three are those of JSON Patch. `create` makes a whole file, which `new` then describes in words.
Operation = Literal["replace", "remove", "add", "create"]
_ORDER: dict[Operation, int] = {"create": 0, "replace": 1, "remove": 2, "add": 3}
_OFFSETS_ONLY = "trim_offsets"  # a setting that changes no id and no text
# The stages of a tokenizer.json, apart from its model, and the cause that a fault in each one gets.
STAGE_CAUSES = {
    "normalizer": "normalization",
    "pre_tokenizer": "pre-tokenization",
    "post_processor": "markers",
    "decoder": "decoding",
    "truncation": "truncation",
    "padding": "truncation",
}


@dataclass(frozen=True)
class Edit:
    file: str
    path: str  # a JSON pointer, which is empty for a whole file, or a GGUF key
    old: Any
    new: Any
    code: str  # of the finding that it mends
    op: Operation = "replace"

    @property
    def keys(self) -> list[str]:
        return [key.replace("~1", "/").replace("~0", "~") for key in self.path.split("/")[1:]]

    def applied_to(self, document: Any) -> Any:
        """Changes the document in place, and returns it."""
        if not self.path:
            return self.new
        *parents, last = self.keys
        holder = document
        for parent in parents:
            holder = holder[int(parent) if isinstance(holder, list) else parent]
        key = int(last) if isinstance(holder, list) else last
        if self.op == "remove":
            del holder[key]
        elif self.op == "add" and isinstance(key, int):
            holder.insert(key, self.new)
        else:
            holder[key] = self.new
        return document


def pointer(*keys: str | int) -> str:
    """
    >>> pointer("model", "vocab", "</s>")
    '/model/vocab/<~1s>'
    """
    return "".join(f"/{str(key).replace('~', '~0').replace('/', '~1')}" for key in keys)


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    """The order in which to apply them: an index counts in the old list, or for an addition in the new one."""

    def place(edit: Edit) -> tuple[str, int, str, int]:
        parent, _, last = edit.path.rpartition("/")
        index = int(last) if last.isascii() and last.isdigit() and len(last) < 10 else 0
        return edit.file, _ORDER[edit.op], parent, -index if edit.op == "remove" else index

    distinct = {(edit.file, edit.path, edit.op): edit for edit in edits}

    def is_overtaken(edit: Edit) -> bool:
        """Whether it edits a part of something that is replaced or removed whole."""
        parents = (edit.path[:at] for at, character in enumerate(edit.path) if character == "/")
        return any((edit.file, parent, op) in distinct for parent in parents for op in ("replace", "remove"))

    return sorted((edit for edit in distinct.values() if not is_overtaken(edit)), key=place)


def setting(file: str, holder: dict[str, Any], keys: Iterable[str | int], new: Any, code: str) -> list[Edit]:
    """The edit, if one is needed, that gives a value to the last of the keys, which is a key of `holder`."""
    *_, key = keys = list(keys)
    if key in holder and holder[str(key)] == new:
        return []
    return [Edit(file, pointer(*keys), holder.get(str(key)), new, code, "replace" if key in holder else "add")]


def changes(file: str, keys: list[str | int], written: Any, loaded: Any, wanted: Any, code: str) -> Iterator[Edit]:
    """The smallest edits that give a stage its wanted value.

    `written` is the stage in the file, and `loaded` the same with the library's defaults filled in.
    """
    if loaded == wanted:
        return
    values = written, loaded, wanted
    if all(isinstance(value, list) for value in values) and len(written) == len(loaded) == len(wanted):
        for index, parts in enumerate(zip(written, loaded, wanted, strict=True)):
            yield from changes(file, [*keys, index], *parts, code)
    elif (
        all(isinstance(value, dict) for value in values)
        and loaded.keys() == wanted.keys() >= written.keys()
        and loaded.get("type") == wanted.get("type")
    ):
        for key in (key for key in wanted if key != _OFFSETS_ONLY and loaded[key] != wanted[key]):
            if key in written:
                yield from changes(file, [*keys, key], written[key], loaded[key], wanted[key], code)
            else:
                yield from setting(file, written, [*keys, key], wanted[key], code)
    else:
        yield Edit(file, pointer(*keys), written, wanted, code)
