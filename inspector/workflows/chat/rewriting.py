"""Tell what a server does to a request from a difference between templates.

The other side renders the chat in each form that the server is known to give one. If that gives the server's text, the
templates agree, and the fewest rewrites that do so are the cause.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

from inspector.comparison.side import Side
from inspector.engines.base import Engine
from inspector.model.chat import Chat
from inspector.model.dialect import Dialect, Rewrite
from inspector.model.findings import Facts, Words
from inspector.model.text import shared_ends
from inspector.model.wording import joined, letter, sentences
from inspector.workflows.chat.edits import edits_between
from inspector.workflows.chat.place import Place
from inspector.workflows.chat.rendering import Renderer

_MOST_FORMS = 400
_MOST_MEASURED = 20_000  # characters; longer texts are compared only by their ends


class Form(NamedTuple):
    chat: Chat
    rewrites: tuple[Rewrite, ...] = ()


class RewriteTrial(NamedTuple):
    """The nearest that one side comes to a server's text."""

    server: int
    rewrites: tuple[Rewrite, ...]
    text: str
    served: str
    unrepeated: tuple[Rewrite, ...]  # what else the server does to this chat

    @property
    def is_same(self) -> bool:
        return self.text == self.served


@dataclass(frozen=True)
class Rewritten(Facts):
    code = "rewritten-request"
    server: int
    rewrites: tuple[Rewrite, ...]
    place: Place

    @property
    def is_routine(self) -> bool:
        return all(each.is_routine for each in self.rewrites)

    @property
    def is_repeated(self) -> bool:
        return all(each.forms for each in self.rewrites)

    def words(self, sides: Sequence[int]) -> Words:
        server, other = letter(self.server), letter(sum(sides) - self.server)
        fixes = (each.fix for each in self.rewrites if self.is_routine or not each.is_routine)
        outcome = f"With the same done to the request, {other} gives the text of {server}: their templates agree on it."
        return (
            sentences(
                f"{server} {joined(each.does for each in self.rewrites)}.",
                self.place.words(sides),
                outcome if self.is_repeated else "We can't repeat that, so their templates may differ too.",
            ),
            sentences(*dict.fromkeys(fixes)) or None,
        )


def forms_of(chat: Chat, dialect: Dialect) -> list[Form]:
    """Those with the fewest rewrites come first."""
    forms = {_key(Form(chat)): Form(chat)}
    for rewrite in (each for each in dialect.rewrites if each.forms and each.concerns(chat)):
        for new in list(islice(_rewritten(list(forms.values()), rewrite), _MOST_FORMS)):
            if len(forms.setdefault(key := _key(new), new).rewrites) > len(new.rewrites):
                forms[key] = new
        forms = dict(sorted(forms.items(), key=lambda item: len(item[1].rewrites))[:_MOST_FORMS])
    return list(forms.values())


def _rewritten(forms: list[Form], rewrite: Rewrite) -> Iterator[Form]:
    assert rewrite.forms
    for form in (each for each in forms if all(done.does != rewrite.does for done in each.rewrites)):
        yield from (Form(chat, (*form.rewrites, rewrite)) for chat in rewrite.forms(form.chat))


def _key(form: Form) -> str:
    """A template may show the order of keys, so that counts."""
    return json.dumps([form.chat.body, [each.does for each in form.rewrites if each.edit]], default=repr)


def try_rewrites(
    sides: Sequence[Side], renderer: Renderer, server: int, other: int, served: str, around: tuple[str, str] = ("", "")
) -> RewriteTrial | None:
    """None if the first is no server, or the other renders no form of the chat.

    `served` has the markers that the server adds as it encodes, and `around` holds those that the other side adds.
    """
    chat, dialect = renderer.chat, sides[server].dialect()
    if not dialect or chat.template:
        return None
    forms, texts = forms_of(chat, dialect), dict[str, tuple[Rewrite, ...]]()
    for form, text in zip(forms, renderer.texts(sides[other], [form.chat for form in forms]), strict=True):
        if text is not None:
            text = text.join(around)
            for edit in (each.edit for each in form.rewrites if each.edit):
                text = edit(text, chat, served)
            texts.setdefault(text, form.rewrites)
    if dialect.gives_only_ids and served not in texts:
        texts = _decoded_alike(sides[server], texts)
    if not texts:
        return None
    text = served if served in texts else min(texts, key=partial(_distance, served))
    unrepeated = tuple(each for each in dialect.rewrites if not each.forms and each.concerns(chat))
    return RewriteTrial(server, texts[text], text, served, unrepeated)


def nearest(trials: Iterable[RewriteTrial | None]) -> RewriteTrial | None:
    return min(filter(None, trials), key=lambda trial: _distance(trial.served, trial.text), default=None)


def _decoded_alike(server: Side, texts: dict[str, tuple[Rewrite, ...]]) -> dict[str, tuple[Rewrite, ...]]:
    """The server's text was decoded from ids, which can move spaces and drop characters. So these are too."""
    ids = server.ask(Engine.encode_many, list(texts), False, True)
    if not (decoded := ids and server.ask(Engine.decode_each, ids)):
        return texts
    found: dict[str, tuple[Rewrite, ...]] = {}
    for text, rewrites in zip(decoded, texts.values(), strict=True):
        found.setdefault(text or "", rewrites)
    return found


def _distance(served: str, text: str) -> int:
    if len(text) > _MOST_MEASURED:
        return max(len(text), len(served)) - sum(shared_ends(text, served))
    edits = edits_between(text.encode(errors="replace"), served.encode(errors="replace"), [], [])
    return sum(end - start + own_end - own_start for start, end, own_start, own_end in edits)
