"""Give a data set of chats the checks that one chat gets.

What a template does depends on a chat's shape, and not on its words. So one chat of each shape is checked, for all.
A chat whose words are lost, or are otherwise at fault, has traits that make it a shape of its own.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from inspector.comparison.side import Side
from inspector.datasets.documents import Document
from inspector.datasets.files import Corpus
from inspector.datasets.memory import shard_of
from inspector.datasets.reading import Reader
from inspector.diagnose.checks.dropped_content import parameters_in
from inspector.engines.base import Engine
from inspector.model.chat import Chat, Message, calls_of, function_of, is_media, values_in
from inspector.model.checks import Checklist
from inspector.model.findings import Facts, Finding, Words
from inspector.model.limits import MAX_CHAT_SHAPES, PEEKED_ROWS
from inspector.model.report import Report
from inspector.model.text import count, literal, shared_start
from inspector.model.wording import excerpt, template_of
from inspector.runtime.jobs import Progress
from inspector.workflows.scan.encoding import Encoded, add_traits, encode_whole
from inspector.workflows.scan.workers import WorkerPool

_CHECKS = ("chats", "stops", "pads", "markers", "labels", "replies", "keeps-text", "decodes", "as-saved")
_ODD = {"NoneType", "bool", "dict", "list"}
_COUNTED_FOR_ALL = ("template-error", "template-refused")


@dataclass
class Shapes:
    rows: Counter[object] = field(default_factory=Counter)
    shortest: dict[object, Document] = field(default_factory=dict)
    checks: tuple[str, ...] = _CHECKS
    unkept: int = 0  # rows of the shapes that came after the limit

    def offer(self, shape: object, document: Document, rows: int = 1) -> None:
        if shape not in self.shortest and len(self.shortest) >= MAX_CHAT_SHAPES:
            self.unkept += rows
            return
        self.rows[shape] += rows
        if shape not in self.shortest or document.size < self.shortest[shape].size:
            self.shortest[shape] = document

    def add(self, later: "Shapes") -> None:
        self.unkept += later.unkept
        for shape, document in later.shortest.items():
            self.offer(shape, document, later.rows[shape])


def shapes_in(corpus: Corpus, pool: WorkerPool, progress: Progress) -> Shapes:
    """For the chats behind a trainer's batches. The batches themselves show its labels and its markers."""
    assert corpus.rows is not None
    shapes = Shapes(checks=("chats", "keeps-text"))
    documents = (each for each in Reader(shard_of(corpus.rows, corpus)[0]).documents() if isinstance(each, Document))
    while not progress.stop.is_set() and (some := list(islice(documents, PEEKED_ROWS))):
        add_traits(results := encode_whole([each for each in some if each.chat], pool), pool)
        for result in results:
            if result.document.chat:
                shapes.offer(shape_of(result, pool.sides.markers), result.document)
    return shapes


def shape_of(result: Encoded, markers: re.Pattern[str]) -> object:
    """Which kinds of message follow which, and whether before or after the last question."""
    document = result.document
    assert document.chat
    chat, roles = document.chat, [None, *(message["role"] for message in document.chat.messages)]
    last_question = max((at for at, role in enumerate(roles) if role == "user"), default=0)
    messages = frozenset(
        (roles[at], at < last_question, _form(message, markers)) for at, message in enumerate(chat.messages)
    )
    settings = repr(chat.variables), *chat.options, chat.add_generation_prompt, min(len(chat.tools or ()), 2)
    traits = result.traits, *(_parts_kept(chat, text) for text in (result.texts or {}).values())
    return messages, roles[-1], settings, traits, document.as_stored and _nulls(document.as_stored, chat)


def _parts_kept(chat: Chat, text: str) -> tuple[bool, bool]:
    """Whether a rendering holds each message's text as it is, and the name of each of the tools' parameters."""
    said = (content for message in chat.messages if isinstance(content := message.get("content"), str))
    return all(each.strip() in text for each in said), all(str(path[-1]) in text for path in parameters_in(chat.tools))


def _form(message: Message, markers: re.Pattern[str]) -> object:
    content, called = message.get("content"), calls_of(message)
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, default=str)
    parts = (
        frozenset(str(part.get("type")) for part in content if isinstance(part, dict))
        if isinstance(content, list)
        else bool(content)
    )
    arguments = frozenset(_types_in(function_of(call).get("arguments")) for call in called)
    keys = frozenset(key for key, value in message.items() if value)
    return message["role"], keys, parts, min(len(called), 2), arguments, frozenset(markers.findall(text))


