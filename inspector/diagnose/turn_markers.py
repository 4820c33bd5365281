"""The markers with which a template opens and closes turns, read from its text for a plain chat."""

import re
from dataclasses import dataclass, replace
from functools import partial

from inspector.diagnose.side_run import SideRun
from inspector.model.chat import Chat
from inspector.model.roles import looks_like_marker

QUESTION, REPLY, NEXT = "Which number comes first", "It is 40213", "And which comes last"
# The usual spellings, for a marker that the vocabulary lacks.
_SPELLED = r"<[|｜][^<>\s]+>|<\w+\|>|</?[A-Za-z_][\w:]*>|\[/?[A-Z][A-Z_]+\]"
_REASONING_TAG = re.compile("think|reason", re.IGNORECASE)


def probe(chat: Chat) -> Chat:
    """Two questions with a reply between them, for the same template and variables."""
    said = [("user", QUESTION), ("assistant", REPLY), ("user", NEXT)]
    return replace(chat, messages=[{"role": role, "content": text} for role, text in said], tools=None).first(3)


@dataclass(frozen=True)
class TurnMarkers:
    pattern: re.Pattern[str]  # finds any marker
    before_reply: list[str]  # from the end of a question on
    after_reply: list[str]  # up to the next question
    text: str  # that they were read from

    @property
    def all(self) -> list[str]:
        return list(dict.fromkeys(self.after_reply + self.before_reply))

    @property
    def closer(self) -> str | None:
        """Of a reply. Some templates have none, and go straight on to the marker that opens a question."""
        return next(iter(self.after_reply[: len(self.after_reply) - 1]), None)

    @property
    def reply_opener(self) -> str | None:
        return next((each for each in self.before_reply if each not in self._closers), None)

    @property
    def question_opener(self) -> str | None:
        return next((each for each in self.after_reply if each not in self._closers), None)

    @property
    def _closers(self) -> list[str]:
        """Those that come before the first marker that the first question follows too."""
        opening = self.pattern.findall(self.text.partition(QUESTION)[0])[-len(self.after_reply) :]
        return [each for each in self.after_reply[:-1] if each == self.closer or each not in opening]


def turn_markers(run: SideRun) -> TurnMarkers | None:
    """None if its template does not render a plain chat."""
    assert run.chat
    chat = run.chat.chat
    return run.side.cached(("turn markers", chat.template, repr(chat.variables)), partial(_read, run))


def _read(run: SideRun) -> TurnMarkers | None:
    assert run.chat and run.chat.render
    text = run.chat.render([probe(run.chat.chat)])[0] or ""
    if not (gaps := re.search(f"{QUESTION}(.*?){REPLY}(.*?){NEXT}", text, re.DOTALL)):
        return None
    known = {token.piece for token in run.side.load().special_tokens if looks_like_marker(token.piece)}
    unusual = sorted((piece for piece in known if not re.fullmatch(_SPELLED, piece)), key=len, reverse=True)
    pattern = re.compile("|".join([*map(re.escape, unusual), _SPELLED]))
    before, after = (
        [each for each in pattern.findall(gap) if not _REASONING_TAG.search(each)] for gap in gaps.groups()
    )
    return TurnMarkers(pattern, before, after, text)


def stop_pieces(run: SideRun) -> set[str]:
    """The texts of the tokens that any runtime stops on."""
    stops = run.setup.roles.stops.values() if run.setup.roles else ()
    named = (token.piece for token in run.side.load().special_tokens if "eos" in token.flags)
    return {*named, *(token.piece for tokens in stops for token in tokens if token.piece)}
