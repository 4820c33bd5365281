"""What a served model is given, and what its client gets back."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoTokenizer

import inspector
from inspector.engines.resolving import SAMPLES
from inspector.workflows.audit.samples import SHAPES
from tests.helpers.chats import CHATML, MESSAGES, served_model
from tests.helpers.repairs import edit_json

ARGUMENTS = "c.function.arguments if c.function.arguments is string else c.function.arguments | tojson"
CALLS = "{% for c in m.tool_calls or [] %}<call>{{ c.function.name }} {{ " + ARGUMENTS + " }}</call>{% endfor %}"
NAMES_ONLY = (
    "(tools | map(attribute='function.name') | list + tools | map(attribute='function.description', default='') | list)"
    " | join if tools"
)
WITH_TOOLS = "{{ tools | tojson if tools }}" + CHATML.replace(
    "{{ m.content }}", "{{ m.content + '' if m.content }}" + CALLS
)


def faults(report):
    return [found for found in report.findings if found.severity != "info" and not found.limit]


def outcomes(report):
    return {each.shape: each.outcome for each in report.shapes}


def calling(arguments):
    call = {"id": "call12345", "type": "function", "function": {"name": "bake", "arguments": arguments}}
    return [MESSAGES[0], {"role": "assistant", "content": "", "tool_calls": [call]}]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return served_model(tmp_path_factory.mktemp("served") / "model", WITH_TOOLS)


def test_a_lacking_feature_is_a_limit_and_the_table_agrees_with_the_library(model):
    report, tokenizer = inspector.audit([model]), AutoTokenizer.from_pretrained(model)
    assert report.passed and not faults(report)
    assert "It fails on content given as a list of parts. It ignores reasoning." in str(report).replace("\n", " ")
    for shape in SHAPES:
        try:
            tokenizer.apply_chat_template(shape.chat.messages, shape.chat.tools, tokenize=False)
            assert outcomes(report)[shape.name] == ("dropped" if "reasoning" in shape.features else "kept")
        except TypeError:
            assert outcomes(report)[shape.name] == "error"


@pytest.mark.parametrize(
    ("old", "new", "shape", "outcome", "code"),
    [
        ("m.content + '' if m.content", "m.content + ''", "null-content", "error", "template-error"),
        ("m.tool_calls or []", "(m.tool_calls or [])[:1]", "parallel-calls", "dropped", "content-dropped"),
        ("if m.content", "if m.content and not m.tool_calls", "text-beside-call", "dropped", "content-dropped"),
        (ARGUMENTS, "c.function.arguments | tojson", "string-arguments", "mangled", "content-mangled"),
        ("tools | tojson if tools", NAMES_ONLY, "tools", "dropped", "content-dropped"),
        (ARGUMENTS, "c.function.arguments", "tool-call", "mangled", "content-mangled"),
        ("m.content + '' if m.content", "m.get('content') | string + ''", "no-content", "mangled", "content-mangled"),
        (
            ARGUMENTS,
            "c.function.arguments | tojson if c.function.arguments is mapping",
            "string-arguments",
            "dropped",
            "content-dropped",
        ),
        (
            "arguments | tojson",
            "arguments.values() | select('string') | list | tojson",
            "typed-arguments",
            "dropped",
            "content-dropped",
        ),
        ("<|im_end|>", "{{ '<|im_end|>' if not m.tool_calls }}", "tool-call", "mangled", "unclosed-turn"),
    ],
)
def test_a_shape_that_breaks_a_feature_is_a_warning(model, old, new, shape, outcome, code):
    assert old in WITH_TOOLS
    report = inspector.audit([model], template=WITH_TOOLS.replace(old, new))
    assert report.passed and outcomes(report)[shape] == outcome
    [found] = faults(report)
    assert (found.code, found.severity) == (code, "warning")
    assert next(each.what for each in SHAPES if each.name == shape) in found.message


VALUES = st.sampled_from([None, True, False, 7, "None", "it's True", "{'a': 1}", [1, 2], ["rye"], {"kind": None}])


@settings(max_examples=25)
@given(values=st.lists(VALUES, min_size=1, max_size=3))
def test_pythons_spelling_is_named_only_where_the_template_writes_it(model, values):
    messages = calling({f"key{at}": value for at, value in enumerate(values)})
    each = "{% for k, v in c.function.arguments.items() %}<{{ k }}>{{ VALUE }}{% endfor %}"
    printed, encoded = (
        WITH_TOOLS.replace("{{ " + ARGUMENTS + " }}", each.replace("VALUE", value))
        for value in ("v", "v if v is string else v | tojson")
    )
    differs = any(not isinstance(value, str) and str(value) != json.dumps(value) for value in values)
    assert [found.kind for found in faults(inspector.chat([model], messages, template=printed))] == [
        "python-repr"
    ] * differs
    assert inspector.chat([model], messages, template=encoded).passed


def test_a_call_in_pythons_own_syntax_is_no_fault(model):
    call = "({% for k, v in c.function.arguments.items() %}{{ k }}={{ v }}{% endfor %})"
    template = WITH_TOOLS.replace(" {{ " + ARGUMENTS + " }}", call)
    report = inspector.chat([model], calling({"hot": True}), template=template)
    assert "bake(hot=True)" in report.text and report.passed


def test_a_date_is_named_only_where_it_reaches_the_prompt(model):
    template = "{% if tools %}{{ strftime_now('%d %B %Y') }}{% endif %}" + WITH_TOOLS
    assert not faults(inspector.chat([model], MESSAGES, template=template))
    request = {"messages": MESSAGES, "tools": [{"type": "function", "function": {"name": "bake"}}]}
    assert [found.code for found in faults(inspector.chat([model], request, template=template))] == ["dated-prompt"]


def test_missing_markers_are_an_error_only_if_no_reply_ends(model):
    [found] = faults(inspector.chat([model], MESSAGES, template=CHATML.replace("im_", "turn_")))
    assert (found.code, found.severity, found.check) == ("missing-marker", "error", "stops")
    assert '"<|turn_end|>" and "<|turn_start|>"' in found.message
    [found] = faults(inspector.chat([model], MESSAGES, template=CHATML.replace("im_start", "turn_start")))
    assert (found.code, found.severity) == ("missing-marker", "warning")


def test_closing_only_the_last_reply_is_an_error(model):
    template = CHATML.replace("<|im_end|>", "{{ '<|im_end|>' if m.role != 'assistant' or loop.last }}")
    assert [found.code for found in faults(inspector.chat([model], MESSAGES * 2, template=template))] == [
        "unclosed-turn"
    ]


def test_a_template_that_takes_only_parts_is_given_them(model):
    template = CHATML.replace("{{ m.content }}", "{% for part in m.content %}{{ part.text }}{% endfor %}")
    report = inspector.audit([model], template=template)
    assert report.passed and outcomes(report)["system"] == outcomes(report)["text-parts"] == "kept"
    assert not inspector.chat([model], MESSAGES, template=template).passed
    parts = [each | {"content": [{"type": "text", "text": each["content"]}]} for each in MESSAGES]
    assert inspector.chat([model], parts, template=template).passed


def test_a_reply_in_mid_chat_must_end_with_a_stop_token(tmp_path):
    template = CHATML.replace("{% endif %}", "{% else %}{{ eos_token }}{% endif %}")
    model = served_model(tmp_path / "model", template, eos="<|endoftext|>")
    assert [found.code for found in faults(inspector.chat([model], MESSAGES))] == ["stop-token"]
    assert inspector.fix([model], save=tmp_path / "mended").passed
    assert inspector.chat([tmp_path / "mended"], MESSAGES).passed


@pytest.mark.slow
@pytest.mark.parametrize(("tokens", "kind"), [(["<call>", "</call>"], "tag"), (["sourdough"], "word")])
@pytest.mark.parametrize("is_special", [True, False])
def test_hidden_output_is_what_the_library_skips(tmp_path, tokens, kind, is_special):
    model = served_model(tmp_path / "model", WITH_TOOLS, **{"special" if is_special else "added": tokens})
    tokenizer = AutoTokenizer.from_pretrained(model)
    is_hidden = not tokenizer.decode(tokenizer.encode(tokens[0]), skip_special_tokens=True)
    found = [(each.code, each.kind, each.severity) for each in faults(inspector.audit([model]))]
    assert found == [("hidden-output", kind, "warning")] * is_hidden
    reply = [MESSAGES[0], {"role": "assistant", "content": f"Use {tokens[0]}"}]
    assert [each.code for each in faults(inspector.chat([model], reply))] == ["hidden-output"] * is_hidden


@pytest.mark.parametrize(
    ("fields", "passes"),
    [
        ({"stop": "<|im_start|>user"}, False),
        ({"stop": ["\n\n", " Steps:", "<|im_end|>"]}, True),
        ({"stop": ["<|im_start|>"], "skip_special_tokens": False}, True),
        ({"stop": ["<|im_start|>"], "preserved_tokens": ["<|im_start|>"]}, True),
    ],
)
def test_a_stop_string_must_be_in_what_the_server_sees(model, fields, passes):
    report = inspector.chat([model], {"messages": MESSAGES, **fields})
    assert [found.code for found in faults(report)] == ([] if passes else ["stop-string"])
    assert "play no part" not in report.export("text", verbose=True)
    assert json.loads(report.export("json"))["chat"].keys() >= fields.keys()


def test_a_stop_string_that_the_tokenizer_changes_cant_match(tmp_path):
    model = served_model(tmp_path / "model", CHATML)
    edit_json(model / "tokenizer.json", normalizer={"type": "Lowercase"})
    [found] = faults(inspector.chat([model], {"messages": MESSAGES, "stop": ["User:"]}))
    assert found.kind == "changed" and '"user:"' in found.message
    with pytest.raises(inspector.InspectorError, match="stop must be a list"):
        inspector.chat([model], {"messages": MESSAGES, "stop": [1]})


@pytest.mark.slow
def test_a_processors_template_is_compared_and_may_be_the_only_one(tmp_path, model):
    copy = served_model(tmp_path / "copy", WITH_TOOLS)
    for template, differs in ((WITH_TOOLS, False), (CHATML, True)):
        (copy / "chat_template.json").write_text(json.dumps({"chat_template": template}))
        assert [found.kind for found in faults(inspector.audit([copy]))] == ["processor"] * differs
        assert inspector.audit([model, copy]).passed != differs
    (copy / "chat_template.json").write_text("{oops")
    assert [found.code for found in faults(inspector.audit([copy]))] == ["template-error"]
    (copy / "chat_template.json").write_text(json.dumps({"chat_template": CHATML}))
    edit_json(copy / "tokenizer_config.json", chat_template=None)
    assert not inspector.audit([model, copy]).passed
    edit_json(copy / "config.json", vision_config={})
    assert inspector.chat([copy], MESSAGES).text == inspector.chat([model], MESSAGES, template=CHATML).text


class Streaming:
    """It holds tokens back until they end a character, or until there are `most` of them."""

    def __init__(self, tokenizer, most, flushes):
        self.tokenizer, self.most, self.flushes = tokenizer, most, flushes

    def encode(self, text):
        return self.tokenizer.encode(text).ids

    def decode(self, ids):
        sent, held = "", []
        for each in ids:
            held.append(each)
            if not (text := self.tokenizer.decode(held)).endswith("\ufffd") or len(held) == self.most:
                sent, held = sent + text, []
        return sent + self.tokenizer.decode(held) * self.flushes


@pytest.mark.slow
@pytest.mark.parametrize(("most", "flushes", "passes"), [(None, True, True), (4, True, False), (None, False, False)])
def test_a_streaming_decoder_meets_whole_and_split_characters(most, flushes, passes):
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    first, *_, last = spell.pre_tokenize_str("中")[0][0]
    pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), last + first]
    tokenizer = Tokenizer(models.BPE({piece: at for at, piece in enumerate(pieces)}, [(last, first)]))
    tokenizer.pre_tokenizer, tokenizer.decoder = spell, decoders.ByteLevel()
    assert inspector.audit([tokenizer, Streaming(tokenizer, most, flushes)]).passed == passes


def test_the_note_on_streaming_has_its_remedy():
    assert "DecodeStream" in inspector.compare([SAMPLES / "port.json"], "🦊").export("text", verbose=True)


@pytest.mark.parametrize(
    ("written", "content", "becomes"),
    [
        ("m.content | upper", "Mix it", "MIX IT"),
        ("m.content | e", "a < b", "a &lt; b"),
        ("m.content | replace('rye', 'oat')", "Add rye", "Add oat"),
        ("m.content | trim | replace('\\n\\n', '\\n')", " Mix\n\nit ", None),
        ("m.content | tojson", 'Mix "it"\n', None),
        ("m.content | replace('/no_think', '')", "Mix /no_think it", None),
    ],
)
def test_changed_letters_are_named_but_not_trimming_or_quoting(model, written, content, becomes):
    messages, template = [{"role": "user", "content": content}], CHATML.replace("m.content", written)
    text = AutoTokenizer.from_pretrained(model).apply_chat_template(messages, chat_template=template, tokenize=False)
    named = [
        found for found in inspector.chat([model], messages, template=template).findings if found.kind == "rewritten"
    ]
    assert len(named) == bool(becomes) and all(f'becomes "{becomes}"' in found.message for found in named)
    assert not becomes or becomes in text


def test_a_turn_may_end_with_the_second_of_two_closers(tmp_path):
    """A call has no text to end, and a default system turn puts both closers before the first question too."""
    template = (
        "<|im_start|><|system|><|text|>Be brief.<|text_end|><|im_end|>"
        "{% for m in messages %}<|im_start|><|{{ m.role }}|>"
        "{% if m.content %}<|text|>{{ m.content }}<|text_end|>{% endif %}" + CALLS + "<|im_end|>{% endfor %}"
    )
    folder = served_model(tmp_path / "model", template, "<|text_end|>", ["<|text|>", "<|text_end|>"])
    report = inspector.chat([folder], [*calling({"a": "b"}), MESSAGES[0]])
    assert "unclosed-turn" not in {found.code for found in report.findings}


@pytest.mark.parametrize(
    ("fields", "stops"),
    [({}, False), ({"stop": ["<|im_end|>"]}, False), ({"stop": ["<|im_end|>"], "skip_special_tokens": False}, True)],
)
def test_a_request_can_supply_the_stop(tmp_path, fields, stops):
    folder = served_model(tmp_path / "model", CHATML, eos="<|endoftext|>")
    end = AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids("<|im_end|>")
    assert inspector.chat([folder], {"messages": MESSAGES} | fields).passed == stops
    assert inspector.chat([folder], {"messages": MESSAGES, "stop_token_ids": [end]} | fields).passed


def test_a_parameter_may_be_called_properties(model):
    template = (
        "{% for name in tools[0].function.parameters.properties %}{{ name }}{% endfor %}{{ tools[0].function.name }}"
    )

    def dropped(properties):
        tools = [{"type": "function", "function": {"name": "bake", "parameters": {"properties": properties}}}]
        report = inspector.chat([model], {"messages": MESSAGES, "tools": tools}, template=template + CHATML)
        return [found.message for found in report.findings if found.kind == "parameters"]

    assert not dropped({"properties": {"type": "object"}})
    assert '"properties.heat"' in dropped({"properties": {"properties": {"heat": {"type": "number"}}}})[0]


def test_tools_in_memory_may_share_a_schema(model):
    shared = {"properties": {"oven": {"properties": {"heat": {"type": "number"}}}}}
    tools = [{"type": "function", "function": {"name": name, "parameters": shared}} for name in ("bake", "roast")]
    assert inspector.scan([model], [{"messages": MESSAGES, "tools": tools}]).passed
