"""How often a repair gives the reference's ids: `python -m benchmarks.fix [SEED] [CASES] [MODEL]...`.

One change, or three at once, is made to a real tokenizer. The mended copy is then judged by the tokenizers library
alone, on 100,000 lines that the repair never saw.
"""

import json
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tokenizers import Tokenizer

import inspector
from benchmarks.audit import ordinary_text
from benchmarks.causes import FRAGMENTS, MODELS
from inspector.sources import hub
from inspector.sources.hub_source import HubSource
from tests.helpers.changes import CHANGES, canonical, changed

LINES = 100_000


def mixed_lines(tokenizer, touched, chance):
    """Prose and code, and random mixtures of awkward fragments, special tokens, any token and the changed ones."""

    def text_of(piece):
        token_id = tokenizer.token_to_id(piece)
        return piece if token_id is None else tokenizer.decode([token_id], False)

    lines = [line for text in ordinary_text(2) for line in text.splitlines()][: LINES // 2]
    pieces = sorted(tokenizer.get_vocab())
    pools = [FRAGMENTS, [text_of(piece) for piece in chance.sample(pieces, 20_000)]] * 4
    pools += [[token.content for token in tokenizer.get_added_tokens_decoder().values()]]
    pools += [list(map(text_of, touched[:50]))] if touched else []
    while len(lines) < LINES:
        lines.append("".join(chance.choice(chance.choice(pools)) for _ in range(chance.randint(1, 12))))
    return lines


def seeded(saved, names, number, chance):
    """A copy with that many changes, of the first kinds that apply."""
    copy, applied, touched = saved, [], []
    for name in names:
        with suppress(IndexError, ValueError):  # an earlier change took away what this one would edit
            if len(applied) < number and (result := changed(copy, name, chance)):
                copy, applied, touched = result[0], [*applied, name], touched + result[2]
    return copy, applied, touched


def is_mended(reference, copy, touched, chance):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "port.json").write_text(json.dumps(copy))
        report = inspector.fix([reference, Path(folder, "port.json")], save=Path(folder, "mended.json"))
        mended = Tokenizer.from_file(report.saved or str(Path(folder, "port.json")))
    original = Tokenizer.from_file(str(reference))
    mended_ids, wanted = (
        [each.ids for line in lines for each in tokenizer.encode_batch_fast([line])]
        for lines in [mixed_lines(original, touched, chance)]
        for tokenizer in (mended, original)
    )
    return mended_ids == wanted, report


def main(seed="0", cases="8", *models):
    tally, chance = Counter(), random.Random(seed)
    names = [name for name in CHANGES if name not in ("token_added", "word_added")]  # a repair keeps those
    turn = chance.sample(names, len(names))  # single changes take turns, so that every kind comes up
    for model in models or MODELS:
        reference = hub.fetch(HubSource(model, "", None))[0] / "tokenizer.json"
        saved = canonical(Tokenizer.from_file(str(reference)))
        for case in range(int(cases)):
            number, start = (1, 3)[case % 2], time.monotonic()
            copy, applied, touched = seeded(
                saved, turn if number == 1 else chance.sample(turn, len(turn)), number, chance
            )
            turn.sort(key=lambda name, applied=applied: name in applied)
            is_right, report = is_mended(reference, copy, touched, chance)
            tally[number, is_right] += 1
            print(
                f"{'right' if is_right else 'WRONG'}: {model}, {applied}: {len(report.edits)} edits, "
                f"passed {report.passed}, {time.monotonic() - start:.0f} s {[left.code for left in report.unmended]}",
                flush=True,
            )
    for number in (1, 3):
        print(f"{number} at once: {tally[number, True]} of {tally[number, True] + tally[number, False]} right")


if __name__ == "__main__":
    main(*sys.argv[1:])
