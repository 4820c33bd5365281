"""How often the cause that we name is the right one: `python -m benchmarks.causes [SEED] [MODEL]...`.

One change of a known kind is made to a real tokenizer. The two are then compared on random texts that show it, once
with the changed copy seen whole, and once as a function that gives only ids.
"""

import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tokenizers import Tokenizer

from benchmarks.audit import ordinary_text
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.diagnose.explanation import explain
from inspector.model.codes import CAUSES
from inspector.model.settings import Settings
from inspector.sources import hub
from inspector.sources.hub_source import HubSource
from tests.helpers.changes import CHANGES, build, canonical, changed

MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM3-3B",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-t5/t5-small",
    "google-bert/bert-base-uncased",
    "FacebookAI/xlm-roberta-base",
]
TEXTS_PER_CHANGE = 12
ONE_PIECE_CHANGES = ("merge_missing", "merge_moved", "score_changed", "piece_missing", "ids_swapped")
FRAGMENTS = [
    *(" ", " ", "  ", "\n", "\n\n", "\t", ".\n", "1932", " 2500", "3.14", " it's", " IT'S", "’s", "é", "e\u0301", "ﬁ"),
    *("²", " Straße", " 東京", " Москва", " مرحبا", "🦊", "𝄞", " camelCase", "()", "--", " $5"),
]


def texts_that_show(one, other, touched, prose, chance):
    """Random texts on which the two give different ids or decode them differently."""

    def result(tokenizer, text):
        ids = tokenizer.encode(text).ids
        return ids, tokenizer.decode(ids, False)

    known = [(piece, one.token_to_id(piece)) for piece in chance.sample(touched, min(len(touched), 40))]
    words = [piece if token_id is None else one.decode([token_id], False) for piece, token_id in known]
    for _ in range(40 * TEXTS_PER_CHANGE):
        pools = [prose, prose, FRAGMENTS, *([words] if words else [])]
        text = "".join(chance.choice(chance.choice(pools)) for _ in range(chance.randint(1, 16)))
        if result(one, text) != result(other, text):
            yield text


def judged(sides, text, code):
    report = explain(sides, run_sides(sides, text, Settings(add_special=True)), checks=())
    named = {finding.code for finding in report.findings} & CAUSES.keys() - {"unexplained"}
    return "wrong" if named - {code} else "right" if named else "unexplained", named


def measure(seed, model):
    path = Path(model) if Path(model).exists() else hub.fetch(HubSource(model, "", None))[0] / "tokenizer.json"
    one, tally = Tokenizer.from_file(str(path)), Counter()
    saved, [reference] = canonical(one), new_sides([one])
    prose = [f" {word}" for word in " ".join(ordinary_text(1)[:100]).split()]
    for name in CHANGES:
        chance = random.Random(f"{seed} {model} {name}")
        if not (result := changed(saved, name, chance)):
            continue
        copy, code, touched = result
        for _ in range(11 if name in ONE_PIECE_CHANGES else 0):  # so that the texts don't all show the same piece
            touched += CHANGES[name][1](copy, chance)
        other = build(copy)
        whole, only_ids = new_sides(
            [other, lambda text, add_special, other=other: other.encode(text, add_special_tokens=add_special).ids]
        )
        for _, text in zip(range(TEXTS_PER_CHANGE), texts_that_show(one, other, touched, prose, chance), strict=False):
            for view, side in (("whole", whole), ("ids only", only_ids)):
                if view == "whole" or code != "decoding":
                    outcome, named = judged([reference, side], text, code)
                    tally[view, outcome] += 1
                    if outcome != "right":
                        print(f"  {outcome}: {model}, {name}, {view}, {text!r}: {sorted(named)}", flush=True)
    return tally


def main(seed="0", *models):
    with ProcessPoolExecutor(2) as pool:
        tally = sum(pool.map(partial(measure, seed), models or MODELS), Counter())
    for view in ("whole", "ids only"):
        right, unexplained, wrong = (tally[view, outcome] for outcome in ("right", "unexplained", "wrong"))
        total = right + unexplained + wrong
        print(f"{view}: {right} right of {total} ({right / total:.1%}), {unexplained} unexplained, {wrong} wrong")


if __name__ == "__main__":
    main(*sys.argv[1:])
