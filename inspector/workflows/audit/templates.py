"""Chats on which two templates differ, made from what the templates themselves read and test."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from jinja2 import Environment, TemplateSyntaxError, nodes

from inspector.comparison.side import Side
from inspector.engines.base import Engine
from inspector.model.chat import Chat
from inspector.workflows.audit.samples import PLAIN, rarer_chats, sample_chats

_GIVEN = {"messages", "tools", "documents", "add_generation_prompt", "raise_exception", "strftime_now"}
_GIVEN |= {"loop", "namespace", "range", "dict", "role", "content"}
_VALUES: list[object] = [True, False, "some text", 1]
_MOST_CHATS, _MOST_TELLING = 6_000, 5
_LONGEST_LITERAL, _LARGEST_NUMBER, _MOST_TURNS = 200, 100_000, 300


def telling_chats(renderer: Side, one: str, other: str) -> list[Chat]:
    """One side renders both templates, since renderers differ on such rare chats."""
    chats = [*rarer_chats(), *islice(_chats_from(one, other), _MOST_CHATS)]
    texts = (renderer.ask(Engine.texts_of, [replace(chat, template=each) for chat in chats]) for each in (one, other))
    rows = zip(chats, *(each or () for each in texts), strict=False)
    # A chat that both render comes first, since one that fails may have been given a value of the wrong type.
    differing = sorted(((None in pair, chat) for chat, *pair in rows if pair[0] != pair[1]), key=lambda row: row[0])
    return [chat for _, chat in differing[:_MOST_TELLING]]


def _chats_from(*sources: str) -> Iterator[Chat]:
    trees = [tree for source in sources if (tree := _parsed(source))]
    found = [node for tree in trees for node in tree.find_all((nodes.Name, nodes.Getattr, nodes.Const))]
    names = [node.name for node in found if isinstance(node, nodes.Name) and not node.name.endswith("_token")]
    constants = [node.value for node in found if isinstance(node, nodes.Const)]
    literals = _distinct([each for each in constants if isinstance(each, str) and 0 < len(each) <= _LONGEST_LITERAL])
    fields = _distinct(
        [*(node.attr for node in found if isinstance(node, nodes.Getattr)), *filter(str.isidentifier, literals)]
    )
    samples = sample_chats()
    plain, with_call = samples[PLAIN], samples["tool calls"]
    bases = [plain, samples["prompts"], replace(samples["system messages"], add_generation_prompt=True), with_call]

    for base in bases:
        yield replace(base, options={"documents": [{"title": "Tides", "text": "There are two a day."}]})
        yield replace(base, variables=dict.fromkeys(_distinct(names), True))
        yield from (replace(base, variables={name: value}) for name in _distinct(names) for value in _VALUES)
    for name, value in _comparisons(trees):
        for base in bases:
            yield from (replace(base, variables={name: value}), _with_field(base, name, value))
    yield from (
        _with_field(base, name, value) for name in fields for value in _VALUES[:3] for base in (plain, with_call)
    )
    for literal in literals:
        yield from (_with_field(bases[2], "content", text) for text in (literal, f"Before {literal} after."))
        yield _with_field(plain, "content", [{"type": literal, "text": "Read this."}])
        yield replace(plain, messages=[{"role": literal, "content": "Be brief."}, *plain.messages])
    for number in dict.fromkeys(each for each in constants if type(each) is int and 1 < each <= _LARGEST_NUMBER):
        yield _with_field(plain, "content", "a" * (number + 1))
        yield replace(plain, messages=plain.messages * min(number + 1, _MOST_TURNS))


def _parsed(source: str) -> nodes.Template | None:
    """Parsing runs nothing of a template."""
    with suppress(TemplateSyntaxError, RecursionError):
        bare = re.sub(r"\{%-?\s*(?:end)?generation\s*-?%\}", "", source)
        return Environment(extensions=["jinja2.ext.loopcontrols"]).parse(bare)
    return None


def _comparisons(trees: list[nodes.Template]) -> Iterator[tuple[str, object]]:
    """Each name in a comparison, with each value in it."""
    for comparison in (node for tree in trees for node in tree.find_all(nodes.Compare)):
        values = [node.value for node in comparison.find_all(nodes.Const)]
        values += [value + 1 for value in values if type(value) is int]
        names = [node.name for node in comparison.find_all(nodes.Name)]
        names += [node.attr for node in comparison.find_all(nodes.Getattr)]
        names += [value for value in values if isinstance(value, str) and value.isidentifier()]
        yield from ((name, value) for name in _distinct(names) for value in values)


def _distinct(names: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name not in _GIVEN]


def _with_field(chat: Chat, name: str, value: object) -> Chat:
    return replace(chat, messages=[message | {name: value} for message in chat.messages])
