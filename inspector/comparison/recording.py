"""What a link's sender saw. It stands in for sides that can't run here, and the others are checked against it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inspector.comparison.side import Side
from inspector.model.chat import Chat
from inspector.model.report import Case, Replay, SideResult
from inspector.model.settings import Settings
from inspector.model.wording import letter, listed


def recordings_of(
    sides: Sequence[Side], case: Case | None, subject: str | Chat, settings: Settings
) -> list[SideResult | None]:
    """What the sender saw of each side. There is nothing once the text, the chat or a setting has been changed."""
    seen = case.seen if case and (case.chat or case.text, case.settings) == (subject, settings) else []
    origins: list[int | None] = []  # each side's index in the case, since the sides may have been rearranged
    for side in sides:
        origins.append(
            next((at for at, sent in enumerate(seen) if side.has_spec(sent.spec) and at not in origins), None)
        )

    def renumbered(result: SideResult) -> SideResult:
        return replace(result, related=[index for index, origin in enumerate(origins) if origin in result.related])

    return [None if origin is None else renumbered(seen[origin]) for origin in origins]


def stand_in(result: SideResult, recording: SideResult | None) -> SideResult:
    """The recording, if the side could not run here."""
    if not recording or not result.could_not_run:
        return result
    if not recording.has_tokens:
        return replace(result, notes=[f"For the sender: {recording.error}"] if recording.status == "crashed" else [])
    return replace(recording, status=result.status, error=result.error, recorded=True)


def reproduction(results: Sequence[SideResult], recordings: Sequence[SideResult | None]) -> Replay | None:
    seen = {index: sent for index, sent in enumerate(recordings) if sent and (sent.has_tokens or sent.loaded)}
    if not seen or any(result.status == "pending" for result in results):
        return None
    not_run = [index for index in seen if not results[index].loaded]
    changed = [index for index in seen if index not in not_run and not _same(results[index], seen[index])]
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
            ("version", results[index].version, seen[index].version),
            ("Hub commit", results[index].commit, seen[index].commit),
        ):
            if now != then and now and then:
                sentences.append(f"{letter(index)} has {what} {now[:12]} here, and had {then[:12]}.")
    return Replay(False if changed else None if not_run else True, " ".join(sentences))


def _same(now: SideResult, then: SideResult) -> bool:
    one, other = now.tokens, then.tokens
    offsets_same = one.reported is None or other.reported is None or np.array_equal(one.reported, other.reported)
    ids_same = now.has_tokens == then.has_tokens and np.array_equal(one.ids, other.ids)
    return ids_same and offsets_same and now.decoded == then.decoded
