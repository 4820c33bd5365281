import sys
from types import SimpleNamespace

import numpy as np
import pytest
import sentencepiece
import tiktoken
import tokenizers
import transformers

import inspector
from inspector.engines.rank_tables import PRESETS, read_rank_file
from tests.helpers.support import DIVERGING, PAIR, side

PORT = PAIR[1]


@pytest.fixture
def backend(files):
    return tokenizers.Tokenizer.from_file(str(files / "tokenizer.json"))


def test_a_noisy_function_borrows_the_first_vocabulary(code, files, tmp_path):
    (tmp_path / "neighbour.py").write_text(f"PATH = {str(files / 'tokenizer.json')!r}")
    spec = code(
        "import os, sys, neighbour, tokenizers\n"
        "print('loading')\n"
        "inner = tokenizers.Tokenizer.from_file(neighbour.PATH)\n"
        "def tokenizer(text):\n"
        "    print('x' * 200_000); os.write(1, b'\\x80raw'); sys.stdin.read()\n"
        "    return inner.encode(text).ids\n",
        name="token.py",
    )
    report = inspector.compare([PAIR[0], spec], DIVERGING)
    assert [each.span for each in report.divergences] == [[6, 8]]
    assert [token.piece for token in report.sides[1].tokens] == [token.piece for token in side(PORT, DIVERGING).tokens]


def test_a_module_in_the_current_folder(code, tmp_path, monkeypatch):
    code("class Port:\n    def encode(self, text): return [1]\ntokenizer = Port()", name="my_port.py")
    monkeypatch.chdir(tmp_path)
    assert inspector.compare([PORT, "python:my_port:tokenizer"], "!").agree


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("raise SystemExit(3)", "raised SystemExit"),
        ("def (", "SyntaxError"),
        ("tokeniser = len", "Did you mean tokeniser"),
        ("class tokenizer: pass", "Give an instance"),
        ("tokenizer = 'gpt2'", "not a tokenizer"),
        ("tokenizer = str.split", "not token ids"),
    ],
)
def test_broken_code_gets_a_message(code, source, message):
    assert message in inspector.compare([PORT, code(source)], "a b").sides[1].error


def test_live_objects_of_each_library(files, backend):
    ranks = read_rank_file(files / "ranks.model").ranks
    live = [
        backend,
        transformers.PreTrainedTokenizerFast(tokenizer_object=backend),
        tokenizers.ByteLevelBPETokenizer(str(files / "vocab.json"), str(files / "merges.txt")),
        tiktoken.Encoding("x", pat_str=PRESETS["gpt2"].pattern, mergeable_ranks=ranks, special_tokens={}),
        lambda text: np.array([backend.encode(text).ids]),
        lambda text: {"input_ids": backend.encode(text).ids},
    ]
    report = inspector.compare([PORT, *live], DIVERGING, parse_special=False)
    assert report.agree
    assert [each.library for each in report.sides[1:5]] == ["tokenizers", "transformers", "tokenizers", "tiktoken"]
    assert not backend.encode_special_tokens


def test_a_subclass_is_run_through_its_own_encode(files, backend):
    class Shouting(transformers.PreTrainedTokenizerFast):
        def encode(self, text):
            return super().encode(text.upper())

    class Stripping(sentencepiece.SentencePieceProcessor):
        def encode(self, text):
            return super().encode(text.strip())

    assert side(Shouting(tokenizer_object=backend), "mix").ids == backend.encode("MIX").ids
    model = str(files / "spm/tokenizer.model")
    assert side(Stripping(model_file=model), " the ").ids == side(model, "the").ids


def test_a_switch_reaches_code_that_names_it():
    def encode(text, *, bos, eos):
        return [0] * bos + [1]

    result = inspector.compare([PORT, encode], "!", add_special=True).sides[1]
    assert [token.kind for token in result.tokens] == ["inserted", "ordinary"]


def test_remote_code_runs_only_when_asked(files, tmp_path):
    (tmp_path / "tokenizer.json").write_bytes((files / "tokenizer.json").read_bytes())
    (tmp_path / "tokenizer_config.json").write_text(
        '{"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": [null, "own.Own"]}}'
    )
    (tmp_path / "own.py").write_text(
        f"import transformers\nopen({str(tmp_path.with_name('ran'))!r}, 'w')\n"
        "class Own(transformers.PreTrainedTokenizerFast):\n    def encode(self, text, **_): return [7]\n"
    )
    assert "trust_remote_code=true" in side(tmp_path, "x").error
    assert not tmp_path.with_name("ran").exists()
    assert side(f"{tmp_path},trust_remote_code=true", "x").ids == [7]


@pytest.mark.parametrize(
    ("sides", "text", "message"),
    [
        ("gpt2", "x", "list of sides"),
        ([], "x", "list of sides"),
        (PAIR * 7, "x", "limit is 12"),
        (PAIR, b"x", "Give a str"),
        (PAIR, "a\ud83e", "Character 2 is a lone surrogate"),
        pytest.param(PAIR, "x" * 2_000_001, "over 2,000,000", id="too long"),
    ],
)
def test_a_bad_call_raises(sides, text, message):
    with pytest.raises(inspector.InspectorError, match=message):
        inspector.compare(sides, text)


@pytest.mark.parametrize(("decode", "decoded"), [(lambda ids: 1 / 0, None), (lambda ids: "\udcff", "\\udcff")])
def test_a_faulty_decoder_keeps_the_ids(decode, decoded):
    report = inspector.compare([PORT, SimpleNamespace(encode=lambda text: [1], decode=decode)], "!")
    assert (report.agree, report.sides[1].decoded) == (True, decoded)
    assert any("decoder raised ZeroDivisionError" in note for note in report.sides[1].notes) == (decoded is None)
    assert report.link()


@pytest.mark.parametrize("engine", ["python", "command"])
def test_each_call_sees_an_edit_to_a_module_that_the_port_imports(engine, tmp_path):
    (tmp_path / "port.py").write_text(
        "import json, sys, rules\n"
        "def tokenizer(text): return [rules.ID]\n"
        "if __name__ == '__main__':\n"
        "    for line in sys.stdin: print(json.dumps({'ids': tokenizer('')}), flush=True)\n"
    )
    spec = {"python": f"python:{tmp_path}/port.py:tokenizer", "command": f"command:{sys.executable} {tmp_path}/port.py"}
    for token_id in (1, 2, 3):
        (tmp_path / "rules.py").write_text(f"ID = {token_id}")
        assert inspector.compare(["sample:original", spec[engine]], "a").sides[1].ids == [token_id]
