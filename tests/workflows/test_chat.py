import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from inspector.engines.resolving import SAMPLES
from inspector.formats.drawing import drawing_data
from inspector.formats.export import export
from inspector.formats.json_report import read_case
from inspector.formats.link import read_link, write_link
from inspector.model.chat import Chat, read_chat_text, with_template
from inspector.model.errors import InspectorError
from inspector.workflows.chat.edits import Overlay, edits_between
from tests.helpers.chats import END, ENDLESS, MASKED, MESSAGES, PLAIN, chat_model, faults, inspect
from tests.helpers.gguf_files import write_model
from tests.helpers.harness import LLAMA_SERVER, free_port, serving
from tests.helpers.support import DIVERGING, HOSTILE, PAIR, SMOL, answering, flags, replayed, run, side, texts

FORMATS = Path(__file__).parents[1] / "formats" / "samples"
SAVED = json.loads((SAMPLES / "port.json").read_text())
PORT = Tokenizer.from_file(str(SAMPLES / "port.json"))
NO_EOS = PLAIN.replace("eos_token", "'.'")


def user(text):
    return [{"role": "user", "content": text}]


def spelled(result, first, last):
    return b"".join(bytes.fromhex(token.bytes) for token in result.tokens[first:last]).decode()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return chat_model(tmp_path_factory.mktemp("chat") / "masked", MASKED)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """The original tokenizer, whose template adds a system turn."""
    template = "{{ '[system]\\nBe kind' + eos_token }}" + PLAIN
    return chat_model(tmp_path_factory.mktemp("chat") / "other", template, "original")


@pytest.fixture
def gguf(tmp_path, llama_cpp):
    return lambda template, name="chat": write_model(tmp_path / f"{name}.gguf", SAVED, template=template)


@pytest.mark.parametrize("prompt", [True, False])
def test_text_ids_and_mask_are_those_of_transformers(model, gguf, prompt):
    apply = AutoTokenizer.from_pretrained(model.partition(":")[2]).apply_chat_template
    wanted = apply(MESSAGES, add_generation_prompt=prompt, return_assistant_tokens_mask=True)
    report = inspect([model, gguf(MASKED), PAIR[1]], add_generation_prompt=prompt)
    assert report.passed
    for each in report.sides:
        assert (each.text, each.ids) == (
            apply(MESSAGES, add_generation_prompt=prompt, tokenize=False),
            wanted.input_ids,
        )
        assert [(turn.role, spelled(each, *turn.tokens)) for turn in each.turns] == [
            tuple(m.values()) for m in MESSAGES
        ]
    assert [each.assistant_mask for each in report.sides] == [wanted.assistant_masks] * 2 + [None]
    assert "given the text of A" in report.sides[2].notes[-2]
    assert "No assistant mask" in report.sides[2].notes[-1]


@pytest.mark.slow
def test_two_releases_give_what_each_gives_by_itself(gpt2):
    messages = [*user(DIVERGING), MESSAGES[1]]
    status, output, _ = run(
        "chat", *flags(SMOL, f"transformers==4.57:{SMOL}"), "-", "--format", "json", stdin=json.dumps(messages).encode()
    )
    report = json.loads(output)
    new, old = report["sides"]
    assert new["ids"] == AutoTokenizer.from_pretrained(SMOL).apply_chat_template(messages).input_ids
    assert (old["text"], old["ids"]) == (new["text"], side(f"tokenizers:{SMOL}", new["text"]).ids)
    assert (status, report["findings"][0]["code"]) == (1, "pre-tokenization")


def test_a_template_is_blamed_for_its_own_doing_alone(model, other):
    report = inspect([model, other])
    assert faults(report) == {("template", "error", 0, 1)}
    assert report.findings[0].confidence == "proved"
    assert 'B has "[system]\\nBe kind<|endoftext|>"' in report.findings[0].message
    assert [(each.span, each.causes) for each in report.divergences] == [([0, 0], ["template"])]
    assert report.sides[1].ids == side(PAIR[0], report.sides[1].text).ids


@pytest.mark.parametrize("step", [1, -1])
def test_a_template_hides_no_cause_of_the_tokenizers(model, other, step):
    report = inspect([model, other][::step], user(DIVERGING))
    assert faults(report) == {("template", "error", 0, 1), ("pre-tokenization", "error", 0, 1)}
    places = [(report.text[slice(*each.span)], each.causes) for each in report.divergences]
    assert places[-1] == ("\n\n", ["pre-tokenization"])
    assert {tuple(causes) for _, causes in places[:-1]} == {("template",)}
    assert report.text[slice(*report.findings[1].span)] == "\n\n"


