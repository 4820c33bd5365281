import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector import InspectorError
from inspector.engines.registry import read_spec
from inspector.model.pasted_ids import parse_ids
from inspector.model.spec import Spec, parse_spec
from inspector.sources.hub_source import HubSource, parse_hub_source


@pytest.mark.parametrize(
    ("written", "spec"),
    [
        (" gpt-4o ", Spec(None, "gpt-4o")),
        ("Transformers==4.57.6:a/b@main", Spec("transformers", "a/b@main", "4.57.6")),
        ("a/b, legacy=False,model_max_length=8", Spec(None, "a/b", None, (("legacy", False), ("model_max_length", 8)))),
        (r'tiktoken:x,pattern="\d{1,3}|"""', Spec("tiktoken", "x", None, (("pattern", r'\d{1,3}|"'),))),
        ("x,special=<a>:1,special=<b>:2", Spec(None, "x", None, (("special", "<a>:1"), ("special", "<b>:2")))),
        ("server:http://localhost:8080", Spec("server", "http://localhost:8080")),
        ("port.py:tokenizer", Spec("python", "port.py:tokenizer")),
        ("[1, 2]", Spec("ids", "1 2")),
        ("ids:[]", Spec("ids", "[]")),
    ],
)
def test_parses(written, spec):
    assert parse_spec(written) == spec


@given(st.booleans() | st.integers(-(10**17), 10**17) | st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_any_value_survives_being_written(value):
    spec = Spec("tiktoken", "a,b", "1.2", (("pattern", value), ("name", "x")))
    assert parse_spec(str(spec)) == spec


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("", "names no tokenizer"),
        ("tikoken:cl100k_base", "Did you mean tiktoken"),
        (r"x,pattern=\d{1,3}", "double quotes"),
        ("x,add_special=maybe", "add_special=true"),
        ("x,legacy=true,legacy=false", "twice"),
        ("python==3.12:a.py:b", "no releases"),
        ("ids:1 2,name=x", "no options"),
        *(
            (f"tokenizers=={version}:x", "not a release number")
            for version in ("--pre", "1 evil", "1;x", "../1", "1\n")
        ),
    ],
)
def test_refuses(written, message):
    with pytest.raises(InspectorError, match=message):
        read_spec(written)


@pytest.mark.parametrize(
    "pasted",
    [
        "[15496, 995]",
        "15496 995",
        "15496,\r\n995,\r\n",
        "(15496, 995)",
        "[15496\n   995]",
        "array([15496,   995], shape=(2,), dtype=int32)",
        "tensor([[15496,   995]], device='cuda:0')",
        "[np.int64(15496), np.int64(995)]",
        "{'attention_mask': tensor([[1, 1]]), 'input_ids': tensor([[15496, 995]])}",
        "INFO 12:00:01 [4711] prompt_token_ids: [15496, 995], lora_request: None",
        "INFO:root:ids=[15496, 995]",
        "input_ids: tensor([15496,   995], device='cuda:0', dtype=torch.int32)",
        "[tensor(15496, device='cuda:0'), tensor(995, device='cuda:0')]",
        "torch.tensor([15496, 995], device='mps:0')",
        "2026-01-02 12:00:01,417 DEBUG tokens: 15496 995",
        "slot 0 ids=(15496, 995) done",
        "got 1, name=x: SamplingParams(n=1, stop_token_ids=[2, 7], bad_words=[]), prompt_token_ids: [15496, 995].",
        "{'input_ids': [15496, 995], 'token_type_ids': [0, 0]}",
    ],
)
def test_reads_ids_as_logs_print_them(pasted):
    assert parse_ids(pasted) == [15496, 995]
    assert read_spec(pasted) == Spec("ids", "15496 995")


@pytest.mark.parametrize("pasted", ["15496", "(15496,)", "tensor(15496, device='cuda:0')", "ids=[15496]"])
def test_a_lone_id_needs_no_prefix(pasted):
    assert read_spec(pasted) == Spec("ids", "15496")


@pytest.mark.parametrize(
    "written", ["command: port --stop-ids=[1, 2]", "./run [1 2]/x.json", 'gpt2,pattern="[1, 2]"', "01-ai/Yi-6B"]
)
def test_a_spec_with_numbers_in_it_is_no_paste(written):
    assert read_spec(written).engine != "ids"


def test_an_upload_of_several_files_says_how_many():
    assert parse_spec("transformers:upload:0123456789/tokenizer.model+1").label == "tokenizer.model (2 files)"


@pytest.mark.parametrize(
    ("pasted", "message"),
    [
        ("tensor([1, 2, ..., 9])", "shortened"),
        ("[[1, 2], [3, 4]]", "one row"),
        ("input_ids=[[1, 2],\n [3, 4]]", "one row"),
        ("[1.5]", "not a token id"),
        ("[1, 2", "not a token id"),
        ("9" * 30, "not a token id"),
        ("", "no ids"),
        ("done, prompt_tokens: 12", "not a token id"),
        ("tokens: 1, 2, ..., 9", "shortened"),
    ],
)
def test_refuses_ambiguous_ids(pasted, message):
    with pytest.raises(InspectorError, match=message):
        parse_ids(pasted)


@pytest.mark.parametrize(
    ("written", "source"),
    [
        ("a/b/c/d.model@refs/pr/1", HubSource("a/b", "c/d.model", "refs/pr/1")),
        ("https://huggingface.co/a/b/tree/main", HubSource("a/b", "", None)),
        ("hf.co/a/b/resolve/v2/tokenizer.json?download=true", HubSource("a/b", "tokenizer.json", "v2")),
        ("a/b/../../etc", None),
        ("https://huggingface.co/a/b/blob/main/%2E%2E/x", None),
        ("a/b@../x", None),
    ],
)
def test_hub_sources(written, source):
    assert parse_hub_source(written) == source
