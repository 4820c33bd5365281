"""Other releases, really installed by uv."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import inspector
from inspector.engines.resolving import SAMPLES
from inspector.formats.script import write_script
from inspector.runtime.environments import python_for
from tests.helpers.chats import MESSAGES
from tests.helpers.support import DIVERGING, side

pytestmark = pytest.mark.usefixtures("gpt2")


def test_transformers_4_57_has_the_real_slow_tokenizer(files):
    text = " if ready:\n    return é"
    specs = [f"sentencepiece:{files}/spm", f"transformers==4.57.6:{files}/spm,use_fast=false,legacy=true"]
    report = inspector.compare(specs, text)
    slow = report.sides[1]
    assert (report.agree, slow.version) == (True, "4.57.6")
    assert "slow tokenizer" in slow.notes[0]
    assert [token.span for token in slow.tokens] == [token.span for token in report.sides[0].tokens]
    assert {token.reported for token in slow.tokens} == {None}


def test_releases_decode_differently():
    report = inspector.compare(["openai/whisper-tiny", "transformers==4.57.6:openai/whisper-tiny"], "while n != 0")
    assert [each.decoded for each in report.sides] == ["while n != 0", "while n!= 0"]
    assert "on tokenizers 0.22" in report.sides[1].notes[0]


def test_our_spans_hold_where_an_old_release_reports_empty_offsets(files, tmp_path):
    saved = (files / "tokenizer.json").read_text().replace('"ignore_merges":false', '"ignore_merges":true')
    (tmp_path / "tokenizer.json").write_text(saved)
    result = side(f"tokenizers==0.20.0:{tmp_path}", " the flour")
    assert result.version == "0.20.0"
    assert [(token.span, token.reported) for token in result.tokens] == [([0, 4], [0, 0]), ([4, 10], [4, 4])]


def test_a_release_that_lacks_a_stage_says_so_and_goes_on(files):
    report = inspector.compare([f"sentencepiece:{files}/spm", f"sentencepiece==0.2.0:{files}/spm"], "the flour")
    assert report.agree
    assert "This release gives no offset mapping." in report.sides[1].notes


@pytest.mark.parametrize(
    "model", ["google-t5/t5-small", "sentence-transformers/all-MiniLM-L6-v2", "openai-community/gpt2"]
)
def test_tokenizers_1_gives_the_same_tokens_and_spans(model):
    """These have a normaliser, unknown tokens, truncation and padding."""
    specs = [f"tokenizers:{model}", f"tokenizers==1.0:{model}"]
    for text in ("Zoë's ﬁne café, ☃x [SEP] </s>", "word " * 200):
        for add in (False, True):
            old, new = inspector.compare(specs, text, add_special=add, parse_special=add).sides
            assert new.version.startswith("1.0.")
            assert [(each.id, each.span, each.kind) for each in new.tokens] == [
                (each.id, each.span, each.kind) for each in old.tokens
            ]
            assert new.decoded == old.decoded


def test_a_change_in_tokenizers_1_is_not_blamed_on_the_file():
    """Only the new release takes U+061D for punctuation."""
    report = inspector.compare(
        [f"{name}:google-bert/bert-base-uncased" for name in ("tokenizers", "tokenizers==1.0")], "؝b"
    )
    [cause] = [found for found in report.findings if found.is_cause]
    assert (cause.code, cause.to_mend, "the releases" in cause.fix) == ("pre-tokenization", None, True)


def test_a_file_that_tokenizers_1_saved(files, tmp_path):
    python, saved = python_for("tokenizers", "1.0", print), tmp_path / "tokenizer.json"
    program = f"import tokenizers; tokenizers.Tokenizer.from_file({str(files / saved.name)!r}).save({str(saved)!r})"
    subprocess.run([python, "-c", program], check=True)
    assert "tokenizers==1.0:SOURCE" in side(saved, "x").error
    assert inspector.compare([files / saved.name, f"tokenizers==1.0:{saved}"], "the flour é<|endoftext|>").passed
    report = inspector.compare([f"tokenizers==1.0:{each}" for each in (saved, SAMPLES / "original.json")], DIVERGING)
    (script := tmp_path / "script.py").write_text(write_script(report))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shown = subprocess.run([python, script], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert "the ids differ" in shown.stderr


def test_a_release_that_does_not_exist():
    assert "Check the release number" in side("tokenizers==0.0.99:sample:port", "x").error


@pytest.mark.parametrize("name", ["tekken_240911.json", "mistral_instruct_tokenizer_240323.model.v3"])
def test_mistrals_own_library_is_a_side(name, tmp_path):
    python = python_for("mistral-common", "1.13", print)
    file = next(Path(python).parents[1].rglob(name))
    program = f"""
from mistral_common.protocol.instruct.request import ChatCompletionRequest as Request
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
tokenizer = MistralTokenizer.from_file({str(file)!r})
print(tokenizer.instruct_tokenizer.tokenizer.encode("Hi, 東京 [INST]", True, False))
print(tokenizer.encode_chat_completion(Request.from_openai([dict(role="user", content="Hi")])).tokens)
print(tokenizer.encode_chat_completion(Request.from_openai({MESSAGES}, continue_final_message=True)).tokens)
"""
    text_ids, chat_ids, open_ids = subprocess.check_output([python, "-c", program], text=True).splitlines()
    spec = f"mistral-common==1.13:{file}"
    report = inspector.compare([spec], "Hi, 東京 [INST]", add_special=True)
    assert (str(report.sides[0].ids), report.passed) == (text_ids, True)
    report = inspector.chat([spec], [{"role": "user", "content": "Hi"}])
    assert (str(report.sides[0].ids), report.passed) == (chat_ids, True)
    whole = inspector.chat([spec], MESSAGES * 2)
    assert (whole.passed, whole.sides[0].decoded.count("</s>")) == (True, 2)
    report = inspector.chat([spec], {"messages": MESSAGES, "continue_final_message": True})
    assert (str(report.sides[0].ids), report.passed) == (open_ids, True)
    if name.startswith("tekken"):
        (tmp_path / "tekken.json").symlink_to(file)
        assert inspector.compare([spec, tmp_path], "Hi, 東京").passed
        assert "mistral-common==" in side(f"transformers:{tmp_path}", "Hi").error
