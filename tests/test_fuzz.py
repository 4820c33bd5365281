"""Each parser of ours gives a result or a clear error, whatever it is fed."""

import base64
import io
import json
import zlib
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import inspector
from inspector.comparison.side import new_sides
from inspector.diagnose.stages import stages
from inspector.engines.entry import Plan
from inspector.engines.registry import load
from inspector.formats import Format
from inspector.formats.drawing import drawing_data
from inspector.formats.explaining import explanation_data
from inspector.formats.export import export
from inspector.formats.json_report import read_baseline, read_case
from inspector.formats.link import read_link, write_link
from inspector.formats.script import write_script
from inspector.model.chat import read_chat_text
from inspector.model.checks import Checklist
from inspector.model.pasted_ids import parse_ids
from inspector.model.report import Case
from inspector.model.spec import parse_spec, without_secrets
from inspector.sources.gguf_metadata import read_metadata, without_tensors
from inspector.sources.hub_source import parse_hub_source
from inspector.ui.chat_editor import Draft
from inspector.workflows.audit.baseline import check_baseline
from tests.helpers.chats import END, MASKED, PLAIN, chat_model, inspect
from tests.helpers.mutations import damaged, restructured
from tests.helpers.support import PAIR, replayed

SPECS = [
    'tiktoken==0.9.0:./a.model,pattern="a,""b",special=<x>:7,add_special=true',
    "https://huggingface.co/owner/repo/blob/v1/a%20b/tokenizer.json?download=true",
    "owner/repo/sub@main,class=Fast,name=x",
    "server:http://user:word@localhost:8080/?key=1,model=m",
    "port.py:tokenizer",
    "ids:[1, 2]",
]
PASTES = ["tensor([[15496,   995]], device='cuda:0')", "{'input_ids': [1, 2], 'mask': [1, 1]}", "[np.int64(5)]", "1 -2"]
SYNTAX = [*',"=:@/[]()\n\0 -', "==", "...", "\ud800", "²", "٣", "9" * 5_000, "true"]
REQUEST = {
    "messages": [
        {"from": "human", "value": f"é:\n\n1{END}"},
        {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "f", "arguments": {"q": "è"}}}]},
        {"role": "tool", "content": [{"type": "text", "text": " 7 "}]},
        {"role": "assistant", "content": "the flour", "tool_calls": [{"function": {"arguments": '{"q": 1}'}}]},
    ],
    "tools": [{"name": "f"}],
    "add_generation_prompt": True,
    "chat_template_kwargs": {"end": END},
    "chat_template": "{% for each in messages %}{{ each.role }}: {% generation %}{{ each.content | trim }}"
    "{{ each.tool_calls or '' }}{% endgeneration %}{{ end }}{% endfor %}{{ 'assistant: ' * add_generation_prompt }}",
}
LENGTHS = [number.to_bytes(8, "little") for number in (0, 1, 8, 9, 2**31, 2**40, 2**64 - 1)]


_outcomes = Counter()


@contextmanager
def works_or_says_why():
    try:
        yield
        _outcomes["worked"] += 1
    except inspector.InspectorError as error:
        _outcomes["refused"] += 1
        assert str(error).endswith((".", "?")) and len(str(error).encode()) < 1_000


@pytest.fixture(autouse=True)
def some_inputs_work_and_some_are_refused():
    """Otherwise a parser that refused everything would pass, and so would a strategy that damaged nothing."""
    _outcomes.clear()
    yield
    assert min(_outcomes["worked"], _outcomes["refused"]) >= _outcomes.total() / 25, _outcomes


def packed(data):
    return base64.urlsafe_b64encode(zlib.compress(data)).decode()


def one_byte_changed(sample):
    places = st.tuples(st.integers(0, len(sample) - 1), st.binary(min_size=1, max_size=1))
    return places.map(lambda change: sample[: change[0]] + change[1] + sample[change[0] + 1 :])


def mutated(sample):
    """Mostly in its structure, since damaged bytes seldom get past the JSON parser."""
    return st.sampled_from([*[restructured(sample)] * 4, damaged(json.dumps(sample).encode())]).flatmap(lambda way: way)


@pytest.fixture(scope="module")
def sent(files):
    """A report whose reader can run one side, and must draw two from the recording."""
    sides = [PAIR[0], files / "tokenizer.json", f"sentencepiece:{files}/spm,add_bos=true"]
    return inspector.compare(sides, "é:\n\n1<|endoftext|>", add_special=True)


@pytest.fixture(scope="module")
def sent_chat(tmp_path_factory):
    """The reader must draw two sides with texts of their own from the recording, and can run a third."""
    folder = tmp_path_factory.mktemp("chats")
    sides = [chat_model(folder / "a", MASKED), chat_model(folder / "b", f"é{PLAIN}", "original"), PAIR[0]]
    messages = [{"role": "user", "content": f"é:\n\n1{END}"}, {"role": "assistant", "content": "the"}]
    return inspect(sides, messages, tools=REQUEST["tools"], variables={"x": 1})


def use_in_every_way(case):
    sides, report = replayed(case, shared=True)
    if case.chat:
        assert read_chat_text(Draft.of(case.chat).messages).messages == case.chat.messages
    else:
        for divergence in report.divergences[:2]:
            stages(sides, report, *divergence.span)
    json.dumps([drawing_data(report), explanation_data(report)], allow_nan=False)
    for form in get_args(Format):
        export(report, form).encode()
    for finding in [None, *report.findings]:
        compile(write_script(report, finding), "repro.py", "exec")
    try:
        again = [read_link(write_link(report, case.view)), read_case(io.BytesIO(export(report, "json").encode()))]
    except inspector.InspectorError as error:
        pytest.fail(f"What we wrote does not open: {error}")
    assert all((each.text, each.chat) == (report.text if case.chat else case.text, case.chat) for each in again)


