"""Single changes of a known kind to a tokenizer.json. The tests of causes and the audit's benchmark share them.

Each edits the saved tokenizer in place, and returns the pieces that it touched, or None if it doesn't apply.
"""

import json

import tokenizers

CHANGES = {}
_GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_PATTERN_EDITS = [
    (r"\p{N}+", r"\p{N}{1,3}"),
    (r"\p{N}{1,3}", r"\p{N}+"),
    (r"\s+(?!\S)|", ""),
    (r"\p{L}", "[a-zA-Z]"),
    ("'s|'t|", ""),
    ("(?i:", "(?:"),
    (r"]+[\r\n]*", "]+"),
]


def change(code):
    def register(function):
        CHANGES[function.__name__] = code, function
        return function

    return register


def changed(saved, name, chance):
    """A changed copy, the cause that it should get, and the pieces touched. None if the change doesn't apply."""
    copy, (code, edit) = json.loads(json.dumps(saved)), CHANGES[name]
    touched = edit(copy, chance)
    return None if touched is None else (copy, code, touched)


def build(saved):
    return tokenizers.Tokenizer.from_str(json.dumps(saved))


def canonical(tokenizer):
    return json.loads(tokenizer.to_str())


def _pieces(saved):
    vocab, added = saved["model"]["vocab"], {token["content"] for token in saved["added_tokens"]}
    pieces = [piece for piece, _ in vocab] if isinstance(vocab, list) else list(vocab)
    return [piece for piece in pieces if piece not in added and not piece.startswith(("<0x", "[unused"))]


def _then(saved, stage, step, *, first=False):
    key = {"normalizer": "normalizers", "pre_tokenizer": "pretokenizers", "decoder": "decoders"}[stage]
    steps = [each for each in ([step, saved[stage]] if first else [saved[stage], step]) if each]
    saved[stage] = {"type": "Sequence", key: steps}
    return []


def _find(stage, kind):
    if isinstance(stage, dict) and stage.get("type") == kind:
        return stage
    children = stage.values() if isinstance(stage, dict) else stage if isinstance(stage, list) else ()
    return next(filter(None, (_find(child, kind) for child in children)), None)


def _special(saved, chance):
    unknown = saved["model"].get("unk_token")
    return chance.choice([each for each in saved["added_tokens"] if each["content"] not in (unknown, "<unk>")])


@change("segmentation")
def merge_missing(saved, chance):
    if merges := saved["model"].get("merges"):
        return ["".join(merges.pop(chance.randrange(len(merges))))]
    return None


