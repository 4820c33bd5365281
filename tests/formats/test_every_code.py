"""Every finding code, from every workflow that can give it, in every format."""

import io
import json
import random
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import get_args

import pyarrow
import pytest
from pyarrow import parquet
from tokenizers import Tokenizer, models, pre_tokenizers
from tokenizers.implementations import BaseTokenizer

import inspector
from inspector.engines.resolving import SAMPLES
from inspector.formats import Format
from inspector.formats.export import export
from inspector.formats.json_report import read_report
from inspector.model.codes import CODES
from tests.helpers.changes import build, changed
from tests.helpers.chats import CHATML, END, MESSAGES, PLAIN, chat_model, served_model
from tests.helpers.families import family
from tests.helpers.repairs import edit_json
from tests.helpers.support import DIVERGING, PAIR

ON_A_TEXT, ON_A_CHAT = "compare chat scan audit fix", "chat audit fix"
ROW = {"input_ids": [260, 294, 0], "labels": [260, 294, -100]}
REAL = Tokenizer.from_file(str(SAMPLES / "original.json"))
SAYS_ITS_CONTENT = "{{ messages[0].content }}"


@dataclass
class Case:
    sides: list
    workflows: str
    text: str = "the flour"
    options: dict = field(default_factory=dict)  # of compare, and of a scan if it has them
    messages: list | None = None
    row: dict | None = None
    ids: list | None = None


def saved(folder, name, tokenizer):
    (path := folder / f"{name}.json").write_text(json.dumps(tokenizer))
    return path


def edited(name, **stages):
    return json.loads(json.dumps(family(name))) | stages


def seeded(name, change, text=None, workflows=ON_A_TEXT, **options):
    def make(folder):
        copy, _, touched = changed(family(name), change, random.Random(5))
        piece = touched and build(family(name)).decode([build(family(name)).token_to_id(touched[0])], False)
        sides = [saved(folder, "a", family(name)), saved(folder, "b", copy)]
        return Case(sides, workflows, (text or "{}").format(piece), options)

    return make


def model(folder, template=PLAIN, name="model", **files):
    chat_model(folder / name, template)
    for file, values in files.items():
        edit_json(folder / name / f"{file}.json", **values)
    return folder / name


def with_a_word_added(folder):
    extended = changed(family("byte-level"), "word_added", random.Random(0))
    return Case([saved(folder, "a", family("byte-level")), saved(folder, "b", extended[0])], ON_A_TEXT, extended[2][0])


def tie(folder):
    sides = []
    for first in (-1.0 + 1e-9, -1.0 - 1e-9):
        pieces = [("<unk>", 0), ("a", -1.0), ("bc", first), ("ab", -1.0), ("c", -1.0), ("b", -9.0)]
        sides.append(Tokenizer(models.Unigram(pieces, 0)))
        sides[-1].pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return Case(sides, "compare chat scan audit", "abc")


def on_ids(text, edit):
    ids = edit(REAL)
    return Case(PAIR[:1], "compare scan", text, ids=ids)


def lacking_a_byte(folder):
    copy = edited("byte-level")
    del copy["model"]["vocab"]["Ą"]
    return Case([saved(folder, "a", copy)], "compare chat audit fix", "a\x04the flour")


def moved_marker(folder):
    declared = {"7": {"content": END, "special": True}}
    return Case([model(folder, tokenizer_config={"added_tokens_decoder": declared})], "compare chat audit fix")


def overridden(folder):
    chat_model(folder / "a", PLAIN, "original")
    edit_json(folder / "a" / "tokenizer_config.json", tokenizer_class="GPT2Tokenizer")
    return Case([f"tokenizers:{folder}/a", folder / "a"], ON_A_TEXT, DIVERGING)