def contents_of(link):
    return json.loads(zlib.decompress(base64.urlsafe_b64decode(link.partition("#v1.")[2] + "==")))


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    """A damaged spec may read as a Hub id."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


@settings(max_examples=500)
@given(st.sampled_from(SPECS).flatmap(lambda spec: damaged(spec, SYNTAX)))
def test_a_spec(written):
    without_secrets(written)
    with works_or_says_why():
        spec = parse_spec(written)
        parse_hub_source(spec.source)
        named = replace(spec, engine=spec.engine or "transformers")
        assert parse_spec(str(named)) == named


@settings(max_examples=300)
@given(st.sampled_from(PASTES).flatmap(lambda paste: damaged(paste, SYNTAX)))
def test_pasted_ids(pasted):
    with works_or_says_why():
        ids = parse_ids(pasted)
        assert parse_ids(str(ids)) == ids and all(abs(each) < 2**63 for each in ids)


@given(st.data())
def test_a_links_address(sent, data):
    by_hand = f"http://x/?t={PAIR[0]}&t=ids:1+2&text=%C3%A9&add_special=true&split_at=1"
    link = data.draw(damaged(by_hand, SYNTAX) | damaged(sent.link(), SYNTAX))
    with works_or_says_why():
        if case := read_link(link):
            use_in_every_way(case)


@given(st.data())
def test_a_links_contents(sent, data):
    link = f"http://x/#v1.{packed(data.draw(mutated(contents_of(sent.link()))))}"
    with works_or_says_why():
        use_in_every_way(read_link(link))


@given(st.data())
def test_a_json_report(sent, data):
    document = data.draw(mutated(json.loads(sent.export("json"))))
    with works_or_says_why():
        use_in_every_way(read_case(io.BytesIO(document)))


@settings(max_examples=60)
@given(st.data())
def test_a_chats_link(sent_chat, data):
    link = f"http://x/chat#v1.{packed(data.draw(mutated(contents_of(write_link(sent_chat)))))}"
    with works_or_says_why():
        use_in_every_way(read_link(link))


@pytest.mark.slow
@settings(max_examples=60)
@given(st.data())
def test_a_chats_report(sent_chat, data):
    document = data.draw(mutated(json.loads(export(sent_chat, "json"))))
    with works_or_says_why():
        use_in_every_way(read_case(io.BytesIO(document)))


@pytest.mark.parametrize("code", ["template", "markers", "unexplained", "special-in-content"])
def test_a_chats_finding_with_one_side(sent_chat, code):
    findings = [replace(sent_chat.findings[0], code=code, sides=[1])]
    use_in_every_way(read_link(write_link(replace(sent_chat, findings=findings))))


@pytest.mark.slow
@settings(max_examples=60)
@given(restructured(REQUEST).map(bytes.decode) | damaged(json.dumps(REQUEST, ensure_ascii=False), SYNTAX))
def test_a_chats_messages(text):
    with works_or_says_why():
        use_in_every_way(Case("", [*PAIR, "ids:5 6"], chat=read_chat_text(text)))


@given(mutated([{"add_special": False, "parse_special": True, "texts": ["\n\n", "é"], "ids": [[306], [128, 103]]}]))
def test_a_baseline(recordings):
    document = json.dumps({"format": 1, "baseline": packed(recordings)}).encode()
    with works_or_says_why():
        for finding in check_baseline(new_sides(PAIR)[1], read_baseline(io.BytesIO(document)), ["tie"], Checklist()):
            assert finding.check == "baseline"


@settings(max_examples=300)
@given(st.data())
def test_gguf_metadata(gguf_model, data):
    whole = gguf_model.read_bytes()
    file = io.BytesIO(data.draw(damaged(whole[:600], LENGTHS) | one_byte_changed(whole[:600])) + whole[600:])
    with works_or_says_why():
        metadata = without_tensors(read_metadata(file))
        assert without_tensors(read_metadata(io.BytesIO(metadata))) == metadata


def run_tiktoken(path, *options):
    """In this process, where an error that isn't ours can't pass for a message."""
    with works_or_says_why():
        engine = load(Plan("tiktoken", str(path), None, options))
        assert engine.info().vocabulary_size > 0


@given(st.data())
def test_a_rank_file(files, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.model"
    fragments = [b"-", b"\n", b" ", b"=", b"\xff", b"9" * 12, b"9" * 5_000, b"\nIQ== 7\n"]
    lines = (files / "ranks.model").read_bytes().splitlines(keepends=True)[:20]
    path.write_bytes(b"".join(lines[:-1]) + data.draw(damaged(lines[-1], fragments)))
    run_tiktoken(path, ("preset", "gpt2"))


@settings(max_examples=300)
@given(st.data())
def test_a_tekken_file(files, tmp_path_factory, data):
    path, saved = tmp_path_factory.getbasetemp() / "fuzzed.json", json.loads((files / "tekken.json").read_text())
    saved |= {"vocab": saved["vocab"][:5], "special_tokens": [{"rank": 0, "token_str": "<s>"}]}
    path.write_bytes(data.draw(mutated(saved)))
    run_tiktoken(path)


@settings(max_examples=60)
@given(st.data())
def test_a_vocabulary_with_its_merges(files, tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("pair")
    vocab, merges = ((files / name).read_bytes() for name in ("vocab.json", "merges.txt"))
    (folder / "vocab.json").write_bytes(data.draw(st.just(vocab) | restructured(json.loads(vocab))))
    (folder / "merges.txt").write_bytes(data.draw(st.just(merges) | damaged(merges)))
    run_tiktoken(folder / "vocab.json")
