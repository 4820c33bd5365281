"""Tell tokenizer files apart by content: a `tokenizer.model` may be SentencePiece or a rank file."""

import json
import os
import re
from pathlib import Path

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_JSON_VALUES, MAX_TOKENIZER_BYTES

# What a message calls each type of file.
FILE_TYPES = {
    "gguf": "a GGUF file",
    "tokenizer": "a tokenizer.json",
    "sentencepiece": "a SentencePiece model",
    "ranks": "a rank file",
    "tekken": "a tekken.json",
    "vocab": "a vocab.json with its merges.txt",
}
SENTENCE_CONFIG = "sentence_bert_config.json"
# The names of the files in a model's folder that describe its tokenizer.
TOKENIZER_FILES = (
    *("token*.json", "*_tokens*.json", "config.json", "normalizer.json", "tekken.json", "chat_template.*"),
    *("*vocab*.json", "*vocab*.txt", "merges.txt", "dict.txt", "*.model", "*.model.v*", "*.spm", "*.tiktoken"),
    *("*.codes", "generation_config.json", SENTENCE_CONFIG),
)
TEMPLATES_FOLDER = "additional_chat_templates"


def file_type(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(4096).removeprefix(b"\xef\xbb\xbf")
    if head.startswith(b"GGUF"):
        return "gguf"
    if path.stat().st_size > MAX_TOKENIZER_BYTES:
        raise InspectorError(f"{path.name} is over {MAX_TOKENIZER_BYTES >> 20} MB. Give the tokenizer, not weights.")
    if is_sentencepiece(head):
        return "sentencepiece"
    if head.lstrip().startswith(b"{"):
        return _json_type(path)
    if re.match(rb"\s*[A-Za-z0-9+/]+=*[ \t]+[0-9]+\s", head):
        return "ranks"
    refuse_lfs_pointer(path.name, head)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InspectorError(f"{path.name} was saved as UTF-16, which no tokenizer library reads. Save it as UTF-8.")
    if not head.strip():
        raise InspectorError(f"{path.name} is empty. Fetch it again.")
    if path.suffix == ".json":
        raise InspectorError(
            f"{path.name} doesn't start with a JSON object. Fetch the raw file, with nothing around it."
        )
    raise _not_a_tokenizer(path)


def refuse_lfs_pointer(name: str, head: bytes) -> None:
    if head.startswith(b"version https://git-lfs"):
        raise InspectorError(f"{name} is a Git LFS pointer, not the file itself. Run git lfs pull.")


def is_sentencepiece(data: bytes) -> bool:
    """Whether it starts as a protobuf of pieces with scores."""
    head = data[:4096]
    return bool(re.match(rb"\n[^\0]{1,2}\n.+?\x15", head, re.S)) and b"\0" in head


def _json_type(path: Path) -> str:
    data = path.read_bytes()
    if sum(map(data.count, b",[{")) > MAX_JSON_VALUES:  # each value takes tens of bytes once parsed
        raise InspectorError(f"{path.name} has over {MAX_JSON_VALUES:,} values. Give the tokenizer, not data.")
    try:
        saved = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InspectorError(f"{path.name} is damaged or cut short ({error}). Fetch it again.") from None
    if isinstance(saved.get("model"), dict):
        return "tokenizer"
    if isinstance(saved.get("config"), dict) and "vocab" in saved:
        return "tekken"
    if len(saved) < 256 or not all(isinstance(value, int) for value in saved.values()):
        raise _not_a_tokenizer(path)
    if not path.with_name("merges.txt").is_file():
        raise InspectorError(f"{path.name} is half of a tokenizer. Give its merges.txt with it.")
    return "vocab"


def _not_a_tokenizer(path: Path) -> InspectorError:
    kinds = ", ".join(FILE_TYPES.values())
    return InspectorError(f"{path.name} is not a tokenizer by itself. Give its whole folder, or one of: {kinds}.")


def existing_path(source: str) -> Path:
    path = os.path.expanduser(source)  # noqa: PTH111 (Path's version raises on an unknown user)
    if not os.path.isfile(path) and not os.path.isdir(path):  # noqa: PTH112, PTH113
        raise InspectorError(f"There is no file or folder {source}. A relative path starts where the tool was started.")
    return Path(path).absolute()
