"""How often the cause that we name is the right one: `python -m benchmarks.causes [SEED] [MODEL]...`.

One, two or three changes of known kinds are made to a real tokenizer. The two are then compared on random texts that
show them, once with the changed copy seen whole, and once as a function that gives only ids. A cause is wrong if no
change was of its kind. An answer is complete if it names each change without which the copy gives that text other ids.
"""

import json
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice, product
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
from tests.helpers.changes import CHANGES, build, canonical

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
TO_THE_VOCABULARY = (*ONE_PIECE_CHANGES, "ids_shifted")
COPIES = {1: len(CHANGES), 2: 8, 3: 6}  # of each model, by the number of changes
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


def judged(sides, text, made, needed):
    report = explain(sides, run_sides(sides, text, Settings(add_special=True)), checks=(), tries_fixes=False)
    named = {finding.code for finding in report.findings} & CAUSES.keys()
    is_complete = named and named >= needed and "unexplained" not in named
    return "wrong" if named - made - {"unexplained"} else "right" if is_complete else "incomplete", named


def with_changes(saved, names, seed):
    """The copy and the pieces touched. Each change has its own seed, so that it is the same without the others."""
    copy, touched = json.loads(json.dumps(saved)), []
    for name in names:
        chance = random.Random(f"{seed} {name}")
        # Many pieces are changed, so that the texts don't all show the same one.
        for _ in range(12 if name in ONE_PIECE_CHANGES else 1):
            if (pieces := CHANGES[name][1](copy, chance)) is None:
                return None, []
            touched += pieces
    return build(copy), touched


def combinations(size, chance):
    """Changes with different causes, of which at most one is to the vocabulary, so that each can be left out."""
    if size == 1:
        yield from ([name] for name in CHANGES)
    # Another change may need the special token that one unlists.
    names = [name for name in CHANGES if name not in ("decoder_changed", "special_unlisted")]
    while size > 1:
        some = sorted(chance.sample(names, size), key=lambda name: (name not in TO_THE_VOCABULARY, names.index(name)))
        if len({CHANGES[name][0] for name in some}) == size and sum(name in TO_THE_VOCABULARY for name in some) < 2:
            yield some


def measure(seed, model):
    path = Path(model) if Path(model).exists() else hub.fetch(HubSource(model, "", None))[0] / "tokenizer.json"
    one, tally = Tokenizer.from_file(str(path)), Counter()
    saved, [reference] = canonical(one), new_sides([one])
    prose = [f" {word}" for word in " ".join(ordinary_text(1)[:100]).split()]
    for size, most in COPIES.items():
        chance = random.Random(f"{seed} {model} {size}")
        copies = ((names, *with_changes(saved, names, f"{seed} {model}")) for names in combinations(size, chance))
        for names, other, touched in islice((each for each in copies if each[1]), most):
            made = {CHANGES[name][0] for name in names}
            without = {
                CHANGES[name][0]: with_changes(saved, [each for each in names if each != name], f"{seed} {model}")[0]
                for name in (names if size > 1 else ())
            }
            whole, only_ids = new_sides(
                [other, lambda text, add_special, other=other: other.encode(text, add_special_tokens=add_special).ids]
            )
            for text in islice(texts_that_show(one, other, touched, prose, chance), TEXTS_PER_CHANGE):
                ids = other.encode(text).ids
                needed = {code for code, copy in without.items() if copy and copy.encode(text).ids != ids}
                for view, side in (("whole", whole), ("ids only", only_ids)):
                    if view == "whole" or made != {"decoding"}:
                        outcome, named = judged([reference, side], text, made, needed)
                        tally[size, view, outcome] += 1
                        if outcome != "right":
                            print(f"  {outcome}: {model}, {names}, {view}, {text!r}: {sorted(named)}", flush=True)
    return tally


def main(seed="0", *models):
    with ProcessPoolExecutor(2) as pool:
        tally = sum(pool.map(partial(measure, seed), models or MODELS), Counter())
    for view, size in product(("whole", "ids only"), COPIES):
        right, incomplete, wrong = (tally[size, view, outcome] for outcome in ("right", "incomplete", "wrong"))
        total = right + incomplete + wrong
        print(f"{view}, {size} at once: {right} right of {total}, {incomplete} incomplete, {wrong} wrong")


if __name__ == "__main__":
    main(*sys.argv[1:])
