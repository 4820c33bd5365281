"""What the checks share."""

from inspector.analysis.subject import Subject
from inspector.model.text import whole_characters


class CannotRun(Exception):
    """The side doesn't show what the check needs. The message says what."""


def span_of(subject: Subject, token: int) -> list[int]:
    return [int(subject.tokens.starts[token]), int(subject.tokens.ends[token])]


def text_under(subject: Subject, token: int) -> str:
    return whole_characters(subject.data, *span_of(subject, token))
