"""The repro script is really run, and must give the ids that our engines gave."""

import ast
import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

import inspector
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.formats.script import write_script
from inspector.formats.script.quoting import short_expression
from inspector.model.findings import Finding
from inspector.model.report import Report
from inspector.model.settings import Settings, Witness
from inspector.model.spec import Spec
from inspector.sources import hub
from inspector.sources.hub_source import HubSource
from inspector.sources.trust import Access
from inspector.sources.uploads import Uploads
from tests.helpers.chats import END, MESSAGES, PLAIN, chat_model, inspect
from tests.helpers.gguf_files import write_model
from tests.helpers.support import DIVERGING, HOSTILE, KEY, PAIR, SMOL, answering, texts, upload

TEXT = DIVERGING + " '''\"\"\" \\n\\ {x} REPORT[0] <|endoftext|><s><tool>" + HOSTILE + "\\"


@pytest.fixture
def run(tmp_path):
    """Run a script. Gives what it printed for each side, all its output, and its last error."""

    def run(script):
        assert script.isascii()
        (tmp_path / "repro.py").write_text(script + "\nimport sys; assert 'inspector' not in sys.modules")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # for uv
        command, environment = [sys.executable, "repro.py"], os.environ | {"PATH": path}
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment, check=False)
        sides = [ast.literal_eval(line[2:]) for line in done.stdout.splitlines() if line[1:3] == " {"]
        return sides, done.stdout, done.stderr.splitlines()[-1] if done.returncode else None

    return run


def about(report, code=None, sides=(0,), **fields):
    findings = [Finding(code, "error", "observed", list(sides), "A message.", **fields)] if code else []
    return replace(report, findings=findings)


def check(run, report):
    """Both the ids and the decoded text are the report's."""
    assert [side.error for side in report.sides] == [None] * len(report.sides)
    sides, _, error = run(write_script(about(report, "decoding", range(len(report.sides)))))
    assert error in (None, "AssertionError: the decoded texts differ")
    assert [side["ids"] for side in sides] == [side.ids for side in report.sides]
    assert [side["decoded"] for side in sides[:1]] == [report.sides[0].decoded]
    return sides


def test_it_fails_where_the_ids_differ_and_names_the_versions(run):
    report = inspector.compare(PAIR, TEXT)
    script = write_script(about(report))
    sides, _, error = run(script)
    assert (sides, error) == ([{"ids": side.ids} for side in report.sides], "AssertionError: the ids differ")
    assert f"pip install tokenizers=={report.sides[0].version}\n" in script
    assert run(write_script(inspector.compare(PAIR, "the flour")))[2] is None


@pytest.mark.parametrize("switches", [{}, {"add_special": True, "parse_special": False}])
def test_files_and_folders(run, files, tmp_path, switches):
    shutil.copy(files / "ranks.model", tmp_path / "ranks")
    specs = [
        f"tokenizers:{files}",
        f"{files}/tokenizer.json,parse_special=false",
        f"{files}/ranks.model,preset=cl100k,special=<s>:900",
        rf"{tmp_path}/ranks,pattern=\S+|\s",
        f"{files}/vocab.json",
        f"{files}/tekken.json",
        f"tiktoken:{files}",
        f"sentencepiece:{files}/spm,add_bos=true",
        f"{files}/spm/tokenizer.model",
        f"{files}/spm,add_bos_token=true",
        f"{files}/spm,class=LlamaTokenizer,add_prefix_space=false,add_special=true,name=x",
        "ids:[5, 6]",
    ]
    check(run, inspector.compare(specs, TEXT, **switches))


def test_the_hub_at_the_commit_that_ran(run, gpt2):
    specs = [SMOL, f"tokenizers:{SMOL}", "tiktoken:openai-community/gpt2", "openai-community/gpt2/vocab.json"]
    specs += ["sentencepiece:google-t5/t5-small", "google-t5/t5-small/spiece.model"]
    report = inspector.compare(specs, TEXT, add_special=True)
    check(run, report)
    assert all(f"revision='{side.commit}'" in write_script(about(report)) for side in report.sides)


def test_pinned_releases_run_apart(run, gpt2):
    report = inspector.compare(["openai/whisper-tiny", "transformers==4.57.6:openai/whisper-tiny"], "n != 0 '\\")
    assert [side["decoded"] for side in check(run, report)] == ["n != 0 '\\", "n!= 0 '\\"]


