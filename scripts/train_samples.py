"""Train the small tokenizers that need no network: `python scripts/train_samples.py`.

Each comes with a port that has a fault which real ports have had. The app opens on the first pair when it is offline,
and the Examples page uses them all.
"""

import json
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

SAMPLES = Path(__file__).parents[1] / "inspector" / "engines" / "samples"

RECIPES = """\
Steps:

1. Mix 250 g of flour with water and salt.
2. Let the dough rest, then knead the dough again.
3. Bake the bread for 40 minutes, until the crust is brown.

Notes:

    The flour and the water should be warm.  Mix the flour  slowly.
    Hello world! This is a short text for a small tokenizer, and the text turns into tokens.
    A token is a piece of a word. Two tokenizers should agree on the same text, and often they do not.
    if ready:
        return the bread

"""


# As in cl100k: digits go in threes, and punctuation takes the line breaks after it.
NEWER_PATTERN = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
GPT2_SPLIT = pre_tokenizers.ByteLevel(add_prefix_space=False)
NEW_NAMES = {"<s>": "<|begin|>", "</s>": "<|end|>"}


def train(steps: list[pre_tokenizers.PreTokenizer], special_tokens: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=special_tokens,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([RECIPES], trainer)
    return tokenizer


def save(name: str, saved: str) -> None:
    (SAMPLES / f"{name}.json").write_bytes(saved.encode())


def with_gpt2_split(name: str, port: str, steps: list[pre_tokenizers.PreTokenizer]) -> None:
    """A tokenizer, and a port that keeps its vocabulary but splits text as GPT-2 does."""
    tokenizer = train(steps, ["<|endoftext|>"])
    save(name, tokenizer.to_str())
    tokenizer.pre_tokenizer = GPT2_SPLIT
    save(port, tokenizer.to_str())


def with_renamed_markers(name: str, port: str) -> None:
    """A tokenizer whose markers were renamed throughout, and a port that renames them in `added_tokens` alone."""
    saved = json.loads(train([GPT2_SPLIT], list(NEW_NAMES)).to_str())
    for token in saved["added_tokens"]:
        token["content"] = NEW_NAMES[token["content"]]
    save(port, json.dumps(saved, ensure_ascii=False))
    saved["model"]["vocab"] = {NEW_NAMES.get(piece, piece): each for piece, each in saved["model"]["vocab"].items()}
    save(name, json.dumps(saved, ensure_ascii=False))


def main() -> None:
    with_gpt2_split("original", "port", [pre_tokenizers.Digits(individual_digits=True), GPT2_SPLIT])
    bytes_alone = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    split = pre_tokenizers.Split(Regex(NEWER_PATTERN), "isolated")
    with_gpt2_split("newer-split", "newer-split-port", [split, bytes_alone])
    with_renamed_markers("renamed", "renamed-port")


if __name__ == "__main__":
    main()
