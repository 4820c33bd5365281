"""What a server does to a request before its template sees it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from inspector.model.chat import Chat


def _as_it_is(chat: Chat) -> list[Chat]:
    return [chat]


@dataclass(frozen=True)
class Rewrite:
    """One thing that a server may do. Whether it did so to a chat is found by experiment."""

    does: str  # the rest of a sentence about the server
    fix: str | None
    # The chats that its template may get instead. None if we can't repeat what it does.
    forms: Callable[[Chat], Iterable[Chat]] | None = _as_it_is
    # What becomes of a template's text, given the chat as it was sent and the server's own text.
    edit: Callable[[str, Chat, str], str] | None = None
    concerns: Callable[[Chat], object] = bool
    is_routine: bool = False  # whether it comes with that server, so that nothing in the model or the messages is amiss


@dataclass(frozen=True)
class Dialect:
    rewrites: Sequence[Rewrite]  # in the order in which they apply
    takes_only_prompts: bool = False  # whether every text that it renders is one for the model to continue
    gives_only_ids: bool = False  # if so, a chat's text is its ids, decoded
    template_fix: str | None = None  # how to change its template, if that is not Jinja
