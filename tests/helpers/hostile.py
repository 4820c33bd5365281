"""A pair of tokenizers with markup, escapes and formulas wherever a vocabulary can hold text."""

import json

from inspector.engines.resolving import SAMPLES

# Short, since findings clip what they quote. Each that a reader takes for markup leaves an element named "zz".
PAYLOADS = [
    "=zz(1)",
    '<img src=zz onerror="hacked=1">',
    "</script><b>zz</b>",
    "**zz** [zz](zz) ![zz](zz)",
    "\n````\n# zz\n",
    "\x1b[2J\x9bzz\x07\r",
    "\u202ezz\u2066\u2028",
    "@zz [red]zz :red[zz] $zz$",
]
EVERYTHING = " ".join(PAYLOADS)
STEERING = {*"\x1b\x9b\x07\r\u202e\u2066\u2028"}
TEXT = f"{EVERYTHING} q\n\n1 {' '.join(f'~{number}' for number in range(len(PAYLOADS)))}"


def named(spec):
    return '{},name="{}"'.format(spec, EVERYTHING.replace('"', '""'))


def hostile_pair(folder):
    """Specs whose special tokens, pieces, patterns and normalisers differ, in a folder with a hostile name."""
    folder = folder / "=zz <b>zz **zz** \x1b\u202e"
    folder.mkdir()
    for name, payloads in (("original", PAYLOADS), ("port", PAYLOADS[::-1])):
        saved = json.loads((SAMPLES / f"{name}.json").read_text())
        vocab, special = saved["model"]["vocab"], saved["added_tokens"][0]
        for payload in payloads:
            vocab[payload] = len(vocab)
            saved["added_tokens"].append(special | {"id": vocab[payload], "content": payload})
        vocab[f"{payloads[0]}!"] = len(vocab)
        rules = [
            {"type": "Replace", "pattern": {"String": f"~{number}"}, "content": payload}
            for number, payload in enumerate(payloads)
        ]
        saved["normalizer"] = {"type": "Sequence", "normalizers": rules}
        split = {"type": "Split", "pattern": {"String": payloads[1]}, "behavior": "Isolated", "invert": False}
        saved["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [split, saved["pre_tokenizer"]]}
        (folder / f"{name}.json").write_text(json.dumps(saved))
    return [named(folder / "original.json"), named(folder / "port.json")]


def hostile_corpus(folder):
    path = folder / "=zz **zz** <b>zz \x1b\u202e.jsonl"
    rows = [json.dumps({PAYLOADS[3]: text}) for text in (TEXT, *PAYLOADS, "~1", "~5")]
    path.write_text("\n".join([*rows, "=zz \x1b\u202e <b>zz</b>"]))
    return path