@given(texts, texts, texts, texts)
def test_any_two_texts_overlay_in_order(start, one, two, end):
    base, own = (start + one + end).encode(), (start + two + end).encode()
    edits, rebuilt, at = edits_between(base, own, [], []), b"", 0
    for edit in edits:
        rebuilt, at = rebuilt + base[at : edit.start] + own[edit.own_start : edit.own_end], edit.end
    assert rebuilt + base[at:] == own
    tokens = Overlay(base, own, edits).tokens(side(PAIR[1], own.decode()).tokens)
    assert (np.diff([tokens.starts, tokens.ends]) >= 0).all()
    for token in tokens:
        assert 0 <= token.span[0] <= token.span[1] <= len(base)
        assert token.fault or len(base[slice(*token.span)]) >= len(token.bytes) // 2
        assert not token.exact or base[slice(*token.span)].hex() == token.bytes


def test_the_sandbox_has_what_templates_expect(model, gguf):
    template = (
        "{{ bos_token }}{{ strftime_now('%%') }}{{ tools | tojson(indent=1) }}{{ mood }}\n"
        "  {% for message in messages %}\n{{ message | tojson }}{% break %}{% endfor %}"
    )
    options = {"tools": [{"z": "<é>", "a": 1}], "variables": {"mood": "calm", "tokenize": True}}
    own = inspect([gguf(template)], **options).sides[0].text
    assert own == inspect([model], template=template, **options).sides[0].text
    assert own.startswith(END + '%[\n {\n  "z": "<é>"')


def test_a_supplied_template_serves_all_sides(model):
    report = inspect([PAIR[1], model], template="{{ eos_token }}{{ messages[0].content }}")
    assert [each.text for each in report.sides] == [END + "Mix the flour"] * 2
    assert "names no eos_token" in report.sides[0].chat_notes[0]
    assert inspect([PAIR[1]], template=NO_EOS).text == "[user]\nMix the flour.[assistant]\nSteps: bake it.."


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
        ("\n{% if %}", "at line 2"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{{ 'x' * messages | length * 10**9 }}", "MB of memory"),
        ("{{ 'x' * 3000000 }}", "over 2,000,000 characters"),
        (ENDLESS, "ran out of time"),
    ],
)
def test_a_bad_template_costs_only_its_lane(model, gguf, monkeypatch, template, words):
    monkeypatch.setenv("TOKINSPECT_TIMEOUT", "2" if template == ENDLESS else "20")
    report = inspect([gguf(template), model, PAIR[1]])
    assert [each.status for each in report.sides] == ["crashed", "ran", "ran"]
    assert words in report.sides[0].error
    code = "template-error" if "has an error" in report.sides[0].error else "crash"
    assert faults(report) == {("template-refused" if "raise_exception" in template else code, "error", 0)}


def test_a_doubled_start_marker(model, gguf):
    doubling = gguf("{{ bos_token }}" + PLAIN)
    assert faults(inspect([doubling])) == {("duplicate-marker", "warning", 0)}
    assert faults(inspect([doubling, doubling])) == {("duplicate-marker", "warning", 0, 1)}
    assert inspect([doubling]).sides[0].ids[:2].count(0) == 1
    assert faults(inspect([gguf(PLAIN, "plain")])) == set()


def test_a_control_token_in_a_message(model):
    call = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "f", "arguments": {"q": END}}}]}
    report = inspect([model], user(f"a{END}b"))
    assert faults(report) == {("special-in-content", "error", 0)}
    assert (report.findings[0].span, report.findings[0].count) == ([8, 21], 1)
    assert report.verdict.endswith("tokens. A message holds a control token.")
    assert faults(inspect([model, PAIR[1]], user(END))) == {("special-in-content", "error", 0, 1)}
    assert faults(inspect([f"{model},parse_special=false"], user(END))) == {("stop-token", "error", 0)}
    assert ("special-in-content", "error", 0) in faults(inspect([model], [call], template="{{ messages | tojson }}"))
    dropping = "{{ eos_token }}{{ messages[0].content.split('</think>')[-1] | trim }}"
    report = inspect([model], user(f"{END}</think> user "), template=dropping)
    assert (faults(report), spelled(report.sides[0], *report.sides[0].turns[0].tokens)) == (set(), "user")


def test_a_message_is_not_found_in_its_header(model):
    (turn,) = (result := inspect([model], user("user")).sides[0]).turns
    assert spelled(result, 0, turn.tokens[0]) == "[user]\n"


