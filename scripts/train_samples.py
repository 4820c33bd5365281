"""Train the pair that the app opens on with no network: `python scripts/train_samples.py`.

The port keeps the original's vocabulary but loses its step that splits digits, as real ports have.
"""

from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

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


def main() -> None:
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(individual_digits=True), byte_level])
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=["<|endoftext|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([RECIPES], trainer)
    tokenizer.save(str(SAMPLES / "original.json"), pretty=False)
    tokenizer.pre_tokenizer = byte_level
    tokenizer.save(str(SAMPLES / "port.json"), pretty=False)


if __name__ == "__main__":
    main()