def _types_in(arguments: object) -> object:
    """A template may write a null, a truth value or a list in a wrong form, and a string in the right one."""
    return type(arguments).__name__, frozenset(
        type(each).__name__ for each in islice(values_in(arguments), 1, None)
    ) & _ODD


def _nulls(stored: Chat, chat: Chat) -> object:
    """Where Arrow added keys: in the tools, or in which fields of the messages."""
    pairs = zip(stored.messages, chat.messages, strict=False)
    fields = frozenset(
        (key, key in own) for message, own in pairs for key in message if key not in own or message[key] != own[key]
    )
    return stored.tools != chat.tools, fields


def has_media(chat: Chat) -> bool:
    contents = (message.get("content") for message in chat.messages)
    return any(is_media(part) for content in contents if isinstance(content, list) for part in content)


@dataclass(frozen=True)
class NullKeys(Facts):
    code = "content-mangled"
    meant: str
    stored: str | None  # None if the template fails on it

    def words(self, sides: Sequence[int]) -> Words:
        at = shared_start(self.meant, self.stored or "")
        does = (
            "fails on those"
            if self.stored is None
            else f"writes those out: {excerpt(self.stored, at)} in place of {excerpt(self.meant, at)}"
        )
        return (
            f"Arrow gives each object the keys of all others in its column, set to null. {template_of(sides)} {does}.",
            "Drop the null keys before the template runs, or store the tools and the arguments as JSON.",
        )


def chat_findings(
    shapes: Shapes,
    sides: Sequence[Side],
    on_chat: Callable[[Document], Report],
    checklist: Checklist,
    progress: Progress,
) -> list[Finding]:
    """Each is counted in rows."""
    findings: dict[object, Finding] = {}
    checked, passed = 0, set[str]()
    for number, (shape, rows) in enumerate(shapes.rows.most_common(), 1):
        if progress.stop.is_set():
            break
        progress.update(1, f"Checking kind {number} of {len(shapes.rows)} of chat")
        document = shapes.shortest[shape]
        report = on_chat(document)
        own = [
            found for found in report.findings if found.check in shapes.checks and found.code not in _COUNTED_FOR_ALL
        ]
        for found in (each for each in (*own, *_null_keys(document, sides)) if _is_about_the_row(each)):
            first = findings.setdefault(found.key, _at(document, found, report))
            findings[found.key] = replace(first, count=first.count + rows)
        for check in (each for each in report.checks if each.id in shapes.checks):
            passed |= {check.id} if check.state == "passed" else set()
            if check.state == "unchecked" and check.id not in checklist:
                checklist.leave(check.id, f"At {literal(str(document.place))}: {check.detail}")
        checked += rows
    for question in passed:
        checklist.saw(
            question, f"in {count(checked, 'chat')}, by one of each of their {count(len(shapes.rows), 'shape')}"
        )
    if left := shapes.rows.total() + shapes.unkept - checked:
        checklist.leave("chats", f"{count(left, 'chat')} of rarer shapes got no check of what the template does.")
    return list(findings.values())


def _is_about_the_row(finding: Finding) -> bool:
    """A loader's change is only a warning where it shows on another text."""
    return finding.severity == "error" or (finding.severity == "warning" and finding.check != "as-saved")


def _at(document: Document, finding: Finding, report: Report) -> Finding:
    """Without its facts, since its words must not be made again from those."""
    finding = finding.about([]) if len(report.sides) == 1 and finding.facts else finding
    where = f"One such row is at {literal(str(document.place))}."
    message, summary = f"{finding.message} {where}", finding.summary and f"{finding.summary} {where}"
    return replace(finding, message=message, summary=summary, count=0, span=None, example=report, facts=None)


def _null_keys(document: Document, sides: Sequence[Side]) -> Iterator[Finding]:
    for index, side in enumerate(sides) if document.chat and document.as_stored else ():
        assert document.chat and document.as_stored
        meant, stored = side.ask(Engine.texts_of, [document.chat, document.as_stored]) or (None, None)
        if meant is not None and meant != stored:
            yield NullKeys(meant, stored).finding([index], confidence="proved", kind="null-keys")