@pytest.mark.parametrize(("header", "prompt", "kind"), [(": ", ": ", "token"), (":\\n", ": \\n", "text")])
def test_a_prompt_that_is_no_prefix(model, header, prompt, kind):
    template = (
        f"{{% for each in messages %}}{{{{ each.role + '{header}' + each.content + eos_token }}}}{{% endfor %}}"
        f"{{% if add_generation_prompt %}}{{{{ 'assistant{prompt}' }}}}{{% endif %}}"
    )
    report = inspect([model], [MESSAGES[0], {"role": "assistant", "content": "the flour"}], template=template)
    assert [(each.code, each.kind) for each in report.findings] == [("join-boundary", kind)]
    assert "join-boundary" in [each.code for each in inspect([model], MESSAGES[:1]).not_run]


def test_a_real_llama_server_adds_the_marker_that_it_leaves_out(model, gguf):
    if not (program := LLAMA_SERVER):
        pytest.skip("needs llama-server on PATH or in TOKINSPECT_LLAMA_SERVER")
    file, port = gguf("{{ bos_token }}" + PLAIN), free_port()
    address = f"http://127.0.0.1:{port}"
    command = [program, "-m", file, "--host", "127.0.0.1", "--port", str(port), "--no-warmup"]
    with serving(command, f"{address}/health", stderr=subprocess.DEVNULL):
        report = inspect([file, f"server:{address}"], user(f"a{END}b"), add_generation_prompt=True)
        unmarked = inspect([model, f"server:{address}"], MESSAGES[:1])
        left_open = inspect([file, f"server:{address}"])
    assert report.agree
    assert report.sides[0].text == END + report.sides[1].text
    assert faults(report) == {("duplicate-marker", "warning", 0), ("special-in-content", "error", 0, 1)}
    assert faults(unmarked) == {("markers", "error", 0, 1)}
    assert faults(left_open) == {("duplicate-marker", "warning", 0), ("rewritten-request", "warning", 0, 1)}


def test_vllm_is_asked_for_the_chats_own_ids(model):
    """This server, like some, spells out a message's special tokens."""
    requests, chat_ids = [], [*PORT.encode("[user]\n").ids, *side(PAIR[1], END, parse_special=False).ids, 0]

    def answer(request, body):
        reply, fields = {"version": "0.16.0", "data": [{"id": "base", "owned_by": "vllm"}]}, json.loads(body or "{}")
        if request.path == "/tokenize":
            requests.append(fields)
            ids = chat_ids if "messages" in fields else PORT.encode(fields["prompt"]).ids
            reply = {"tokens": ids, "token_strs": list(map(PORT.id_to_token, ids))}
        elif request.path == "/detokenize":
            reply = {"prompt": PORT.decode(fields["tokens"], skip_special_tokens=False)}
        return 200, {}, json.dumps(reply).encode()

    with answering(answer) as address:
        report = inspect([model, f"server:{address}"], user(END))
        assert inspect([f"server:{address}"], template="secret").text == "secret"
    assert (report.sides[1].text, report.sides[1].ids) == (report.text, chat_ids)
    assert {
        "model": "base",
        "messages": user(END),
        "add_generation_prompt": False,
        "return_token_strs": True,
    } in requests
    assert not any("chat_template" in each for each in requests)
    assert ("unexplained", "error", 0, 1) in faults(report)


def test_links_and_reports_carry_the_chat(model, other):
    options = {"tools": [{"b": 1, "a": None}], "add_generation_prompt": True, "variables": {"x": False}}
    report = inspect([model, other], [*user(HOSTILE), MESSAGES[1]], **options)
    link = write_link(report)
    assert link.startswith("http://localhost:8501/chat#v1.")
    for case in read_link(link), read_case(io.BytesIO(export(report, "json").encode())):
        assert str(case.chat) == str(report.body.chat)
        for seen, own in zip(case.seen, report.sides, strict=True):
            assert (seen.text, seen.turns, seen.assistant_mask) == (own.text, own.turns, own.assistant_mask)
        _, again = replayed(case)
        assert [(each.recorded, each.ids) for each in again.sides] == [(True, each.ids) for each in report.sides]
        assert (faults(again), again.sides[again.body.versions[1].sides[0]].text) == (
            faults(report),
            report.sides[1].text,
        )
    assert all("template" in export(report, form) for form in ("text", "markdown", "html", "csv"))
    status, output, _ = run("replay", link, "--trust")
    assert (status, "This reproduces" in output) == (1, True)


