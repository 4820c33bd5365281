"""A repro script's lines for tiktoken, which build an encoding as openai_tiktoken.py does."""

from collections.abc import Sequence

from inspector.engines.rank_tables import PRESETS
from inspector.engines.scripting import Call, Code

SHOWS = {"decoded": "tokenizer.decode(ids)"}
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


def switches(call: Call) -> str:
    return "allowed_special='all'" if call.parse_special else "disallowed_special=()"


def script_for_encoding(call: Call, name: str | None, file_names: Sequence[str]) -> Code:
    """`name` is that of a built-in encoding, or None for a file."""
    spec, result, encode = call.spec, call.result, f"ids = tokenizer.encode(text, {switches(call)})"
    if name and not spec.loader_options:
        return Code(["import tiktoken", f"tokenizer = tiktoken.get_encoding({name!a})", encode], SHOWS)

    # A link from an earlier release has no file type, so there the file's name decides.
    kind = result.file_type or (call.file_name or "").removesuffix(".json")
    named = [f"named = tiktoken.get_encoding({name!a})", "ranks, pattern = named._mergeable_ranks, named._pat_str"]
    lines = ["import tiktoken", *(named if name else _READERS.get(kind, _READERS["ranks"]))]
    preset = PRESETS.get(str(spec.option("preset") or ("gpt2" if kind == "vocab" else "")).lower())
    if pattern := spec.option("pattern") or (preset and preset.pattern):
        lines.append(f"pattern = {str(pattern)!a}")

    # A side that was recorded in a link lists no special tokens, but its tokens include those that it used.
    special = {entry.piece: token_id for token_id, entry in result.tokens.entries.items() if entry.kind == "special"}
    special |= {token.piece: token.id for token in result.special_tokens}
    special = {piece: token_id for piece, token_id in special.items() if piece in call.text}
    lines += [
        f"special = {special!a}  # those that the text holds",
        "tokenizer = tiktoken.Encoding('', pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)",
        encode,
    ]
    return Code(lines, SHOWS) if name else call.code_on_file(file_names, lines, SHOWS)
