import pytest

from inspector import InspectorError
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.model.settings import Settings
from inspector.sources.trust import Access
from inspector.sources.uploads import Uploads
from inspector.ui.opening import open_address
from inspector.ui.workspace import Workspace
from tests.helpers.support import upload

RISKY = [
    "python:os:getcwd",
    "port.py:tokenizer",
    "tokenizers==0.20.0:sample:port",
    "./tokenizer.json",
    "/absent",
    "~/tokenizer.json",
    "tiktoken:a/b/../../tokenizer.json",
    "tiktoken:https://127.0.0.1:1/ranks",
    "server:http://127.0.0.1:1",
    "http://127.0.0.1:1",
    "a/b,trust_remote_code=true",
    "a/b,trust_remote_code=1",
    "a/b,vocab_file=/absent",
    "a/b,subfolder=../..",
    "a/b,cache_dir=.",
]


def outcome(spec, **access):
    return run_sides(new_sides([spec], Access(**access)), "x", Settings()).sides[0]


@pytest.mark.parametrize("spec", RISKY)
def test_risky_sides_wait_for_a_yes_and_a_shared_app_refuses_them(spec):
    assert outcome(spec, trusted=False).status == "held"
    assert "a shared app refuses" in outcome(spec, shared=True).error


@pytest.mark.usefixtures("gpt2")
@pytest.mark.parametrize("spec", ["sample:port,name=x", "gpt2,add_prefix_space=true,trust_remote_code=false"])
def test_harmless_sides_just_run(spec):
    assert outcome(spec, trusted=False, shared=True).status == "ran"


def test_a_path_that_looks_like_a_hub_id_is_still_a_path(files, monkeypatch):
    monkeypatch.chdir(files)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert outcome("spm/tokenizer.model", trusted=False).status == "held"
    assert "Hub" in outcome("spm/tokenizer.model", shared=True).error  # which doesn't reveal that it exists


def test_an_upload_is_its_owners_alone(files):
    uploads = {"abc/tokenizer.json": files / "tokenizer.json"}
    assert outcome("upload:abc/tokenizer.json", shared=True, uploads=uploads).status == "ran"
    assert outcome("upload:abc/tokenizer.json", shared=True).status == "failed"
    assert outcome(f"sample:{files}/tokenizer", shared=True).status == "failed"


@pytest.mark.parametrize("slip", [",", ",revision=main"])
def test_mending_a_slip_in_a_links_side_does_not_allow_it(slip):
    workspace = Workspace(shared=False)
    open_address(workspace, f"/?t=python:os:getcwd{slip}")
    assert run_sides(workspace.sides, "x", Settings()).sides[0].status == "failed"
    workspace.edit(0, "python:os:getcwd")
    assert run_sides(workspace.sides, "x", Settings()).sides[0].status == "held"


def test_uploads_are_told_apart_by_name_and_stay_in_their_folder(files):
    uploads, pair = Uploads(), [(name, (files / name).read_bytes()) for name in ("vocab.json", "merges.txt")]
    with pytest.raises(InspectorError, match="don't make one tokenizer"):
        upload(uploads, [(f"my-{name}", data) for name, data in pair])
    assert outcome(upload(uploads, pair), uploads=dict(uploads.paths)).status == "ran"
    path = uploads.paths[uploads.add([("../../Tokenizer (1).json", b"{}")])]
    assert (path.name, path.parent.name[:11]) == ("tokenizer.json", "tokinspect-")
    del uploads
    assert not path.exists()
