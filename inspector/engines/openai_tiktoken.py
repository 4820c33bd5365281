"""`tiktoken`: a named encoding, or a file of ranks with a pattern."""

import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from inspector.engines.adapting import accepted, as_ids
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.hf_pipeline import added_token, byte_level_json
from inspector.engines.rank_tables import (
    PRESETS,
    RankTable,
    read_rank_file,
    read_tekken,
    read_vocab_and_merges,
)
from inspector.engines.scripting import Call, Code
from inspector.engines.tiktoken_script import script_for_encoding
from inspector.model.definition import Model, Setup, Step
from inspector.model.encoding import Encoding
from inspector.model.errors import InspectorError, did_you_mean
from inspector.model.notation import Entry, plain_piece
from inspector.sources.file_types import FILE_TYPES, file_type

_READERS = {"ranks": read_rank_file, "tekken": read_tekken, "vocab": read_vocab_and_merges}


def known_names() -> list[str]:
    import tiktoken

    return [*tiktoken.list_encoding_names(), *tiktoken.model.MODEL_TO_ENCODING]


def encoding_name(name: str) -> str | None:
    """The encoding that an encoding's or a model's name stands for."""
    import tiktoken

    try:
        return name if name in tiktoken.list_encoding_names() else tiktoken.model.encoding_name_for_model(name)
    except KeyError:
        return None


def load(plan: Plan) -> Engine:
    import tiktoken

    options = plan.checked_options("preset", "pattern", "special")
    path, notes = Path(plan.source), []
    kind = file_type(path) if path.is_absolute() else None
    if kind and kind not in _READERS:  # the file was replaced after its side was added
        raise InspectorError(f"{path.name} is now {FILE_TYPES[kind]}, which tiktoken can't load. Add the side again.")
    if not kind and not options:
        return TiktokenEngine(_named(plan.source))
    table = _READERS[kind](path) if kind else _table_of(_named(plan.source))
    if kind == "vocab" and not options.keys() & {"preset", "pattern"}:
        options["preset"] = "gpt2"
        notes.append("These files hold no split pattern, so it runs with preset=gpt2.")
    if "preset" in options:
        notes += _apply_preset(table, str(options["preset"]), keep_special=kind == "vocab")
    pattern = str(options.get("pattern", table.pattern or ""))
    if not pattern:
        raise InspectorError(
            f"A rank file holds no split pattern. Edit the spec to end in ,preset=NAME ({', '.join(PRESETS)}) "
            "or ,pattern=REGEX."
        )
    for written in (value for key, value in plan.options if key == "special"):
        _add_special(table, str(written))
    try:
        encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=table.ranks, special_tokens=table.special)
    except ValueError as error:
        raise InspectorError(f"tiktoken can't compile the pattern ({error}). Correct pattern=.") from None
    engine = TiktokenEngine(encoding)
    engine.notes += notes
    engine.file_type = kind
    return engine


def _named(name: str) -> Any:
    import tiktoken

    known = encoding_name(name)
    if not known:
        raise InspectorError(f"This release of tiktoken doesn't know {name}. Choose a later one.")
    try:
        return tiktoken.get_encoding(known)
    except OSError:
        raise InspectorError(
            f"tiktoken could not download {known}. Check the network, or point TIKTOKEN_CACHE_DIR at a copy."
        ) from None


def _table_of(encoding: Any) -> RankTable:
    # These attributes are private, but tiktoken's README reads them too, to extend an encoding.
    return RankTable(encoding._mergeable_ranks, encoding._pat_str, dict(encoding._special_tokens))


def _apply_preset(table: RankTable, name: str, *, keep_special: bool) -> list[str]:
    if name.lower() not in PRESETS:
        hint = did_you_mean(name, PRESETS) or f" The presets are {', '.join(PRESETS)}."
        raise InspectorError(f"There is no preset {name}.{hint}")
    preset = PRESETS[name.lower()]
    table.pattern = preset.pattern
    if keep_special and table.special:
        return []
    taken = set(table.ranks.values())
    table.special = {text: token_id for text, token_id in preset.special.items() if token_id not in taken}
    clashed = len(table.special) < len(preset.special)
    return [f"Special tokens of preset={name} are left out where ordinary tokens hold their ids."] if clashed else []


