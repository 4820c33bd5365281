"""A small trained tokenizer of each family, as its saved JSON."""

import json
from functools import cache

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from scripts.train_samples import RECIPES
from tests.helpers.changes import canonical

LINES = [*RECIPES.splitlines(keepends=True), *["In 1932, it's 250 or 2048: Mix 40.\n"] * 3]


def _trained(model, trainer, *, normalizer=None, pre_tokenizer, decoder):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizer, decoder
    if normalizer:
        tokenizer.normalizer = normalizer
    tokenizer.train_from_iterator(LINES, trainer)
    return tokenizer


@cache
def family(name):
    options = {"vocab_size": 500, "show_progress": False, "special_tokens": ["<unk>", "<s>", "</s>"]}
    if name == "byte-level":
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
        byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False)
        return canonical(_trained(models.BPE(), trainer, pre_tokenizer=byte_level, decoder=decoders.ByteLevel()))
    if name == "lookup":  # as Llama 3, which has tokens that no merge makes
        saved = json.loads(json.dumps(family("byte-level")))
        saved["model"] |= {"ignore_merges": True, "merges": saved["model"]["merges"][:-30]}
        return saved
    if name == "wordpiece":
        tokenizer = _trained(
            models.WordPiece(unk_token="<unk>"),
            trainers.WordPieceTrainer(**options),
            normalizer=normalizers.BertNormalizer(),
            pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
            decoder=decoders.WordPiece(cleanup=False),
        )
        tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 1))
        return canonical(tokenizer)
    spaces = {"pre_tokenizer": pre_tokenizers.Metaspace(), "decoder": decoders.Metaspace()}
    if name == "unigram":
        return canonical(_trained(models.Unigram(), trainers.UnigramTrainer(unk_token="<unk>", **options), **spaces))
    saved = canonical(_trained(models.BPE(unk_token="<unk>"), trainers.BpeTrainer(**options), **spaces))
    vocab = saved["model"]["vocab"]
    vocab |= {f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)}
    saved["model"]["byte_fallback"], saved["pre_tokenizer"]["split"] = True, False
    saved["decoder"] = {"type": "Sequence", "decoders": [saved["decoder"], {"type": "ByteFallback"}, {"type": "Fuse"}]}
    return saved


FAMILIES = ["byte-level", "byte-fallback", "unigram", "wordpiece"]