@change("segmentation")
def merge_moved(saved, chance):
    if merges := saved["model"].get("merges"):
        merges.append(merges.pop(chance.randrange(len(merges) // 4)))
        return ["".join(merges[-1])]
    return None


@change("segmentation")
def lookup_changed(saved, chance):
    if not saved["model"].get("ignore_merges"):
        return None
    saved["model"]["ignore_merges"] = False
    model = build(saved).model
    return [piece for piece in _pieces(saved) if len(model.tokenize(piece)) > 1] or None


@change("segmentation")
def score_changed(saved, chance):
    if saved["model"]["type"] != "Unigram":
        return None
    piece = chance.choice([each for each in _pieces(saved) if len(each) > 1])
    next(row for row in saved["model"]["vocab"] if row[0] == piece)[1] += chance.choice((-9.01, -3.01, 3.01))
    return [piece]


@change("segmentation")
def piece_missing(saved, chance):
    if saved["model"]["type"] != "WordPiece":
        return None
    vocab, piece = saved["model"]["vocab"], chance.choice([each for each in _pieces(saved) if len(each) > 3])
    vocab["[spare]"] = vocab.pop(piece)
    return [piece]


@change("id-mismatch")
def ids_swapped(saved, chance):
    vocab, (one, other) = saved["model"]["vocab"], chance.sample(_pieces(saved), 2)
    if isinstance(vocab, list):
        one_at, other_at = (next(at for at, row in enumerate(vocab) if row[0] == each) for each in (one, other))
        vocab[one_at], vocab[other_at] = vocab[other_at], vocab[one_at]
    else:
        vocab[one], vocab[other] = vocab[other], vocab[one]
    return [one, other]


@change("id-mismatch")
def ids_shifted(saved, chance):
    vocab = saved["model"]["vocab"]
    if isinstance(vocab, list):
        return None
    added = {token["content"] for token in saved["added_tokens"]}
    shift = len(vocab) + len(added) + chance.randint(1, 9)
    vocab |= {piece: each + shift for piece, each in vocab.items() if piece not in added}
    return []


@change("normalization")
def case_changed(saved, chance):
    if bert := _find(saved["normalizer"], "BertNormalizer"):
        bert["lowercase"], bert["strip_accents"] = not bert["lowercase"], bert["lowercase"]
        return []
    return _then(saved, "normalizer", {"type": "Lowercase"})


@change("normalization")
def form_changed(saved, chance):
    if _find(saved["normalizer"], "Precompiled"):
        return _then(saved, "normalizer", {"type": "NFD"})
    return _then(saved, "normalizer", {"type": chance.choice(("NFKC", "NFKD"))}, first=True)


@change("normalization")
def character_replaced(saved, chance):
    old, new = chance.choice((("’", "'"), ("—", "-"), ("ß", "ss"), ("§", "")))
    _then(saved, "normalizer", {"type": "Replace", "pattern": {"String": old}, "content": new}, first=True)
    return [old]


@change("normalization")
def phrase_replaced(saved, chance):
    old, new = chance.choice((("&amp;", "&"), ("``", '"'), ("...", "…"), ("\r\n", "\n"), ("colour", "color")))
    _then(saved, "normalizer", {"type": "Replace", "pattern": {"String": old}, "content": new}, first=True)
    return [old]


@change("normalization")
def spaces_changed(saved, chance):
    if saved["normalizer"] or _find(saved["pre_tokenizer"], "Metaspace"):  # these hide it, or make it a prefix space
        return None
    collapse = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}
    strip = {"type": "Strip", "strip_left": False, "strip_right": True}
    return _then(saved, "normalizer", chance.choice((collapse, strip)))


@change("prefix-space")
def prefix_changed(saved, chance):
    if step := _find(saved["pre_tokenizer"], "Metaspace"):
        if _find(saved["pre_tokenizer"], "WhitespaceSplit"):  # there it stands for every space
            return None
        step["prepend_scheme"] = "never"
    elif saved["pre_tokenizer"]["type"] == "ByteLevel":
        saved["pre_tokenizer"]["add_prefix_space"] = True
    else:
        return None
    return []


@change("pre-tokenization")
def split_added(saved, chance):
    pattern = chance.choice((r"\d", r"\d{1,2}", r"[.,:']", r"\p{Lu}"))
    step = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
    return _then(saved, "pre_tokenizer", step)


@change("pre-tokenization")
def pattern_changed(saved, chance):
    split = _find(saved["pre_tokenizer"], "Split")
    if not split and (byte_level := _find(saved["pre_tokenizer"], "ByteLevel")):
        split = {"type": "Split", "pattern": {"Regex": _GPT2_PATTERN}, "behavior": "Isolated", "invert": False}
        plain = byte_level.copy() | {"use_regex": False}
        byte_level.clear()
        byte_level |= {"type": "Sequence", "pretokenizers": [split, plain]}
    if not split:
        return None
    pattern = split["pattern"]["Regex"]
    old, new = chance.choice([edit for edit in _PATTERN_EDITS if edit[0] in pattern])
    split["pattern"]["Regex"] = pattern.replace(old, new)
    return []


@change("pre-tokenization")
def split_dropped(saved, chance):
    if step := _find(saved["pre_tokenizer"], "BertPreTokenizer"):
        step["type"] = chance.choice(("WhitespaceSplit", "Whitespace"))
    elif step := _find(saved["pre_tokenizer"], "Digits"):
        saved["pre_tokenizer"]["pretokenizers"].remove(step)
    return [] if step else None


def _add_token(saved, name, *, special):
    if any(token["content"] == name for token in saved["added_tokens"]) or name in _pieces(saved):
        return None
    token = {"id": build(saved).get_vocab_size(), "content": name, "special": special}
    saved["added_tokens"].append(token | dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False))
    return [name]


@change("special-parsing")
def token_added(saved, chance):
    return _add_token(saved, chance.choice(("<think>", "<tool_7>", "[NOTE]")), special=True)


@change("added-tokens")
def word_added(saved, chance):
    return _add_token(saved, chance.choice(("zorbl", "ourd", "rbou")), special=False)


@change("special-parsing")
def special_unlisted(saved, chance):
    token = _special(saved, chance)
    if saved["model"]["type"] == "Unigram":  # whose model would still find it
        return None
    saved["added_tokens"].remove(token)
    return [token["content"]]


@change("special-whitespace")
def special_strips(saved, chance):
    token = _special(saved, chance)
    token[chance.choice([flag for flag in ("lstrip", "rstrip") if not token[flag]])] = True
    return [token["content"]]


@change("markers")
def marker_added(saved, chance):
    token = _special(saved, chance)
    name, text = token["content"], {"Sequence": {"id": "A", "type_id": 0}}
    parts = [{"SpecialToken": {"id": name, "type_id": 0}}, text][:: chance.choice((1, -1))]
    marker = {"id": name, "ids": [token["id"]], "tokens": [name]}
    saved["post_processor"] = {
        "type": "TemplateProcessing",
        "single": parts,
        "pair": [text],
        "special_tokens": {name: marker},
    }
    return []


@change("truncation")
def truncation_saved(saved, chance):
    direction, length = chance.choice(("Left", "Right")), chance.choice((6, 9, 512))
    saved["truncation"] = {"direction": direction, "max_length": length, "strategy": "LongestFirst", "stride": 0}
    return []


@change("truncation")
def padding_saved(saved, chance):
    token = _special(saved, chance)
    saved["padding"] = {
        "strategy": {"Fixed": 64},
        "direction": chance.choice(("Left", "Right")),
        "pad_to_multiple_of": None,
        "pad_id": token["id"],
        "pad_type_id": 0,
        "pad_token": token["content"],
    }
    return []


@change("byte-fallback")
def fallback_off(saved, chance):
    if not saved["model"].get("byte_fallback"):
        return None
    saved["model"]["byte_fallback"] = False
    return []


@change("decoding")
def decoder_changed(saved, chance):
    return _then(saved, "decoder", {"type": "Replace", "pattern": {"String": "e"}, "content": "3"})
