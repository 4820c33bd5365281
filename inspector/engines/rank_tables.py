"""What tiktoken needs to run a file: ranks, a split pattern and special tokens.

The library's own readers cache a file by its path and return the old contents after an edit, so these replace them.
"""

import base64
import json
from collections import ChainMap
from dataclasses import dataclass, field, replace
from pathlib import Path

from inspector.model.errors import InspectorError, summary
from inspector.model.limits import MAX_TEKKEN_SPECIAL
from inspector.model.notation import from_byte_level

_IDS = range(2**32 - 1)  # what tiktoken can hold


@dataclass
class RankTable:
    ranks: dict[bytes, int] = field(default_factory=dict)
    pattern: str | None = None
    special: dict[str, int] = field(default_factory=dict)


def _reserved(numbers: range, prefix: str = "") -> list[str]:
    return [f"{prefix}reserved_special_token_{number}" for number in numbers]


def _llama3_special(*later: dict[int, str]) -> dict[str, int]:
    """Each release gives names to more of the 256 ids, and the reserved tokens are numbered around those."""
    named = {0: "begin_of_text", 1: "end_of_text", 6: "start_header_id", 7: "end_header_id", 9: "eot_id"}
    named = dict(ChainMap(named, *later))
    reserved = iter(_reserved(range(256)))
    return {f"<|{named.get(offset) or next(reserved)}|>": 128000 + offset for offset in range(256)}


def _llama4_special() -> dict[str, int]:
    names = [
        *("begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix"),
        *("header_start", "header_end", "eom", "eot", "step", *_reserved(range(6), "text_post_train_")),
        *("python_start", "python_end", "finetune_right_pad", *_reserved(range(8, 69), "text_post_train_")),
        *("image_start", "image_end", *_reserved(range(2), "vision_"), "tile_x_separator", "tile_y_separator"),
        *(*_reserved(range(2, 6), "vision_"), "image", *_reserved(range(6, 7), "vision_"), "patch"),
        *(*_reserved(range(7, 1048), "vision_"), *_reserved(range(8), "reasoning_")),
        *("reasoning_thinking_start", "reasoning_thinking_end"),
    ]
    names += _reserved(range(2048 - len(names)))
    return {f"<|{name}|>": 200000 + offset for offset, name in enumerate(names)}


# As Meta's llama-models package names them.
_LLAMA31_NAMES = {4: "finetune_right_pad_id", 5: "step_id", 8: "eom_id", 10: "python_tag"}
_LLAMA32_NAMES = {11: "image"}


_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _CONTRACTION = r"[^\r\n\p{L}\p{N}]?", "(?i:'s|'t|'re|'ve|'m|'ll|'d)"

# tiktoken can't give a pattern without downloading its ranks. A test checks these against the library's own.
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
PRESETS |= {
    "llama3.1": replace(PRESETS["llama3"], special=_llama3_special(_LLAMA31_NAMES)),
    "llama3.2": replace(PRESETS["llama3"], special=_llama3_special(_LLAMA31_NAMES, _LLAMA32_NAMES)),
    "llama3.3": replace(PRESETS["llama3"], special=_llama3_special(_LLAMA31_NAMES, _LLAMA32_NAMES)),
    "llama4": replace(PRESETS["o200k"], special=_llama4_special()),
}

# The first special tokens of a tekken.json that lists none.
_TEKKEN_SPECIAL = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] "
    "[IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)


def read_rank_file(path: Path) -> RankTable:
    ranks = {}
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                token, rank = line.split(maxsplit=1)
                ranks[base64.b64decode(token, validate=True)] = int(rank)
            except ValueError:
                raise InspectorError(
                    f"Line {number} of {path.name} is not a base64 token and a rank. Fetch the file again."
                ) from None
    return _checked(RankTable(ranks), path)


def read_tekken(path: Path) -> RankTable:
    """The special tokens take the first ids, and the config limits how many of the listed tokens are used."""
    try:
        saved = json.loads(path.read_bytes())
        config = saved["config"]
        reserved, size = config["default_num_special_tokens"], config["default_vocab_size"]
        if not 0 <= reserved <= min(size, MAX_TEKKEN_SPECIAL):
            raise ValueError(f"it claims {reserved:,} special tokens")
        tokens = saved["vocab"][: size - reserved]
        listed = {token["rank"]: token["token_str"] for token in saved.get("special_tokens") or ()}
        names = listed or dict(enumerate(_TEKKEN_SPECIAL.split()))
        if not all(isinstance(each, str) for each in (config["pattern"], *names.values())):
            raise ValueError("its pattern or a special token is not text")
        table = RankTable(
            {base64.b64decode(token["token_bytes"]): token["rank"] + reserved for token in tokens},
            config["pattern"],
            {names.get(token_id, f"<SPECIAL_{token_id}>"): token_id for token_id in range(reserved)},
        )
    except (ValueError, TypeError, LookupError) as error:
        raise InspectorError(f"{path.name} is not a whole tekken.json ({summary(error)}). Fetch it again.") from None
    return _checked(table, path)


def _checked(table: RankTable, path: Path) -> RankTable:
    """Refuse a table on which tiktoken would panic or, given an empty special token, loop forever."""
    ids = [*table.ranks.values(), *table.special.values()]
    if not all(isinstance(each, int) and each in _IDS for each in ids):
        raise InspectorError(f"{path.name} has a rank that is not from 0 to {_IDS[-1]:,}. Fetch it again.")
    if len(set(ids)) < len(ids):
        raise InspectorError(f"{path.name} gives one rank to two tokens, as a cut-off file can. Fetch it again.")
    if not table.ranks or "" in table.special:
        raise InspectorError(f"{path.name} has no tokens, or an empty special one. Fetch it again.")
    return table


def read_vocab_and_merges(vocab_path: Path) -> RankTable:
    """In a rank table an id is also a merge's priority, so the ids must follow the order of the merges."""
    vocab: dict[str, int] = json.loads(vocab_path.read_bytes())
    with vocab_path.with_name("merges.txt").open(encoding="utf-8-sig", errors="replace") as lines:
        merged = dict.fromkeys(
            "".join(each.split()) for each in lines if each.strip() and not each.startswith("#version")
        )
    remedy = "Load it with tokenizers: or transformers: instead."
    if missing := next((piece for piece in merged if piece not in vocab), None):
        raise InspectorError(
            f"merges.txt makes {missing[:40]!r}, which vocab.json lacks. Give two files of one tokenizer."
        )
    ids = [vocab[piece] for piece in merged]
    if ids != sorted(ids):
        raise InspectorError(f"The ids in vocab.json don't follow merge order, so tiktoken can't hold them. {remedy}")
    single_bytes = [piece for piece in vocab if 1 == len(piece) == len(from_byte_level(piece))]
    if len(single_bytes) < 256:
        raise InspectorError(f"vocab.json lacks {256 - len(single_bytes)} of the 256 bytes tiktoken needs. {remedy}")
    mergeable = {*single_bytes, *merged}
    special = {piece: token_id for piece, token_id in vocab.items() if piece not in mergeable}
    if any(piece.startswith("Ġ") for piece in special):
        raise InspectorError("merges.txt stops short of the words in vocab.json. Fetch it again.")
    ranks = {from_byte_level(piece): vocab[piece] for piece in mergeable}
    return _checked(RankTable(ranks, special=special), vocab_path)
