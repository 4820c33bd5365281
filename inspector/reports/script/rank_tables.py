"""Lines that build a tiktoken encoding, as engines/libraries/openai_tiktoken.py does."""

from inspector.engines.libraries.openai_tiktoken import encoding_name
from inspector.engines.libraries.rank_tables import PRESETS
from inspector.model.report import Side
from inspector.model.spec import Spec
from inspector.reports.script.places import file_name, find_file

_READERS = {
    "ranks": [
        "import base64",
        "words = path.read_text('utf-8-sig').split()",
        "ranks = {base64.b64decode(token): int(rank) for token, rank in zip(words[::2], words[1::2])}",
    ],
    "tekken": [
        "import base64, json",
        "saved = json.loads(path.read_bytes())",
        "pattern, reserved = saved['config']['pattern'], saved['config']['default_num_special_tokens']",
        "tokens = saved['vocab'][: saved['config']['default_vocab_size'] - reserved]",
        "ranks = {base64.b64decode(token['token_bytes']): token['rank'] + reserved for token in tokens}",
    ],
    "vocab": [
        "import json",
        "kept = [*range(33, 127), *range(161, 173), *range(174, 256)]  # GPT-2's alphabet for bytes",
        "moved = [each for each in range(256) if each not in kept]",
        "byte = dict(zip(map(chr, [*kept, *range(256, 324)]), kept + moved))",
        "merges = path.with_name('merges.txt').read_text('utf-8-sig').splitlines()",
        "made = {*byte, *(''.join(line.split()) for line in merges)}",
        "vocab = json.loads(path.read_bytes())",
        "ranks = {bytes(map(byte.get, piece)): rank for piece, rank in vocab.items() if piece in made}",
    ],
}


def load_tiktoken(spec: Spec, side: Side, text: str) -> list[str]:
    name = None if side.commit or "/" in spec.source else encoding_name(spec.source)
    if name and not {"preset", "pattern", "special"} & dict(spec.options).keys():
        return ["import tiktoken", f"tokenizer = tiktoken.get_encoding({name!a})"]
    if name:
        lines = [f"named = tiktoken.get_encoding({name!a})", "ranks, pattern = named._mergeable_ranks, named._pat_str"]
    else:
        lines = [*find_file(spec, side), *_read(spec, side)]
    preset = PRESETS.get(str(spec.option("preset")).lower())
    if pattern := spec.option("pattern") or (preset and preset.pattern):
        lines.append(f"pattern = {str(pattern)!a}")
    # A side that was recorded in a link lists no special tokens, but has those that it used.
    special = {entry.piece: each for each, entry in side.tokens.entries.items() if entry.kind == "special"}
    special |= {token.piece: token.id for token in side.special_tokens}
    special = {piece: each for piece, each in special.items() if piece in text}
    return [
        "import tiktoken",
        *lines,
        f"special = {special!a}  # those that the text holds",
        "tokenizer = tiktoken.Encoding('', pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)",
    ]


def _read(spec: Spec, side: Side) -> list[str]:
    name = file_name(spec, side)
    vocab = [*_READERS["vocab"]]
    if not {"preset", "pattern"} & dict(spec.options).keys():
        vocab.append(f"pattern = {PRESETS['gpt2'].pattern!a}")
    if name == "vocab.json" or any("preset=gpt2" in note and "no split pattern" in note for note in side.notes):
        return vocab
    if name == "tekken.json":
        return _READERS["tekken"]
    if name and not name.lower().endswith(".json"):
        return _READERS["ranks"]
    branches = {
        "if b'{' not in path.read_bytes():": _READERS["ranks"],
        "elif b'\"token_bytes\"' in path.read_bytes():": _READERS["tekken"],
        "else:": vocab,
    }
    return [line for test, lines in branches.items() for line in (test, *(f"    {each}" for each in lines))]
