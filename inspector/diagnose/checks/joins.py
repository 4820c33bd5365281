"""Check that a prompt and its completion, encoded apart, give the ids of the whole text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from inspector.diagnose.checks.detector import CannotRun, Detector, NotApplicable
from inspector.diagnose.side_run import SideRun
from inspector.model.chat_report import Prompt
from inspector.model.findings import Facts, Finding, Limit, Words
from inspector.model.text import count, shared_start
from inspector.model.tokens import Tokens
from inspector.model.wording import each_of, excerpt, pieces, quoted


def broken_join(whole: Sequence[int], prompt: Sequence[int], completion: Sequence[int] | None) -> int | None:
    """The index of the first id at which the parts depart from the whole, or None if they join up.

    A chat's reply is never encoded by itself. So there `completion` is None, and the whole must start with the prompt.

    >>> broken_join([1, 2, 3], [1], [2, 3]), broken_join([1, 2, 3], [1, 9], None)
    (None, 1)
    """
    apart = [*prompt, *(whole[len(prompt) :] if completion is None else completion)]
    return None if apart == list(whole) else shared_start(whole, apart)


@dataclass(frozen=True)
class BrokenJoin(Facts):
    code = "join-boundary"
    sizes: tuple[int, int, int]  # the tokens of the prompt, the completion and the whole
    straddling: tuple[bytes, int] | None  # the piece and id of a token that crosses the join
    together: list[bytes]
    apart: list[bytes]

    def words(self, sides: Sequence[int]) -> Words:
        what = f"At the join the whole has {pieces(self.together)}, and the parts have {pieces(self.apart)}."
        if self.straddling:
            what = f"The token {quoted(self.straddling[0])} ({self.straddling[1]}) straddles the join."
        return (
            f"{each_of(sides)} gives {_parts(self.sizes)}, but {self.sizes[2]:,} for the whole, with other ids. {what}",
            "Encode the whole text, and find the completion in it by offsets. Or end the prompt where a token ends: "
            "a space belongs to the word after it.",
        )


def _parts(sizes: tuple[int, int, int]) -> str:
    return f"{count(sizes[0], 'token')} for the prompt and {sizes[1]:,} for the completion"


@dataclass(frozen=True)
class PromptIsNoPrefix(Facts):
    code = "join-boundary"
    prompt: Prompt
    shared_tokens: int
    prompt_tokens: int
    together: list[bytes]
    apart: list[bytes]

    def words(self, sides: Sequence[int]) -> Words:
        text, whole = self.prompt.text, self.prompt.whole
        what = f"The prompt ends with {pieces(self.apart)}, where the conversation has {pieces(self.together)}."
        fix = "Find the reply by offsets in the whole conversation. Or make the prompt end where a token ends."
        if not whole.startswith(text):
            at = shared_start(text, whole)
            what = f"The prompt has {excerpt(text, at)} where the conversation has {excerpt(whole, at)}."
            fix = (
                "Make the template's generation prompt the exact start of an assistant turn, and keep earlier turns "
                "alike."
            )
        return (
            f"{each_of(sides)} gives the prompt for message {self.prompt.message + 1:,} ids that the conversation "
            f"doesn't start with: they part after {self.shared_tokens:,} of its {self.prompt_tokens:,}. {what}",
            fix,
        )

    @property
    def limit(self) -> Limit:
        return Limit("gives", "some prompts other ids than the whole chat starts with")


def join_boundary(run: SideRun) -> Iterator[Finding]:
    split, chat = run.settings.split_at, run.chat and run.chat.prompt
    if run.chat and all(message["role"] != "assistant" for message in run.chat.chat.messages[1:]):
        raise NotApplicable("the chat has no reply")
    if run.chat and not run.chat.chat.template and run.side.takes_only_prompts:
        raise NotApplicable("it renders only prompts")
    if run.chat and not chat:
        raise (CannotRun if run.chat.render else NotApplicable)("it has no text for the prompt of the last reply")
    if not run.side.can_encode:
        raise NotApplicable("pasted ids can't be run on the two parts")
    if chat:
        whole, prompt, completion = _unmarked(run, chat.whole), _unmarked(run, chat.text), None
    else:
        whole, prompt = _unmarked(run, run.text), _unmarked(run, run.text[:split])
        completion = _unmarked(run, run.text[split:])

    ids, completion_ids = whole.ids.tolist(), None if completion is None else completion.ids.tolist()
    at = broken_join(ids, prompt.ids.tolist(), completion_ids)
    sizes = len(prompt), len(completion_ids or ()), len(whole)
    if at is None:
        if not chat:
            run.notes.append(f"The join is clean: {_parts(sizes)} make up the {len(whole):,} of the whole.")
        return

    place = len((chat.text if chat else run.text[:split]).encode())
    crossing = [] if chat else np.flatnonzero((whole.starts < place) & (whole.ends > place)).tolist()
    together, apart = _pieces(whole)[at : at + 3], (_pieces(prompt) + _pieces(completion))[at : at + 3]
    token = crossing[0] if crossing else min(at, len(ids) - 1)
    span = [min(edge, len(run.data)) for edge in (ids and whole[token].span) or (place, place)]
    if chat:
        kind = "token" if chat.whole.startswith(chat.text) else "text"
        yield PromptIsNoPrefix(chat, at, len(prompt), together, apart).finding([run.index], span=span, kind=kind)
    else:
        straddling = (whole.entries[ids[token]].data, ids[token]) if crossing else None
        yield BrokenJoin(sizes, straddling, together, apart).finding([run.index], span=span)


def _unmarked(run: SideRun, text: str) -> Tokens:
    """Markers are left out, since the caller decides where they go."""
    if (tokens := run.tokens_for(text, replace(run.settings, add_special=False))) is None:
        raise CannotRun("it can't be run on the two parts")
    return tokens.only(np.flatnonzero(~tokens.inserted))


def _pieces(tokens: Tokens | None) -> list[bytes]:
    return [] if tokens is None else [tokens.entries[token_id].data for token_id in tokens.ids.tolist()]


def _has_a_prompt(run: SideRun) -> bool:
    return bool(run.chat) or (run.settings.split_at is not None and not run.settings.as_pair)


DETECTORS = [Detector("join-boundary", join_boundary, _has_a_prompt)]