def test_recorded_sides_keep_their_kin_when_they_move(model, other, files):
    case = read_link(write_link(inspect([model, other, f"sentencepiece:{files}/spm"], user("x"), template="漢")))
    _, again = replayed(case, case.specs[::-1])
    assert [each.related for each in again.sides] == [[], [2], [1]]


def test_a_crashed_template_does_not_part_the_sides_that_borrow_its_vocabulary(model, gguf):
    ids = inspect([model]).sides[0].ids
    report = inspect([gguf("{{ raise_exception('No') }}"), model, f"ids:{ids}"])
    assert [each.related for each in report.sides] == [[], [2], [1]]


def test_pasted_ids_lend_no_text_to_an_empty_rendering():
    report = inspect([*PAIR, f"ids:{side(PAIR[0], DIVERGING).ids}"], template="{{ '' }}")
    assert "pre-tokenization" not in [each.code for each in report.findings]
    assert read_link(write_link(report)).text == ""


def test_a_message_that_is_cut_short_ends_with_a_whole_character(tmp_path):
    cutting = "{{ messages[0].content.split('é')[0] }}"
    report = inspect([chat_model(tmp_path / end, cutting + end) for end in "èê"], user("café"))
    assert [each["parts"][1] for each in drawing_data(report)["versions"]] == [("è", True), ("ê", True)]


@pytest.mark.parametrize("name", ["chat-link-1.txt", "chat-report-1.json"])
def test_released_chats_still_reproduce(name):
    source = (FORMATS / name).read_text().strip() if "link" in name else str(FORMATS / name)
    status, output, _ = run("replay", source, "--format", "json")
    report = json.loads(output)
    assert (status, report["replay"]["reproduced"], report["chat"]["add_generation_prompt"]) == (1, True, True)
    assert sum(report["sides"][0]["assistant_mask"]) > 0


def test_a_template_may_come_in_a_request_or_a_config():
    chat = read_chat_text(json.dumps({"messages": MESSAGES, "chat_template": PLAIN}))
    assert with_template(chat, " \n").template == PLAIN
    assert with_template(chat, json.dumps({"bos_token": END, "chat_template": MASKED})).template == MASKED


def test_a_config_may_name_its_templates():
    named = [{"name": "tool_use", "template": MASKED}, {"name": "default", "template": PLAIN}]
    config = json.dumps({"chat_template": named})
    assert with_template(Chat(MESSAGES), config).template == PLAIN
    assert with_template(Chat(MESSAGES, tools=[{}]), config).template == MASKED


@pytest.mark.parametrize("config", [{"eos_token": END}, {"chat_template": None}, {"chat_template": [{"name": "rag"}]}])
def test_a_config_with_no_template_is_not_taken_for_one(config):
    with pytest.raises(InspectorError, match=r"chat_template\.jinja"):
        with_template(Chat(MESSAGES), json.dumps(config))


def test_a_template_may_itself_be_json():
    template = '{"prompt": "{{ messages[0].content }}"}'
    assert with_template(Chat(MESSAGES), template).template == template


@pytest.mark.slow
def test_the_command(tmp_path):
    (messages := tmp_path / "m.json").write_text(
        json.dumps({"messages": MESSAGES[:1], "add_generation_prompt": True}), "utf-16"
    )
    (template := tmp_path / "t.jinja").write_text(NO_EOS)
    call = "chat", *flags(*PAIR), str(messages), "--template", str(template), "--format", "json"
    assert json.loads(run(*call)[1])["text"] == "[user]\nMix the flour.[assistant]\n"
    assert run(*call, "--no-generation-prompt", "-o", str(tmp_path / "out"))[:2] == (0, "")
    assert json.loads((tmp_path / "out").read_text())["sides"][1]["text"] == "[user]\nMix the flour."
    status, _, errors = run("chat", *flags(*PAIR), str(messages))
    assert (status, "No side has a chat template" in errors) == (2, True)
    status, _, errors = run("chat", *flags(*PAIR), "-", "--template", "-", stdin=messages.read_bytes())
    assert (status, "is empty" in errors) == (2, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" \n", "no messages"),
        ("```json\n[]\n```", "no code fence"),
        ('[{"role": "user",\n"content": "a",}]', "line 2, column 16"),
        ('{"messages": []}\n{"messages": []}', "Give one chat"),
        ('[{"role": "user", "content": "\\ud83e"}]', "half of a character"),
        ('[{"role": "user", "content": "", "x": NaN}]', "NaN"),
        ('[{"role": "user", "content": ' + "[" * 60 + "]" * 60 + "}]", "nest"),
    ],
)
def test_bad_messages_name_the_cause(text, words):
    with pytest.raises(InspectorError, match=words):
        read_chat_text(text)
