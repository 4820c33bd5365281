"""A small trained tokenizer of each family, as its saved JSON."""

import json
from functools import cache
from math import log, sqrt

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from scripts.train_samples import RECIPES
from tests.helpers.changes import canonical

LINES = [*RECIPES.splitlines(keepends=True), *["In 1932, it's 250 or 2048: Mix 40.\n"] * 3]


_BERT = {
    "normalizer": normalizers.BertNormalizer(),
    "pre_tokenizer": pre_tokenizers.BertPreTokenizer(),
    "decoder": decoders.WordPiece(cleanup=False),
}


def _with_steps(model, *, normalizer=None, pre_tokenizer, decoder):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizer, decoder
    if normalizer:
        tokenizer.normalizer = normalizer
    return tokenizer


def _trained(model, trainer, **steps):
    tokenizer = _with_steps(model, **steps)
    tokenizer.train_from_iterator(LINES, trainer)
    return tokenizer


# The library's trainers for WordPiece and Unigram give another vocabulary on each run. That for BPE does not.


def _word_pieces(options):
    """BPE's pieces, each in the forms in which the words of the lines hold it."""
    bpe = _trained(models.BPE(), trainers.BpeTrainer(**options), **_BERT)
    words = {
        word for line in LINES for word, _ in bpe.pre_tokenizer.pre_tokenize_str(bpe.normalizer.normalize_str(line))
    }
    pieces = sorted(bpe.get_vocab(), key=bpe.token_to_id)
    first = [each for each in pieces[3:] if len(each) == 1 or any(word.startswith(each) for word in words)]
    later = [f"##{each}" for each in pieces[3:] if any(each in word[1:] for word in words)]
    return {piece: token_id for token_id, piece in enumerate([*pieces[:3], *first, *later])}


def _scored_pieces(options, spaces):
    """BPE's pieces, scored by how often the lines hold them. The id breaks ties."""
    bpe = _trained(models.BPE(), trainers.BpeTrainer(**options), **spaces)
    text = "".join(f" {line}" for line in LINES).replace(" ", "▁")
    pieces = sorted(bpe.get_vocab(), key=bpe.token_to_id)
    scores = [log((text.count(each) + 1) / len(text)) - sqrt(at) / 100 for at, each in enumerate(pieces)]
    return [
        (piece, round(score, 6) if at > 2 else 0.0)
        for at, (piece, score) in enumerate(zip(pieces, scores, strict=True))
    ]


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
        tokenizer = _with_steps(models.WordPiece(_word_pieces(options), unk_token="<unk>"), **_BERT)
        tokenizer.add_special_tokens(options["special_tokens"])
        tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 1))
        return canonical(tokenizer)
    spaces = {"pre_tokenizer": pre_tokenizers.Metaspace(), "decoder": decoders.Metaspace()}
    if name == "unigram":
        tokenizer = _with_steps(models.Unigram(_scored_pieces(options, spaces), 0), **spaces)
        tokenizer.add_special_tokens(options["special_tokens"])
        return canonical(tokenizer)
    saved = canonical(_trained(models.BPE(unk_token="<unk>"), trainers.BpeTrainer(**options), **spaces))
    vocab = saved["model"]["vocab"]
    vocab |= {f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)}
    saved["model"]["byte_fallback"], saved["pre_tokenizer"]["split"] = True, False
    saved["decoder"] = {"type": "Sequence", "decoders": [saved["decoder"], {"type": "ByteFallback"}, {"type": "Fuse"}]}
    return saved


FAMILIES = ["byte-level", "byte-fallback", "unigram", "wordpiece"]