def test_gguf_with_another_pre_tokenizer(run, llama_cpp, gguf_model):
    specs = [gguf_model, f"{gguf_model},pre=smollm", f"{gguf_model},add_special=true,parse_special=false"]
    sides = check(run, inspector.compare(specs, TEXT))
    assert len({tuple(side["ids"]) for side in sides}) == 3


def test_a_llama_server(run, llama_server, monkeypatch):
    monkeypatch.setenv("TOKINSPECT_API_KEY", KEY)
    report = inspector.compare([f"{llama_server}/v1/,add_special=true,parse_special=false"], TEXT)
    check(run, report)
    assert KEY not in write_script(report)
    assert "would send the text" in write_script(report)


def test_a_vllm_server(run, files):
    tokenizer = Tokenizer.from_file(str(files / "tokenizer.json"))

    def answer(request, body):
        reply, fields = {"data": [{"id": "base", "owned_by": "vllm"}]}, json.loads(body or "{}")
        if request.path == "/tokenize":
            reply = {"tokens": [0] * fields["add_special_tokens"] + tokenizer.encode(fields["prompt"]).ids}
        elif request.path == "/detokenize":
            reply = {"prompt": tokenizer.decode(fields["tokens"], skip_special_tokens=False)}
        return 200, {}, json.dumps(reply).encode()

    with answering(answer) as address:
        check(run, inspector.compare([address, PAIR[1]], TEXT))


def test_own_code_and_live_objects(run, files, code, tmp_path, monkeypatch):
    load = f"import tokenizers, numpy\ninner = tokenizers.Tokenizer.from_file('{files}/tokenizer.json')\n"
    shouting = "class T(transformers.PreTrainedTokenizerFast):\n def encode(s, t): return super().encode(t.upper())\n"
    specs = [
        code(load + "tokenizer = inner", "plain.py"),
        code(load + "tokenizer = lambda text, bos: numpy.array([[0] * bos + inner.encode(text).ids])", "function.py"),
        code(load + f"import transformers\n{shouting}tokenizer = T(tokenizer_object=inner)", "shouting.py"),
        "python:plain:tokenizer",
        lambda text: [1, 2],
    ]
    monkeypatch.chdir(tmp_path)
    check(run, inspector.compare(specs, TEXT, add_special=True, parse_special=False))


def test_uploads_are_read_from_the_current_folder(run, files, tmp_path):
    uploads, groups = Uploads(), [["tokenizer.json"], ["vocab.json", "merges.txt"]]
    specs = [
        upload(uploads, [(name, shutil.copy(files / name, tmp_path / name).read_bytes()) for name in each])
        for each in groups
    ]
    check(run, run_sides(new_sides(specs, Access(uploads=uploads.paths)), TEXT, Settings()))


def test_it_says_which_file_is_missing(run, llama_cpp, gguf_model, tmp_path):
    copy = shutil.copy(gguf_model, tmp_path / "mine.gguf")
    script = write_script(inspector.compare([PAIR[0], copy], DIVERGING))
    copy.unlink()
    assert run(script)[2].startswith(f"This needs {copy}.")


def test_a_witness_stands_in_for_the_text_but_not_beside_pasted_ids(run):
    report = inspector.compare([*PAIR, "ids:[5, 6]"], TEXT)
    witness = {"shown_by": Witness("\n\n1<|endoftext|>", Settings(parse_special=False))}
    expected = inspector.compare(PAIR, witness["shown_by"].text, parse_special=False)
    sides = run(write_script(about(report, "pre-tokenization", [0, 1], **witness)))[0]
    assert sides == [{"ids": side.ids} for side in expected.sides]
    sides = run(write_script(about(report, "unexplained", [0, 2], **witness)))[0]
    assert sides == [{"ids": report.sides[0].ids}, {"ids": [5, 6]}]


def test_a_long_text_is_read_from_the_json_report(run, tmp_path):
    text = " ".join(map(str, range(3000)))
    report = about(inspector.compare([PAIR[0], f"ids:{list(range(400))}"], text))
    (tmp_path / "report.json").write_text(report.export("json"))
    assert len(write_script(report)) < 2000
    assert run(write_script(report))[0] == [{"ids": side.ids} for side in report.sides]


