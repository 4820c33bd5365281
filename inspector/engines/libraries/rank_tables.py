"""What tiktoken needs to run a file: ranks, a split pattern and special tokens.

The library's own readers cache a file by its path and return the old contents after an edit, so these replace them.
"""

import base64
import json
from dataclasses import dataclass, field
from pathlib import Path

from inspector.model.errors import InspectorError
from inspector.model.notation import from_byte_level


@dataclass
class RankTable:
    ranks: dict[bytes, int] = field(default_factory=dict)
    pattern: str | None = None
    special: dict[str, int] = field(default_factory=dict)


def _llama3_special() -> dict[str, int]:
    named = {0: "begin_of_text", 1: "end_of_text", 6: "start_header_id", 7: "end_header_id", 9: "eot_id"}
    reserved = (f"reserved_special_token_{number}" for number in range(256))
    return {f"<|{named.get(offset) or next(reserved)}|>": 128000 + offset for offset in range(256)}


_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _CONTRACTION = r"[^\r\n\p{L}\p{N}]?", "(?i:'s|'t|'re|'ve|'m|'ll|'d)"

# tiktoken can't give a pattern without downloading its ranks. A test holds these to the library's own.
PRESETS = {
    "gpt2": RankTable(
        pattern=r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s",
        special={"<|endoftext|>": 50256},
    ),
    "cl100k": RankTable(
        pattern=r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
        r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
        special={
            "<|endoftext|>": 100257,
            "<|fim_prefix|>": 100258,
            "<|fim_middle|>": 100259,
            "<|fim_suffix|>": 100260,
            "<|endofprompt|>": 100276,
        },
    ),
    "o200k": RankTable(
        pattern=f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
        special={"<|endoftext|>": 199999, "<|endofprompt|>": 200018},
    ),
    "llama3": RankTable(
        pattern=f"{_CONTRACTION}|{_LEAD}" r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
        special=_llama3_special(),
    ),
}

# The first special tokens of a tekken.json that lists none.
_TEKKEN_SPECIAL = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] "
    "[IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)


def read_rank_file(path: Path) -> RankTable:
    ranks = {}
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if not line.strip():
            continue
        try:
            token, rank = line.split()
            ranks[base64.b64decode(token, validate=True)] = int(rank)
        except ValueError:
            raise InspectorError(
                f"Line {number} of {path.name} is not a base64 token and a rank. Fetch the file again."
            ) from None
    if len(set(ranks.values())) < len(ranks):
        raise InspectorError(f"{path.name} gives one rank to two tokens, as a cut-off file can. Fetch it again.")
    return RankTable(ranks)


def read_tekken(path: Path) -> RankTable:
    """Special ids come first, and the config cuts the listed tokens short."""
    saved = json.loads(path.read_bytes())
    config = saved["config"]
    reserved = config["default_num_special_tokens"]
    tokens = saved["vocab"][: config["default_vocab_size"] - reserved]
    listed = {token["rank"]: token["token_str"] for token in saved.get("special_tokens") or ()}
    names = listed or dict(enumerate(_TEKKEN_SPECIAL.split()))
    return RankTable(
        {base64.b64decode(token["token_bytes"]): token["rank"] + reserved for token in tokens},
        config["pattern"],
        {names.get(token_id, f"<SPECIAL_{token_id}>"): token_id for token_id in range(reserved)},
    )


def read_vocab_and_merges(vocab_path: Path) -> RankTable:
    """An id doubles as a merge's priority in a rank table, so the pair fits only if the two orders agree."""
    vocab: dict[str, int] = json.loads(vocab_path.read_bytes())
    lines = vocab_path.with_name("merges.txt").read_text("utf-8-sig").splitlines()
    merged = ["".join(line.split()) for line in lines if line.strip() and not line.startswith("#version")]
    remedy = "Load it with tokenizers: or transformers: instead."
    if missing := next((piece for piece in merged if piece not in vocab), None):
        raise InspectorError(f"merges.txt makes {missing!r}, which vocab.json lacks. Give two files of one tokenizer.")
    ids = [vocab[piece] for piece in dict.fromkeys(merged)]
    if ids != sorted(ids):
        raise InspectorError(f"The ids in vocab.json don't follow merge order, so tiktoken can't hold them. {remedy}")
    single_bytes = [piece for piece in vocab if len(piece) == len(from_byte_level(piece)) == 1]
    if len(single_bytes) < 256:
        raise InspectorError(f"vocab.json lacks {256 - len(single_bytes)} of the 256 bytes tiktoken needs. {remedy}")
    mergeable = {*single_bytes, *merged}
    special = {piece: token_id for piece, token_id in vocab.items() if piece not in mergeable}
    if any(piece.startswith("Ġ") for piece in special):
        raise InspectorError("merges.txt stops short of the words in vocab.json. Fetch it again.")
    return RankTable({from_byte_level(piece): vocab[piece] for piece in mergeable}, special=special)