def _add_special(table: RankTable, written: str) -> None:
    found = re.fullmatch("(.+):([0-9]{1,9})", written, re.S)
    if not found:
        raise InspectorError(f"special={written} needs a text and an id, such as special=<|im_end|>:100265.")
    token_id = int(found[2])
    if token_id in table.ranks.values():
        raise InspectorError(f"Id {token_id} is an ordinary token's. Give {found[1]} a free id.")
    table.special = {text: other for text, other in table.special.items() if other != token_id}
    table.special[found[1]] = token_id


class TiktokenEngine(Engine):
    library = "tiktoken"

    def __init__(self, encoding: Any) -> None:
        super().__init__()
        self.version = version("tiktoken")
        self._encoding = encoding
        self._special_ids = set(encoding._special_tokens.values())
        self.notes.append("No switch for adding special tokens: it never adds any.")

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        encode = self._encoding.encode
        switches = accepted(encode, allowed_special="all" if parse_special else set(), disallowed_special=())
        return Encoding(as_ids(encode(text, **switches)))

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        if type(self._encoding).__module__ != "tiktoken.core":
            return super().encode_many(texts, add_special, parse_special)
        # Passing the special tokens costs more than encoding a short text, and the library's batch only adds threads.
        special = self._encoding.special_tokens_set if parse_special else set()
        starts = {each[:2] for each in special}
        return [
            self._encoding.encode(text, allowed_special=special, disallowed_special=())
            if any(start in text for start in starts)
            else self._encoding.encode_ordinary(text)
            for text in texts
        ]

    def decode(self, ids: list[int]) -> str:
        return str(self._encoding.decode(ids))

    def vocabulary(self) -> Iterable[int]:
        return sorted({*self._encoding._mergeable_ranks.values(), *self._special_ids})

    def entry(self, token_id: int) -> Entry | None:
        try:
            data = self._encoding.decode_single_token_bytes(token_id)
        except (KeyError, OverflowError):
            return None
        return Entry(plain_piece(data), data, "special" if token_id in self._special_ids else "ordinary")

    def spell(self, ids: Sequence[int]) -> bytes:
        return bytes(self._encoding.decode_bytes(ids))  # in a third of the time

    def id_of(self, entry: Entry) -> int | None:
        found: int = self._encoding.encode_single_token(entry.data)
        return found

    def model(self) -> Model:
        return Model("ranks", whole_words=True)

    def setup(self) -> Setup:
        loaded = {
            "normalizer": [],
            "pre-tokenizer": [Step("Split", pattern=self._encoding._pat_str)],
            "post-processor": [],
        }
        special = [added_token(each, text, special=True) for text, each in self._encoding._special_tokens.items()]
        return Setup(loaded, byte_level_json(self._encoding._pat_str) | {"added_tokens": special}, declared=[])

    def chunk_starts(self, text: str, add_special: bool, parse_special: bool) -> bytes | None:
        """The library hides its chunks, so `regex` finds them. They are used only if they give the real ids."""
        import regex

        special = self._encoding._special_tokens if parse_special else {}
        literals = "|".join(regex.escape(each) for each in special if each in text) or "(?!)"
        cuts: list[list[int]] = []
        try:
            for number, segment in enumerate(regex.split(f"({literals})", text)):
                chunks = () if number % 2 else regex.finditer(self._encoding._pat_str, segment)
                cuts += (
                    [[special[segment]]]
                    if number % 2
                    else self.run_model([each[0].encode() for each in chunks if each[0]])
                )
        except regex.error:
            return None
        if [each for ids in cuts for each in ids] != self.encode(text, add_special, parse_special).ids:
            return None
        return b"".join(b"\1" + bytes(len(ids) - 1) for ids in cuts)

    def run_model(self, chunks: list[bytes]) -> list[list[int]]:
        return [self._encoding._encode_single_piece(chunk) for chunk in chunks]


def script(call: Call) -> Code:
    is_file = call.result.commit or "/" in call.spec.source
    return script_for_encoding(call, None if is_file else encoding_name(call.spec.source), ENTRY.file_names)


ENTRY = EngineEntry(
    "tiktoken",
    load,
    risk=None,
    harmless_options=("preset", "pattern", "special"),
    packages=("tiktoken",),
    script=script,
    file_types=tuple(_READERS),
    file_names=("tekken.json", "vocab.json", "*.tiktoken", "*.model"),
)