def other_segments(folder):
    copy = edited("wordpiece")
    single = [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    markers = {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}}

    def with_type(number):
        pair = [*single, {"Sequence": {"id": "B", "type_id": number}}]
        processor = {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": markers}
        return saved(folder, str(number), copy | {"post_processor": processor})

    return Case([with_type(1), with_type(0)], "compare audit", options={"pair": "and oil", "add_special": True})


class ShiftedOffsets(BaseTokenizer):
    def encode(self, text, add_special_tokens=True):
        encoding = super().encode(text, add_special_tokens=add_special_tokens)
        offsets = [(start + 1, end + 1) for start, end in encoding.offsets]
        return SimpleNamespace(ids=encoding.ids, offsets=offsets, special_tokens_mask=encoding.special_tokens_mask)


def crashing(text):
    return REAL.encode(text).ids if "\t" not in text else 1 / 0


def one_more(text):
    """It gives one more id in the middle, for no reason that any stage has."""
    ids = REAL.encode(text).ids
    return [*ids[:2], 10**6, *ids[2:]] if "salt" in text else ids


CASES = {
    "crash": lambda folder: Case([PAIR[0], crashing], "compare chat scan audit", "a\tb"),
    "template-error": lambda folder: Case(
        [model(folder, "{{ messages[0].content + 1 }}")], f"{ON_A_CHAT} scan", messages=MESSAGES
    ),
    "template-refused": lambda folder: Case(
        [model(folder, "{{ raise_exception('no') }}")], f"{ON_A_CHAT} scan", messages=MESSAGES
    ),
    "different-vocabulary": lambda folder: Case([PAIR[0], saved(folder, "b", family("wordpiece"))], ON_A_TEXT),
    "template": lambda folder: Case(
        [model(folder), model(folder, f"é{PLAIN}", "b")], f"{ON_A_CHAT} scan", messages=MESSAGES
    ),
    "different-text": lambda folder: on_ids("the flour and salt", lambda real: real.encode("the oil and salt").ids),
    "added-tokens": with_a_word_added,
    "special-parsing": seeded("byte-level", "special_unlisted", "a<s></s>b"),
    "special-whitespace": seeded("byte-level", "special_strips", "a <s> </s> b"),
    "normalization": seeded("byte-level", "case_changed", "The Flour"),
    "prefix-space": seeded("byte-level", "prefix_changed", "the flour"),
    "pre-tokenization": lambda folder: Case(PAIR, f"{ON_A_TEXT}", DIVERGING),
    "segmentation": seeded("byte-level", "merge_missing"),
    "tie": tie,
    "non-canonical": lambda folder: on_ids(" flour", lambda real: real.encode(" fl").ids + real.encode("our").ids),
    "byte-fallback": seeded("byte-fallback", "fallback_off", "the 🦊"),
    "id-mismatch": seeded("byte-level", "ids_shifted", "the flour and the salt"),
    "markers": seeded("byte-level", "marker_added", "the", "compare scan audit fix", add_special=True),
    "segment-ids": other_segments,
    "special-role": lambda folder: Case(
        [model(folder), model(folder, PLAIN, "b", tokenizer_config={"bos_token": "!"})], ON_A_CHAT, messages=MESSAGES
    ),
    "truncation": seeded("byte-level", "truncation_saved", "the flour " * 600),
    "decoding": seeded("unigram", "decoder_changed", "the flour , and the salt !", "compare chat audit fix"),
    "unexplained": lambda folder: Case([PAIR[0], one_more], "compare chat scan", "the flour and salt"),
    "declared-id": moved_marker,
    "loader-override": overridden,
    "stop-token": lambda folder: Case(
        [model(folder, generation_config={"eos_token_id": 5})], ON_A_CHAT, messages=MESSAGES
    ),
    "missing-marker": lambda folder: Case([model(folder, CHATML)], f"{ON_A_CHAT} scan", messages=MESSAGES),
    "stop-string": lambda folder: Case(
        [served_model(folder / "a", CHATML)], "chat", messages={"messages": MESSAGES, "stop": "<|im_start|>"}
    ),
    "hidden-output": lambda folder: Case(
        [served_model(folder / "a", CHATML, special=["bake"])], f"{ON_A_CHAT} scan", messages=MESSAGES
    ),
    "pad-token": lambda folder: Case(
        [model(folder, tokenizer_config={"pad_token": "!"})], ON_A_CHAT, messages=MESSAGES
    ),
    "loss-mask": lambda folder: Case(PAIR[:1], "compare scan", "", row=ROW),
    "placeholder": lambda folder: Case([model(folder, config={"image_token_id": 294})], "compare scan", "", row=ROW),
    "content-dropped": lambda folder: Case([model(folder, SAYS_ITS_CONTENT)], ON_A_CHAT, messages=MESSAGES),
    "content-mangled": lambda folder: Case(
        [model(folder, "{{ messages | tojson }}")],
        "parquet",
        messages=[each | {"meta": {each["role"]: 1}} for each in MESSAGES],
    ),
    "unclosed-turn": lambda folder: Case(
        [served_model(folder / "a", CHATML.replace("<|im_end|>", "{{ '<|im_end|>' if m.role != 'system' }}"))],
        f"{ON_A_CHAT} scan",
        messages=[{"role": "system", "content": "Be brief."}, *MESSAGES],
    ),
    "dated-prompt": lambda folder: Case(
        [model(folder, "{{ strftime_now('%Y') }}" + PLAIN)], f"{ON_A_CHAT} scan", messages=MESSAGES
    ),
    "history-changed": lambda folder: Case(
        [model(folder, PLAIN.replace("in messages", "in messages | reverse"))], ON_A_CHAT, messages=MESSAGES
    ),
    "text-lost": lacking_a_byte,
    "too-long": lambda folder: Case([model(folder, config={"max_position_embeddings": 1})], "compare chat scan"),
    "offsets": lambda folder: Case([ShiftedOffsets(build(family("byte-level")))], "compare chat audit"),
    "duplicate-marker": lambda folder: Case(
        [saved(folder, "a", family("wordpiece"))], "compare chat", "<s>the", {"add_special": True}
    ),
    "special-in-content": lambda folder: Case([model(folder)], "chat", f"a{END}b"),
    "join-boundary": lambda folder: Case(
        PAIR[:1], "compare scan", "the flour", {"split_at": 4}, row={"prompt": "the ", "completion": "flour"}
    ),
    "round-trip": lambda folder: Case(
        [saved(folder, "a", edited("byte-level", decoder=None))], "compare chat audit fix"
    ),
}


def compared(case, folder):
    pasted = [f"ids:{case.ids or case.row}"] if case.ids or case.row == ROW else []
    return inspector.compare([*case.sides, *pasted], case.text, shrink=True, **case.options)


def chatted(case, folder):
    if case.messages:
        return inspector.chat(case.sides, case.messages)
    return inspector.chat(case.sides, [{"role": "user", "content": case.text}], template=SAYS_ITS_CONTENT)


def scanned(case, folder):
    row = case.row or ({"messages": case.messages} if case.messages else {"text": case.text})
    (folder / "rows.jsonl").write_text(json.dumps(row | ({"ids": case.ids} if case.ids else {})))
    options = {"add_special": case.options.get("add_special", False), "ids_column": case.ids and "ids"}
    return inspector.scan(case.sides, folder / "rows.jsonl", jobs=1, **options)


def scanned_as_parquet(case, folder):
    parquet.write_table(pyarrow.Table.from_pylist([{"messages": case.messages}]), folder / "rows.parquet")
    return inspector.scan(case.sides, folder / "rows.parquet", jobs=1)


WORKFLOWS = {
    "parquet": scanned_as_parquet,
    "compare": compared,
    "chat": chatted,
    "scan": scanned,
    "audit": lambda case, folder: inspector.audit(case.sides),
    "fix": lambda case, folder: inspector.fix(case.sides),
}


def test_every_code_has_a_case():
    assert list(CASES) == list(CODES)


@pytest.mark.parametrize("code", CASES)
@pytest.mark.parametrize("names", ["compare chat scan parquet", pytest.param("audit fix", marks=pytest.mark.slow)])
def test_in_every_format(code, names, tmp_path):
    case = CASES[code](tmp_path)
    for name in (name for name in names.split() if name in case.workflows.split()):
        report = WORKFLOWS[name](case, tmp_path)
        # A repair's findings are those of its copy, and its edits name what they mended.
        assert code in [each.code for each in (*report.findings, *getattr(report, "edits", ()))], (name, report)
        again = read_report(io.BytesIO(report.export("json").encode()))
        for form in get_args(Format):
            written = report.export(form, verbose=True)
            for each in (written, export(again, form, verbose=True)):
                assert code in each or form == "csv" or (form, name) == ("html", "fix"), (name, form)
        assert str(report).startswith(report.verdict) and "iframe" in report._repr_html_()
        errors = {each.check for each in report.findings if each.severity == "error"}
        assert errors <= {check.id for check in report.checks if check.state == "failed"}
        assert not (errors and report.passed)
