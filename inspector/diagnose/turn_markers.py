"""The markers with which a template opens and closes turns, read from its text for a plain chat."""

import re
from dataclasses import dataclass, replace
from functools import partial

from inspector.diagnose.side_run import SideRun
from inspector.diagnose.turns import Render
from inspector.model.chat import Chat, as_parts
from inspector.model.roles import looks_like_marker

QUESTION, REPLY, NEXT = "Which number comes first", "It is 40213", "And which comes last"
# The usual spellings, for a marker that the vocabulary lacks.
_SPELLED = r"<[|｜][^<>\s]+>|<\w+\|>|</?[A-Za-z_][\w:]*>|\[/?[A-Z][A-Z_]+\]"
_REASONING_TAG = re.compile("think|reason", re.IGNORECASE)


def probe(chat: Chat, render: Render) -> Chat:
    """Two questions with a reply between them, for the same template and variables."""
    plain = _plain_probe(chat)
    return as_parts(plain) if takes_only_parts(chat, render) else plain


def _plain_probe(chat: Chat) -> Chat:
    said = [("user", QUESTION), ("assistant", REPLY), ("user", NEXT)]
    return replace(chat, messages=[{"role": role, "content": text} for role, text in said], tools=None).first(3)


def takes_only_parts(chat: Chat, render: Render) -> bool:
    """The template of a model for images may read no string. Its processor, or a server, makes the parts."""
    plain = _plain_probe(chat)
    return REPLY not in (render([plain])[0] or "") and REPLY in (render([as_parts(plain)])[0] or "")


@dataclass(frozen=True)
class TurnMarkers:
    pattern: re.Pattern[str]  # finds any marker
    before_reply: list[str]  # from the end of a question on
    after_reply: list[str]  # up to the next question
    after_last: list[str]  # after a reply that ends the chat
    before_system: list[str]
    text: str  # that they were read from

    @property
    def all(self) -> list[str]:
        return list(dict.fromkeys(self.after_reply + self.before_reply + self.before_system))

    @property
    def closer(self) -> str | None:
        """Of a reply. Some templates have none, and go straight on to the marker that opens a question."""
        return self.after_last[0] if self.closes_only_the_last else next(iter(self.after_reply[:-1]), None)

    @property
    def closes_only_the_last(self) -> bool:
        """Whether a reply in mid-chat alone lacks the marker that closes a question and the last reply."""
        return bool(self.after_last and self.after_reply) and self.before_reply == [
            self.after_last[0],
            *self.after_reply,
        ]

    @property
    def reply_opener(self) -> str | None:
        return next((each for each in self.before_reply if each not in self.closers), None)

    @property
    def question_opener(self) -> str | None:
        return next((each for each in self.after_reply if each not in self.closers), None)

    @property
    def closers(self) -> list[str]:
        """Those after a reply in mid-chat that follow the last one too, or that the first question doesn't follow."""
        opening = self.pattern.findall(self.text.partition(QUESTION)[0])[-len(self.after_reply) :]
        ending = self.after_last if len(self.after_last) < len(self.after_reply) else []
        closing = (each for each in self.after_reply[:-1] if each in ending or each not in opening)
        return [*filter(None, [self.closer]), *closing]


def turn_markers(run: SideRun) -> TurnMarkers | None:
    """None if its template does not render a plain chat."""
    assert run.chat
    chat = run.chat.chat
    return run.side.cached(("turn markers", chat.template, repr(chat.variables)), partial(_read, run))


def _read(run: SideRun) -> TurnMarkers | None:
    assert run.chat and run.chat.render
    chat = probe(run.chat.chat, run.chat.render)
    with_system = replace(chat, messages=[chat.messages[1] | {"role": "system"}, chat.messages[0]])
    text, ended, opened = (each or "" for each in run.chat.render([chat, chat.first(2), with_system]))
    if not (gaps := re.search(f"{QUESTION}(.*?){REPLY}(.*?){NEXT}", text, re.DOTALL)):
        return None
    known = {token.piece for token in run.side.load().special_tokens if looks_like_marker(token.piece)}
    unusual = sorted((piece for piece in known if not re.fullmatch(_SPELLED, piece)), key=len, reverse=True)
    pattern = re.compile("|".join([*map(re.escape, unusual), _SPELLED]))
    before, after, last = (
        [each for each in pattern.findall(gap) if not _REASONING_TAG.search(each)]
        for gap in (*gaps.groups(), ended.partition(REPLY)[2])
    )
    # A default system prompt may name tags of its own, so only the style that no prose has counts there.
    system = [each for each in pattern.findall(opened.rpartition(REPLY)[0]) if each.startswith("<|")]
    return TurnMarkers(pattern, before, after, last, system, text)


def stop_pieces(run: SideRun) -> set[str]:
    """The texts of the tokens that any runtime stops on."""
    stops = run.setup.roles.stops.values() if run.setup.roles else ()
    named = (token.piece for token in run.side.load().special_tokens if "eos" in token.flags)
    return {*named, *(token.piece for tokens in stops for token in tokens if token.piece)}
