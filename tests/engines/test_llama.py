import json
import sys
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

import inspector
from inspector.engines.entry import Plan
from inspector.engines.hf_roles import _FILL_IN_STOPS, _LLAMA_CPP_STOPS, llama_cpp_stops
from inspector.engines.registry import load
from inspector.engines.resolving import SAMPLES
from inspector.sources import hub
from inspector.sources.hub_source import HubSource
from tests.helpers.gguf_files import write_model, write_wordpiece
from tests.helpers.support import PAIR, answering, run, side

TEXT = "Steps:\n\n1. Mix 250 é🦊<|endoftext|>"


def test_without_the_extra_the_lane_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    with pytest.raises(inspector.InspectorError, match=r'pip install "\.\[gguf\]"'):
        load(Plan("llama.cpp", "model.gguf"))


@pytest.mark.usefixtures("llama_cpp")
class TestWithTheExtra:
    def test_agrees_with_its_source(self, gguf_model):
        report = inspector.compare([PAIR[1], gguf_model], TEXT)
        assert report.agree
        assert [each.bytes for each in report.sides[0].tokens] == [each.bytes for each in report.sides[1].tokens]
        assert report.sides[1].notes[:2] == ["BPE, pre-tokenizer gpt-2.", "Token types: 421 normal, 1 control."]

    def test_an_added_marker_is_told_from_a_typed_one(self, gguf_model):
        assert [each.kind for each in side(gguf_model, "<|endoftext|>", add_special=True).tokens] == [
            "inserted",
            "special",
        ]

    def test_pre_tries_another_pre_tokenizer(self, gguf_model):
        assert inspector.compare([PAIR[0], f"{gguf_model},pre=smollm"], TEXT).agree
        assert "unknown pre-tokenizer" in side(f"{gguf_model},pre=nonsense", "x").error

    def test_warnings_and_long_tokens(self, gpt2, tmp_path):
        path = write_model(tmp_path / "gpt2.gguf", json.loads((gpt2 / "tokenizer.json").read_text()), pre=None)
        result = side(path, "-" * 64)
        assert any("missing pre-tokenizer type" in note for note in result.notes)
        assert [each.bytes for each in result.tokens] == ["2d" * 64]

    def test_an_id_out_of_range_does_not_abort(self, gguf_model):
        tokens = inspector.compare([gguf_model, "ids:1 99999 -1"], "!").sides[1].tokens
        assert [each.fault for each in tokens] == [None, "not-in-vocabulary", "not-in-vocabulary"]

    def test_bert_and_its_gguf_are_related(self, gpt2, tmp_path):
        bert, _ = hub.fetch(HubSource("google-bert/bert-base-uncased", "", None))
        path = write_wordpiece(tmp_path / "bert.gguf", (bert / "vocab.txt").read_text().split("\n")[:-1])
        report = inspector.compare([f"tokenizers:{bert}", path], "Café 🦊 in 서울 today")
        assert [(each.span, each.related) for each in report.divergences] == [([14, 17], True), ([17, 20], True)]

    def test_a_character_newer_than_one_librarys_tables_is_named(self, gpt2, tmp_path):
        path = write_model(tmp_path / "gpt2.gguf", json.loads((gpt2 / "tokenizer.json").read_text()))
        text = "\u1c89's and 12345"  # a letter since Unicode 16

        def kinds(*sides):
            found = inspector.compare([f"tokenizers:{gpt2}", *sides], text).findings
            return {each.kind: each.message for each in found if each.code == "pre-tokenization"}

        assert "U+1C89" in kinds(path)["unicode-version"]
        assert kinds(f"{path},pre=smollm").keys() == {"unicode-version", ""}  # the digits are another fault

    def test_a_cut_file(self, gguf_model, tmp_path):
        (tmp_path / "cut.gguf").write_bytes(gguf_model.read_bytes()[:2000])
        assert "llama.cpp can't load it" in side(tmp_path / "cut.gguf", "x").error

    def test_only_the_metadata_of_a_hub_file_is_fetched(self, files, tmp_path):
        shard = write_model(tmp_path / "shard.gguf", json.loads((files / "tokenizer.json").read_text()), shards=3)
        data, served = shard.read_bytes() + bytes(50 << 20), []

        def answer(request, _):
            if request.path.startswith("/api/models/some/model"):
                listing = {"id": "some/model", "sha": "a" * 40, "siblings": [{"rfilename": "m-00001-of-00003.gguf"}]}
                return 200, {}, json.dumps(listing).encode()
            if "/resolve/" not in request.path:
                return 404, {}, b""
            start, end = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
            served.append(end + 1 - start)
            return 206, {}, data[start : end + 1]

        with answering(answer) as address:
            for spec in ("some/model/m-00001-of-00003.gguf",) * 2:
                status, _, errors = run("compare", "-t", PAIR[1], "-t", spec, TEXT, HF_ENDPOINT=address)
                assert status == 0, errors
        assert served == [4 << 20]


NAMES = [*_LLAMA_CPP_STOPS, *chain(*_FILL_IN_STOPS), "<|plamo:eos|>", "<|user|>", "<|observation|>", "<|end_of_turn|>"]


def stops_of(folder, names):
    """What the real library stops on, and our forecast of that, for a vocabulary with these special tokens."""
    tokenizer = Tokenizer.from_file(str(SAMPLES / "port.json"))
    tokenizer.add_special_tokens(list(names))
    saved = json.loads(tokenizer.to_str())
    saved["model"]["vocab"] = vocabulary = tokenizer.get_vocab()
    engine = load(Plan("llama.cpp", str(write_model(folder / "model.gguf", saved))))
    real = {token.piece for token in engine.setup().roles.stops["llama.cpp"]}
    return real, set(llama_cpp_stops(vocabulary.__contains__, "<|endoftext|>"))


@pytest.mark.usefixtures("llama_cpp")
def test_the_forecast_of_stop_tokens_is_the_librarys_for_each_name(tmp_path):
    for name in NAMES:
        real, forecast = stops_of(tmp_path, [name])
        assert real == forecast, name


@pytest.mark.usefixtures("llama_cpp")
@settings(max_examples=40)
@given(
    st.sets(
        st.sampled_from(
            ["<|end|>", "<|call|>", "<|calls|>", "<|return|>", "<|flush|>", "</s>", "<|tool_response>", "<|plamo:eos|>"]
        )
    )
)
def test_the_forecast_of_stop_tokens_is_the_librarys_for_names_together(tmp_path_factory, names):
    real, forecast = stops_of(tmp_path_factory.mktemp("stops"), sorted(names))
    assert real == forecast


@pytest.mark.slow
def test_the_librarys_own_clean_up_fails_only_the_users_text(gguf_model):
    assert [found.code for found in inspector.compare([PAIR[1], gguf_model], "a !").findings][:1] == ["decoding"]
    report = inspector.audit([PAIR[1], gguf_model], ignore=["markers", "pre-tokenization:unicode-version"])
    assert report.passed, report
    assert {found.code for found in report.findings if found.limit} >= {"decoding", "round-trip"}
