"""How fast an audit is, and what it finds: `python -m benchmarks.audit [speed] [single] [recall]`."""

import random
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import median

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.model.codes import CAUSES
from inspector.model.settings import Settings
from inspector.runtime.jobs import run_watched
from inspector.sources import hub
from inspector.sources.hub_source import HubSource
from inspector.workflows.audit import AuditRequest, audit
from tests.helpers.changes import CHANGES, build, canonical, changed
from tests.helpers.harness import TOKINSPECT

MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-t5/t5-small",
    "google-bert/bert-base-uncased",
]
CHAT_MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM3-3B"]
REPEATS = {"merge_missing": 4, "merge_moved": 2, "ids_swapped": 2, "score_changed": 5}  # for each model; else 1 in all


def ordinary_text(megabytes):
    """Prose and code that every machine has: Python's standard library, in documents of 2,000 characters."""
    library = Path(sysconfig.get_path("stdlib"))
    files = [library / "pydoc_data" / "topics.py", *sorted(library.glob("*.py")), *sorted(library.glob("[a-s]*/*.py"))]
    text = "".join(path.read_bytes().decode(errors="ignore") for path in files)[: megabytes * 10**6]
    return [text[start : start + 2_000] for start in range(0, len(text), 2_000)]


def timed_audit(saved, folder, *, stop_at_first=False):
    """The report, and the seconds from loading to its first cause and to its end."""
    paths = [Path(folder, f"{time.monotonic_ns()}-{number}.json") for number in range(2)]
    for path, each in zip(paths, saved, strict=True):
        build(each).save(str(path))
    sides, first = new_sides(list(map(str, paths))), []
    run_sides(sides, "", Settings())
    start = time.perf_counter()

    def watch(progress):
        if not first and any(finding.code in CAUSES for finding in progress.findings):
            first.append(time.perf_counter() - start)
        if first and stop_at_first and progress.share > 0.3:  # a wrong cause would have shown by now
            progress.stop.set()

    report = run_watched(partial(audit, AuditRequest(sides, will_be_saved=False)), watch, can_stop=False)
    return report, first[0] if first else None, time.perf_counter() - start


def large_vocabulary():
    """130,000 tokens of byte-level BPE, trained on XLM-R's pieces so that they span many scripts."""
    folder, _ = hub.fetch(HubSource("FacebookAI/xlm-roberta-base", "", None))
    words = [piece.replace("▁", " ") for piece in Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab()]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=130_000, initial_alphabet=alphabet, special_tokens=["<|end|>"], show_progress=False
    )
    tokenizer.train_from_iterator([*sorted(words), *ordinary_text(1)], trainer)
    return canonical(tokenizer)


def speed(folder):
    saved = large_vocabulary()
    for name in (None, "split_added", "merge_missing", "ids_swapped"):
        other = changed(saved, name, random.Random(0))[0] if name else saved
        report, first, whole = timed_audit([saved, other], folder)
        reached = [each.what for each in report.body.coverage if each.done][-1]
        found = f"first finding after {first:.1f} s" if first else "no finding"
        print(
            f"130,000 tokens, {name or 'unchanged'}: {found}; ended after {whole:.1f} s, done up to “{reached}”",
            flush=True,
        )


def single(folder):
    """The whole command, against a bare load of it through transformers. Files are cached."""

    def seconds(*command):
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, cwd=folder, check=False)
        return time.perf_counter() - start

    for name in CHAT_MODELS:
        loading = sys.executable, "-c", f"import transformers; transformers.AutoTokenizer.from_pretrained({name!r})"
        audits = {"alone": ["-t", name], "against its file": ["-t", f"tokenizers:{name}", "-t", name]}
        commands = [loading, *([TOKINSPECT, "audit", *sides] for sides in audits.values())]
        audits["mended"] = ["-t", name]
        commands.append([TOKINSPECT, "fix", *audits["mended"]])
        loaded, *audited = map(median, zip(*[[seconds(*each) for each in commands] for _ in range(6)][1:], strict=True))
        for what, taken in zip(audits, audited, strict=True):
            print(f"{name} {what}: {taken:.1f} s, {taken / loaded:.2f} times loading it", flush=True)


def changes_behaviour(one, other, touched):
    """Apart from the audit: the model alone, on each touched piece and beside every other piece of the vocabulary."""
    if one.model.__getstate__() == other.model.__getstate__() or not touched:  # a change to the pipeline
        texts = [f"a{space}{piece}{space}b" for piece in touched for space in ("", " ", "  ", "\n")]
        return not texts or any(one.encode(text).ids != other.encode(text).ids for text in texts)
    pieces = list(one.get_vocab())
    chunks = (each for piece in touched for near in ["", *pieces] for each in (piece + near, near + piece))
    return any(
        [t.id for t in one.model.tokenize(each)] != [t.id for t in other.model.tokenize(each)] for each in chunks
    )


def recall(folder):
    documents, tally, chance = ordinary_text(5), Counter(), random.Random(0)
    for number, model in enumerate(MODELS):
        one = Tokenizer.from_file(str(hub.fetch(HubSource(model, "", None))[0] / "tokenizer.json"))
        saved, start = canonical(one), time.perf_counter()
        reference = [one.encode(document).ids for document in documents]
        reference_seconds = time.perf_counter() - start
        report = timed_audit([saved, saved], folder)[0]
        tally["false alarms"] += not report.passed
        names = [name for at, name in enumerate(CHANGES) for _ in range(REPEATS.get(name, at % 2 == number % 2))]
        for name in names:
            if not (result := changed(saved, name, chance)):
                continue
            other, (copy, code, touched) = build(result[0]), result
            report, first, whole = timed_audit([saved, copy], folder, stop_at_first=True)
            named = {each.code for each in report.findings if each.severity != "info"} & CAUSES.keys()
            if not named - {"tie"} and not changes_behaviour(one, other, touched):
                tally["without effect"] += 1
                continue
            start = time.perf_counter()
            read = next((at + 1 for at, each in enumerate(documents) if other.encode(each).ids != reference[at]), None)
            loop = time.perf_counter() - start + reference_seconds * (read or len(documents)) / len(documents)
            tally.update({"changes": 1, "audit": named == {code}, "loop": bool(read)})
            tally.update({"audit seconds": first or whole, "loop seconds": loop})
            if named != {code}:
                print(f"  {model}, {name} {touched}: named {sorted(named)}", flush=True)
    print(
        f"{tally['changes']} changes ({tally['without effect']} more had no effect, or only tipped a tie): "
        f"the audit found and named {tally['audit']} in {tally['audit seconds']:.0f} s; "
        f"a loop over 5 MB found {tally['loop']} in {tally['loop seconds']:.0f} s. "
        f"Alarms on {len(MODELS)} unchanged copies: {tally['false alarms']}."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (speed, single, recall):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(scratch)
