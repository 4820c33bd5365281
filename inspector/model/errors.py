"""Errors that a user can act on. A message gives the cause, then the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class InspectorError(Exception):
    """Bad input, or a tokenizer that can't be loaded."""


class Crashed(InspectorError):
    """A tokenizer raised, died or ran out of time."""


class NeedsTrust(InspectorError):
    """Someone else's link or report asks for something that waits for an explicit yes."""


class HubUnreachable(InspectorError):
    """No network, and no copy in the cache."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing where no known word is close."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(word, list(known), n=1))


def summary(error: BaseException) -> str:
    """A library's exception on one short line."""
    message = " ".join(str(error).split()).encode(errors="backslashreplace").decode()
    return f"{type(error).__name__}: {message[:400]}".rstrip(".: ")


def explain(error: BaseException, *, loading: bool) -> str:
    """What to tell the user of anything that a tokenizer raised."""
    if isinstance(error, InspectorError):
        return str(error)
    if loading:
        return (
            f"The library could not load it ({summary(error)}). Check that its files are whole and its options right."
        )
    return f"It raised {summary(error)}."