def test_the_join_leaves_markers_out(run, files):
    report = inspector.compare(PAIR[:1], "é the flour", split_at=6)
    [side], _, error = run(write_script(report))
    assert side["prompt"] == inspector.compare(PAIR[:1], "é the ").sides[0].ids
    assert "other ids apart" in error
    marked = inspector.compare([f"sentencepiece:{files}/spm,add_bos=true"], "the", add_special=True, split_at=3)
    [side], _, error = run(write_script(about(marked, "join-boundary")))
    assert (side["ids"], side["completion"], error) == (marked.sides[0].ids[1:], [], None)


def test_offsets_lost_text_and_the_loaded_pipeline(run, gpt2):
    report = inspector.compare([SMOL, f"tokenizers:{SMOL}"], "a\x04bc d")
    for index, side in enumerate(report.sides):
        output = run(write_script(about(report, "offsets", [index])))[1]
        assert all(f"at {token.reported[0]}:{token.reported[1]}, which holds" in output for token in side.tokens)
    assert run(write_script(about(report, "text-lost", [1])))[2] == "AssertionError: it decodes to another text"
    assert "ByteLevel" in run(write_script(about(report, "loader-override")))[0][0]["pipeline"]["pre_tokenizer"]


def error_for(run, report, code):
    return run(write_script(report, next(each for each in report.findings if each.code == code)))[2]


def test_offsets_fail_until_the_library_is_mended(run, files, tmp_path):
    saved = (files / "tokenizer.json").read_text().replace('"ignore_merges":false', '"ignore_merges":true')
    (tmp_path / "tokenizer.json").write_text(saved)
    report = inspector.compare([f"tokenizers==0.20.0:{tmp_path}"], "é the flour")
    script = write_script(replace(report, findings=[replace(report.findings[0], shown_by=Witness("the"))]))
    assert run(script)[2] == "AssertionError: the offsets of token 2 miss its text"
    assert run(script.replace("==0.20.0", f"=={tokenizers.__version__}"))[2] is None


def test_offsets_that_are_shifted(run, gpt2):
    report = inspector.compare(["tokenizers:FacebookAI/xlm-roberta-base"], "\x02\x02\x02Lisbon in May")
    assert "miss its text" in error_for(run, report, "offsets")


@pytest.mark.parametrize(("option", "text"), [("add_bos", "<s>the"), ("add_eos", "the</s>")])
def test_a_doubled_marker(run, files, option, text):
    report = inspector.compare([f"{files}/spm,{option}_token=true"], text, add_special=True)
    assert error_for(run, report, "duplicate-marker") == "AssertionError: the marker is doubled"


def test_a_chat_that_doubles_its_marker(run, llama_cpp, files, tmp_path):
    saved = json.loads((files / "tokenizer.json").read_text())
    report = inspect([write_model(tmp_path / "chat.gguf", saved, template="{{ bos_token }}" + PLAIN)])
    [side], _, error = run(write_script(report))
    assert (side["ids"], error) == ([0, *report.sides[0].ids], "AssertionError: the marker is doubled")


@pytest.fixture
def models(tmp_path):
    """Two sides that render other texts, from the same template with a start of its own."""
    return lambda template: [chat_model(tmp_path / name, name + template) for name in ("one", "another")]


def test_a_control_token_in_a_message(run, models):
    report = inspect(models(PLAIN), [MESSAGES[0], {"role": "assistant", "content": f"a{END}b"}])
    script = write_script(report, next(each for each in report.findings if each.code == "special-in-content"))
    assert run(script)[2] == "AssertionError: the text of message 2 holds a control token"
    for part, side in zip("ab", report.sides, strict=True):
        assert "assert 0 not in {}['ids'][{}:{}]".format(part, *side.turns[1].tokens) in script
    assert run(script.replace(f"a{END}b", "a" + "~" * len(END) + "b"))[2] is None


