"""The script's last lines. They print what each side gives, and then assert what the finding says is broken."""

from collections.abc import Iterator

import numpy as np

from inspector.formats.script.parts import Part
from inspector.model.chat_report import ChatBody, Prompt
from inspector.model.findings import Finding
from inspector.model.notation import KINDS
from inspector.model.report import Report
from inspector.model.settings import Settings
from inspector.model.text import shared_start, to_characters, whole_characters
from inspector.model.tokens import Tokens
from inspector.model.wording import letter

# The causes that leave the ids equal, each with what differs instead.
_COMPARED = {
    "decoding": ("decoded", "the decoded texts differ"),
    "segment-ids": ("token_type_ids", "the token_type_ids differ"),
}


def showing(report: Report, finding: Finding | None, parts: list[Part], settings: Settings) -> list[str]:
    runs, assertions = [], []
    for part in parts:
        lines, claims = _checked(report, finding, part, settings) if finding else ([], [])
        runs += lines or [f"{part.name} = {part.run(part.text)}"]
        runs += _printed(part)
        assertions += claims
    if not assertions and len(parts) > 1:
        key, failure = _COMPARED.get(finding.code if finding else "", ("ids", "the ids differ"))
        assertions = [_assertion(" == ".join(f"{part.name}[{key!a}]" for part in parts), failure)]
    return runs + assertions


def _checked(report: Report, finding: Finding, part: Part, settings: Settings) -> tuple[list[str], list[str]]:
    """For a check's finding: any runs that replace the plain one, and the assertions."""
    name, text = part.name, part.text
    match finding.code:
        case "join-boundary" if texts := prompt_of(report, part.index):
            prompt, whole = _from(part, texts.text), _from(part, texts.whole)
            claim = f"{name}['ids'][: len({name}['prompt'])] == {name}['prompt']"
            runs = [f"{name} = {part.run(whole)}", f"{name}['prompt'] = {part.run(prompt)}['ids']"]
            return runs, [_assertion(claim, "the conversation does not start with the ids of its prompt")]
        case "join-boundary" if (at := settings.split_at) is not None:
            claim = f"{name}['prompt'] + {name}['completion'] == {name}['ids']"
            runs = [
                f"{name} = {part.run(text)}",
                f"{name}['prompt'] = {part.run(f'{text}[:{int(at)}]')}['ids']",
                f"{name}['completion'] = {part.run(f'{text}[{int(at)}:]')}['ids']",
            ]
            return runs, [_assertion(claim, "prompt and completion give other ids apart than together")]
        case "round-trip" | "text-lost" if "decoded" in part.results:
            comparison = "in" if part.adds_markers else "=="  # markers are decoded too
            return [], [_assertion(f"{text} {comparison} {name}['decoded']", "it decodes to another text")]
        case "duplicate-marker":
            outer, inner = (-1, -2) if finding.kind in ("end, typed", "end, added") else (0, 1)
            return [], [_assertion(f"{name}['ids'][{outer}] != {name}['ids'][{inner}]", "the marker is doubled")]
        case "special-in-content":
            return [], list(_no_control_token(report, finding, part))
        case "offsets" if "offsets" in part.results:
            return [], list(_right_offsets(report, finding, part))
    return [], []


def _printed(part: Part) -> list[str]:
    name, label = part.name, letter(part.index)
    if "offsets" not in part.results:
        return [f"print({label!a}, ascii({name}))"]
    return [
        f"print({label!a}, {{'ids': {name}['ids']}})",
        f"for piece, (start, end) in zip({name}['pieces'], {name}['offsets']):",
        f"    print(f'{{piece!a}} is said to be at {{start}}:{{end}}, which holds {{{part.text}[start:end]!a}}')",
    ]


def _assertion(claim: str, failure: str) -> str:
    return f"assert {claim}, {failure!a}"


def _from(part: Part, text: str) -> str:
    """An expression for another rendering of a chat, which mostly starts as the side's own does."""
    same = shared_start(part.side.text or "", text)
    return f"{part.text}[:{same}]" + (f" + {text[same:]!a}" if text[same:] else "")


def _no_control_token(report: Report, finding: Finding, part: Part) -> Iterator[str]:
    """The span is on the first of its sides, and the others have the same token in the same message."""
    first = report.sides[finding.sides[0]]
    places = [(at, turn) for at in _at(first.tokens, finding) for turn in first.turns if at in range(*turn.tokens)]
    if places:  # several, where the first side's text lacks the message
        at, holder = max(places, key=lambda place: first.tokens.kinds[place[0]] == KINDS.index("special"))
        for low, high in (turn.tokens for turn in part.side.turns if turn.message == holder.message):
            claim = f"{first.tokens[at].id} not in {part.name}['ids'][{low}:{high}]"
            yield _assertion(claim, f"the text of message {holder.message + 1} holds a control token")


def _right_offsets(report: Report, finding: Finding, part: Part) -> Iterator[str]:
    """Spaces are left out, since libraries differ by design in which token gets them."""
    tokens, data = part.side.tokens, report.text.encode()
    places = _at(tokens, finding)
    true = to_characters(data, tokens.starts[places], tokens.ends[places])
    # Where tokens share a span, the one whose offsets are furthest from it.
    for at in [places[np.abs(tokens.reported_or_none[places] - true).sum(axis=1).argmax()]] if places else []:
        own = whole_characters(data, int(tokens.starts[at]), int(tokens.ends[at])).strip()
        yield f"start, end = {part.name}['offsets'][{at}]"
        claim = f"{part.text}[start:end].strip() == {own!a} and end <= len({part.text})"
        yield _assertion(claim, f"the offsets of token {at} miss its text")


def _at(tokens: Tokens, finding: Finding) -> list[int]:
    """The tokens that have the finding's span."""
    start, end = finding.span or (-1, -1)
    return list(np.flatnonzero((tokens.starts == start) & (tokens.ends == end) & ~tokens.inserted).tolist())


def prompt_of(report: Report, side: int) -> Prompt | None:
    prompts = report.body.prompts if isinstance(report.body, ChatBody) else []
    return prompts[side] if side < len(prompts) else None
