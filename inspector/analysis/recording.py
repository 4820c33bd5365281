"""What a link's sender saw: it stands in for sides that can't run here, and is the yardstick for those that can."""

from dataclasses import replace

import numpy as np

from inspector.analysis.verdict import listed
from inspector.model.report import Case, Replay, Settings, Side, letter


def seen_by_sender(case: Case | None, origins: list[int | None], text: str, settings: Settings) -> list[Side | None]:
    """Each side's recording, given its index in the case. An edit to the text or the settings voids them all."""
    valid = case and case.seen and (case.text, case.settings) == (text, settings)
    return [case.seen[origin] if case and valid and origin is not None else None for origin in origins]


def stand_in(side: Side, seen: Side | None) -> Side:
    if not seen or side.status not in ("failed", "held"):
        return side
    if not seen.has_tokens:
        return replace(side, notes=[f"For the sender: {seen.error}"] if seen.status == "crashed" else [])
    return replace(seen, status=side.status, error=side.error, recorded=True)


def reproduction(sides: list[Side], recordings: list[Side | None]) -> Replay | None:
    seen = {
        index: each for index, each in enumerate(recordings) if each and (each.has_tokens or each.status == "crashed")
    }
    if not seen or any(side.status == "pending" for side in sides):
        return None
    not_run = [index for index in seen if sides[index].status not in ("ran", "crashed")]
    changed = [index for index in seen if index not in not_run and not _same(sides[index], seen[index])]
    if changed:
        sentences = [f"This no longer reproduces: the result of {listed(changed)} is not what the sender saw."]
    elif not not_run:
        sentences = ["This reproduces: every side gives what the sender saw."]
    else:
        sentences = ["The sides that ran here give what the sender saw."] if len(not_run) < len(seen) else []
    if not_run:
        sentences.append(f"Recorded by the sender, and not checked here: {listed(not_run)}.")
    for index in seen.keys() - not_run:
        for what, now, then in (
            ("version", sides[index].version, seen[index].version),
            ("Hub commit", sides[index].commit, seen[index].commit),
        ):
            if now != then and now and then:
                sentences.append(f"{letter(index)} has {what} {now[:12]} here, and had {then[:12]}.")
    return Replay(False if changed else None if not_run else True, " ".join(sentences))


def _same(now: Side, then: Side) -> bool:
    one, other = now.tokens, then.tokens
    offsets_same = one.reported is None or other.reported is None or np.array_equal(one.reported, other.reported)
    ids_same = now.has_tokens == then.has_tokens and np.array_equal(one.ids, other.ids)
    return ids_same and offsets_same and now.decoded == then.decoded
