"""A command that is ended, or that can't write, leaves nothing behind and says why."""

import os
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

from inspector.engines.resolving import SAMPLES
from tests.helpers.harness import TOKINSPECT
from tests.helpers.support import PAIR, flags, run


@pytest.mark.slow
@pytest.mark.parametrize(("verb", "number"), [("scan", signal.SIGTERM), ("fix", signal.SIGHUP)])
def test_a_signal_leaves_no_temporary_files(tmp_path, code, verb, number):
    (temporary := tmp_path / "temporary").mkdir()
    (tmp_path / "a.txt").write_text("stall")
    stalling = code(
        "import os, time\ndef tokenizer(text):\n"
        f"    if text == 'stall': os.mkdir({str(temporary / 'stalled')!r}); time.sleep(600)\n    return [1]"
    )
    arguments, sign = {
        "scan": ([*flags(PAIR[0], stalling), "a.txt"], "stalled"),
        "fix": ([*flags(SAMPLES / "original.json", SAMPLES / "port.json"), "--save", "copy.json"], "tokinspect-*"),
    }[verb]
    with subprocess.Popen(
        [TOKINSPECT, verb, *arguments],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        preexec_fn=partial(signal.signal, number, signal.SIG_DFL),  # the tests may run under nohup
    ) as process:
        while not any(temporary.glob(sign)) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        errors = process.communicate(timeout=30)[1]
    assert (process.returncode, errors, list(tmp_path.rglob("*tokinspect-*"))) == (128 + number, b"", [])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="only Linux has a device that is always full")
def test_a_full_disk_is_named():
    arguments = ["compare", *flags(*PAIR), "the"]
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([TOKINSPECT, *arguments], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    for status, _, errors in ((done.returncode, "", done.stderr), run(*arguments, "-o", "/dev/full")):
        assert (status, errors.count("\n")) == (2, 1)
        assert "No space left on device" in errors
        assert "Make room" in errors
