"""One change to one of a tokenizer's files. A proof, a finding's advice and a repair are all made of these."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
TOKENIZER_JSON = "tokenizer.json"
# The first three are those of JSON Patch. `create` makes a whole file, which `new` then describes in words.
Operation = Literal["replace", "remove", "add", "create"]
_ORDER: dict[Operation, int] = {"create": 0, "replace": 1, "remove": 2, "add": 3}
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


UNLIMITED = [Edit(TOKENIZER_JSON, pointer(stage), None, None, "truncation") for stage in ("truncation", "padding")]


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


def setting(file: str, holder: Json, keys: Iterable[str | int], new: Any, code: str) -> list[Edit]:
    """The edit, if one is needed, that gives a value to the last of the keys, which is a key of `holder`."""
    *_, key = keys = list(keys)
    if key in holder and holder[str(key)] == new:
        return []
    return [Edit(file, pointer(*keys), holder.get(str(key)), new, code, "replace" if key in holder else "add")]