@pytest.mark.parametrize("prompt", [": ", ":\n"])
def test_a_prompt_that_does_not_start_its_conversation(run, models, prompt):
    template = "{% for each in messages %} {{ each.role }}: {{ each.content }}{% endfor %}"
    template += f"{{% if add_generation_prompt %}} assistant{{{{ {prompt!r} }}}}{{% endif %}}"
    report = inspect(models(template), [MESSAGES[0], {"role": "assistant", "content": "the flour"}, MESSAGES[0]])
    finding = next(each for each in report.findings if each.code == "join-boundary" and each.sides == [1])
    [side], _, error = run(write_script(report, finding))
    start = "another user: Mix the flour assistant"
    wanted = [inspector.compare(PAIR[1:], start + end).sides[0].ids for end in (prompt, ": the flour")]
    assert ([side["prompt"], side["ids"]], "does not start with" in error) == (wanted, True)


def test_a_side_of_a_chat_is_held_to_its_own_text(run, models):
    assert run(write_script(about(inspect(models(PLAIN)), "round-trip", [1])))[2] is None


@given(texts, texts, st.integers(0, 200))
def test_a_text_is_written_exactly(start, unit, repeats):
    text = start + unit * repeats + "'\\"
    expression = short_expression(text)
    assert expression is None or eval(expression) == text


BREAKOUTS = [
    "\nINJECTED()",
    "\rINJECTED()",
    "'+INJECTED()+'",
    '"+INJECTED()+"',
    "'''\\",
    "{INJECTED()}",
    "coding:utf-7",
]


@pytest.fixture(scope="module")
def recorded():
    return inspector.compare(PAIR[:1], "x")


@given(
    st.lists(st.sampled_from([*BREAKOUTS, "INJECTED", "/", ".py:", "\x0c", "\u2028", "é"]), min_size=1).map("".join),
    st.sampled_from(["transformers", "tokenizers", "tiktoken", "sentencepiece", "llama.cpp", "server", "python"]),
    st.sampled_from(["", "./", "sample:", "upload:", "http://", "owner/repo@"]),
    st.sampled_from(["class", "pattern", "pre", "model", "special", "name", "lambda", "revision"]),
    st.sampled_from(["offsets", "round-trip", "join-boundary", "duplicate-marker"]),
    st.booleans(),
)
def test_nothing_breaks_out_and_nothing_is_opened(recorded, evil, engine, start, option, code, on_hub):
    pinned = None if on_hub or engine in ("server", "python") else "1.0"
    spec = Spec(engine, "owner/repo" if on_hub else start + evil, pinned, ((option, evil),))
    claims = {"name": evil, "library": evil, "version": evil, "notes": [evil], "text": evil + "x"}
    side = replace(recorded.sides[0], spec=str(spec), commit=evil if on_hub else None, **claims)
    finding = Finding(code, "error", "proved", [0, 7], evil, None, [0, 1], Witness(evil) if on_hub else None, kind=evil)
    report = Report(evil, Settings(split_at=1), evil, [side], recorded.divergences, [finding], recorded.body)
    write_script(report)  # so that its imports are done
    with pytest.MonkeyPatch.context() as patch:
        for owner, name in ((os, "stat"), (Path, "open"), (socket, "socket")):
            patch.setattr(owner, name, None)
        script = write_script(report)
    tree = compile(script.encode(), "repro.py", "exec", ast.PyCF_ONLY_AST)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            node.value = None
    assert "INJECTED" not in ast.dump(tree)
    assert not any("INJECTED" in line for line in script.splitlines() if line.startswith("# pip install"))
    compile(script, "repro.py", "exec")


@pytest.mark.parametrize("shrink", [False, True])
def test_a_pair_is_encoded_as_a_pair(run, gpt2, tmp_path, shrink):
    bert = hub.fetch(HubSource("google-bert/bert-base-uncased", "", None))[0]
    (port := tmp_path / "port").mkdir()
    shutil.copy(bert / "tokenizer.json", port)
    (port / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')
    report = inspector.compare([f"tokenizers:{bert}", port], "salt", pair="--related", add_special=True, shrink=shrink)
    [finding] = [each for each in report.findings if each.code == "segment-ids"]
    pair = (finding.witness, finding.flags[-1]) if shrink else ("salt", "--related")
    assert list(map(len, pair)) == ([1, 1] if shrink else [4, 9])
    sides, _, error = run(write_script(report, finding))
    wanted = Tokenizer.from_file(str(bert / "tokenizer.json")).encode(*pair)
    assert sides == [{"ids": wanted.ids, "token_type_ids": each} for each in (wanted.type_ids, None)]
    assert error == "AssertionError: the token_type_ids differ"
