"""The checks that belong to a chat. Each looks at one side on its own text, and words its message with no subject."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from inspector.analysis.chat.edits import Overlay
from inspector.analysis.chat.rendering import Renderer
from inspector.analysis.chat.speakers import Speaker, tokens_of
from inspector.analysis.checks.common import CannotRun
from inspector.analysis.checks.joins import duplicate_marker
from inspector.analysis.lane import Lane
from inspector.analysis.subject import Subject
from inspector.analysis.verdict import assemble, listed
from inspector.analysis.wording import excerpt, pieces, quoted
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding, NotRun
from inspector.model.notation import KINDS
from inspector.model.report import Settings, Side
from inspector.model.text import Mask, shared_start
from inspector.model.tokens import Tokens


@dataclass(frozen=True)
class Hearing:
    lanes: Sequence[Lane]
    index: int
    speaker: Speaker
    renderer: Renderer

    def run(self, text: str, *, add_special: bool = False) -> Side:
        if self.lanes[self.index].is_pasted:
            raise CannotRun("pasted ids can't be run on another text")
        side = self.lanes[self.index].run(text, Settings(add_special), self.lanes).side
        if not side.has_tokens:
            raise CannotRun("it crashed on the text for this check")
        return side


def doubled_marker(hearing: Hearing) -> Iterator[Finding]:
    text = hearing.speaker.basis
    again = assemble(text, Settings(add_special=True), [hearing.run(text, add_special=True)])
    for finding in duplicate_marker(Subject([hearing.lanes[hearing.index]], again, 0)):
        is_so_already = again.sides[0].ids == hearing.speaker.side.ids
        condition = " That happens once its rendered text is encoded again with special tokens added."
        yield replace(finding, message=finding.message + condition * (not is_so_already))


def special_in_content(hearing: Hearing) -> Iterator[Finding]:
    speaker, tokens = hearing.speaker, hearing.speaker.side.tokens
    is_control = tokens.kinds == KINDS.index("special")
    if not speaker.side.vocabulary_size:
        is_control = _controls_by_trial(hearing)
    found = [
        (content, at)
        for content, (first, last) in zip(speaker.contents, tokens_of(tokens, speaker.contents), strict=True)
        for at in (first + np.flatnonzero(is_control[first:last])).tolist()
    ]
    if found:
        content, at = found[0]
        role = quoted(hearing.renderer.chat.messages[content.message]["role"])
        yield Finding(
            "special-in-content",
            "error",
            "observed",
            [],
            f"turns {quoted(tokens.entries[tokens[at].id].data)} in message {content.message + 1:,} ({role}) into the "
            f"control token {tokens[at].id}. The model can't tell it from one that the template wrote.",
            "Remove or escape such text before rendering, or encode the messages' own text without parsing special "
            "tokens.",
            tokens[at].span,
            count=len(found),
        )


def _controls_by_trial(hearing: Hearing) -> Mask:
    """Where a side doesn't list its control tokens, they are those that it spells out once parsing is off."""
    lane, tokens = hearing.lanes[hearing.index], hearing.speaker.side.tokens
    parsed, spelled = (lane.run(hearing.speaker.basis, Settings(False, on), hearing.lanes).side for on in (True, False))
    declared = tokens.kinds == KINDS.index("special")
    if not spelled.has_tokens or parsed.ids == spelled.ids:
        if not declared.any():
            raise CannotRun("it doesn't say which tokens are special")
        return np.asarray(declared)
    # A neighbour may be cut anew too, but it keeps its id when it stands alone.
    gone = np.setdiff1d(tokens.ids[~tokens.inserted], spelled.tokens.ids).tolist()
    texts = [tokens.entries[each].data.decode(errors="replace") for each in gone]
    on, off = (lane.encode_many(texts, Settings(False, parse)) for parse in (True, False))
    return np.isin(tokens.ids, [each for each, one, other in zip(gone, on, off, strict=True) if one != other])


def prompt_boundary(hearing: Hearing) -> Iterator[Finding]:
    reply = hearing.renderer.reply
    if reply is None:
        raise CannotRun("the chat has no assistant message to follow a prompt")
    if not hearing.speaker.join:
        raise CannotRun("no template gave it a text for the prompt alone")
    prompt_text, whole_text = hearing.speaker.join
    prompt, whole = (_unmarked(hearing.run(text).tokens) for text in (prompt_text, whole_text))
    at = shared_start(prompt.ids.tolist(), whole.ids.tolist())
    if at == len(prompt):
        return
    if is_in_text := not whole_text.startswith(prompt_text):
        place = shared_start(prompt_text, whole_text)
        what = f"The prompt has {excerpt(prompt_text, place)} where the conversation has {excerpt(whole_text, place)}."
        fix = (
            "Make the template's generation prompt the exact start of an assistant turn, and keep earlier turns alike."
        )
    else:
        alone, together = ([some.entries[each].data for each in some.ids[at : at + 3]] for some in (prompt, whole))
        what = f"The prompt ends with {pieces(alone)}, where the conversation has {pieces(together)}."
        fix = "Find the reply by offsets in the whole conversation. Or make the prompt end where a token ends."
    size = len(hearing.speaker.data)
    span = whole[at].span if at < len(whole) else None
    yield Finding(
        "join-boundary",
        "error",
        "observed",
        [],
        f"gives the prompt for message {reply + 1:,} ids that the conversation doesn't start with: they part after "
        f"{at:,} of its {len(prompt):,}. {what}",
        fix,
        [min(edge, size) for edge in span or (size, size)],
        kind="text" if is_in_text else "token",
    )


def _unmarked(tokens: Tokens) -> Tokens:
    return tokens.only(np.flatnonzero(~tokens.inserted))


RUNNERS: dict[str, Callable[[Hearing], Iterator[Finding]]] = {
    "duplicate-marker": doubled_marker,
    "special-in-content": special_in_content,
    "join-boundary": prompt_boundary,
}


def run_checks(
    lanes: Sequence[Lane], speakers: Sequence[Speaker], renderer: Renderer, overlays: Sequence[Overlay]
) -> tuple[list[Finding], list[NotRun]]:
    alike: dict[tuple[str, str], Finding] = {}
    not_run = []
    for code, check in RUNNERS.items():
        for index, speaker in enumerate(speakers):
            try:
                if not speaker.rendering:
                    raise CannotRun("it did not run on this chat")
                for finding in check(Hearing(lanes, index, speaker, renderer)):
                    laid = replace(finding, sides=[], span=overlays[index].span(finding.span))
                    alike.setdefault((code, finding.message), laid).sides.append(index)
            except (CannotRun, InspectorError) as reason:
                not_run.append(NotRun(code, index, str(reason)))
    findings = []
    for finding in alike.values():
        failing = {side for each in alike.values() if each.key[:2] == finding.key[:2] for side in each.sides}
        who = f"{'Each of ' * (len(finding.sides) > 1)}{listed(finding.sides)}"
        severity = "warning" if len(failing) == len(speakers) > 1 else finding.severity
        findings.append(replace(finding, message=f"{who} {finding.message}", severity=severity))
    return findings, not_run
