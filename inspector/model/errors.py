"""Errors that a user can act on. A message gives the cause, then the remedy."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

_REMEDIES = {
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT], "Make room on that disk, or write to another."),
    **dict.fromkeys([errno.EACCES, errno.EPERM], "Check its permissions."),
    **dict.fromkeys([errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG], "Check the path."),
    **dict.fromkeys([errno.EMFILE, errno.ENFILE], "Raise the limit with ulimit -n."),
    errno.EFBIG: "Raise the limit with ulimit -f, or write to another disk.",
    errno.EROFS: "Write to another disk.",
    errno.ENOMEM: "Free some memory.",
}


class InspectorError(Exception):
    """Bad input, or a tokenizer that can't be loaded."""

    def __str__(self) -> str:
        return encodable(super().__str__())


class Crashed(InspectorError):
    """A tokenizer raised an exception, or its process died."""


class TimedOut(Crashed):
    """A tokenizer ran past its time limit, and was stopped."""


class Declined(Crashed):
    """A tokenizer answered with an error of its own, and is still in working order."""


class Unanswered(Declined):
    """A server refused a request, or is not there to ask. That shows no fault, and leaves the request unchecked."""


class OutOfBounds(Unanswered):
    """The server takes no such request by design, as it takes no text over its size limit."""


class TemplateFailed(Crashed):
    """A chat template has a mistake in it, or met something that it did not expect."""


class TemplateRefused(TemplateFailed):
    """A chat template rejected a chat on purpose, with `raise_exception`."""


class Killed(Crashed):
    """Another program ended a tokenizer's process, so the text may not be to blame."""


class NeedsTrust(InspectorError):
    """A side from someone else's link or report may not load until the user allows it."""


class HubUnreachable(InspectorError):
    """There is no network, and no copy in the cache."""


class NeedsOption(InspectorError):
    """The remedy is to set an option. The command calls it by its flag, and the page by its control's label."""

    def __init__(self, before: str, flag: str, after: str) -> None:
        super().__init__(before, flag, after)
        self.before, self.flag, self.after = before, flag, after

    def naming(self, option: str) -> str:
        return encodable(f"{self.before} {option}{self.after}")

    def __str__(self) -> str:
        return self.naming(self.flag)


def encodable(text: str) -> str:
    """Text from outside may hold half a surrogate pair, which no output can. It is shown as its escape."""
    return text.encode(errors="backslashreplace").decode()


def remedy_for(error: OSError) -> str:
    return _REMEDIES.get(error.errno or 0, "Check the file and its disk, and try again.")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no known word is close."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(word, list(known), n=1))


def summary(error: BaseException) -> str:
    """A library's exception on one short line."""
    message = encodable(" ".join(str(error).split()))
    return f"{type(error).__name__}: {message[:400]}".rstrip(".: ")


def user_message(error: BaseException, *, loading: bool) -> str:
    """What to tell the user about anything that a tokenizer raised."""
    if isinstance(error, InspectorError):
        return str(error)
    if loading:
        return (
            f"The library could not load it ({summary(error)}). Check that its files are whole and its options right."
        )
    return f"It raised {summary(error)}."
