"""Check the first side against the ids, the chats and the roles that an earlier audit recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side, new_side
from inspector.diagnose.explanation import quick_findings
from inspector.engines.base import Engine
from inspector.model.audit import Baseline, ChatRecording, Recording
from inspector.model.chat import Chat, read_chat
from inspector.model.checks import Checklist
from inspector.model.errors import InspectorError
from inspector.model.findings import Facts, Finding, Words
from inspector.model.roles import CONVERTED, ROLE_NAMES, RoleRow, role_rows
from inspector.model.settings import Settings, Witness
from inspector.model.text import count, shared_start
from inspector.model.wording import each_of, excerpt, joined, numbers, quoted, token_names
from inspector.runtime.jobs import Progress
from inspector.workflows.audit.examiner import core_of
from inspector.workflows.audit.templates import telling_chats
from inspector.workflows.chat import ChatRequest, chat
from inspector.workflows.chat.lost_template import lacks_a_template, renders_chats

_MOST_EXAMINED = 40
_BATCH = 100  # for a side that is slow to answer
_FIX = "Go back to the release and the files that made the baseline. If the change is meant, record a new one."


@dataclass(frozen=True)
class OtherIdsNow(Facts):
    code = "unexplained"  # the finding takes the code of the cause, if one is found
    changed: int
    total: int
    text: str
    old: list[int]
    new: list[int]

    def words(self, sides: Sequence[int]) -> Words:
        at = shared_start(self.old, self.new)
        return (
            f"{each_of(sides)} gives other ids than the baseline on {self.changed:,} of its {self.total:,} texts. For "
            f"{quoted(self.text)} it gives {numbers(self.new[at:])} where the baseline has {numbers(self.old[at:])}.",
            _FIX,
        )


@dataclass(frozen=True)
class OtherChatNow(Facts):
    code = "template"
    name: str
    old: str | None
    new: str | None

    def words(self, sides: Sequence[int]) -> Words:
        who = each_of(sides)
        if self.old is None or self.new is None:
            return f"{who} {'no longer' if self.new is None else 'now'} renders {self.name}, unlike the baseline.", _FIX
        at = shared_start(self.old, self.new)
        return (
            f"{who} renders {excerpt(self.new, at)} where the baseline has {excerpt(self.old, at)}, in {self.name}.",
            _FIX,
        )


@dataclass(frozen=True)
class OtherRoleNow(Facts):
    code = "special-role"
    old: RoleRow
    new: RoleRow | None

    def words(self, sides: Sequence[int]) -> Words:
        now, then = token_names(self.new.tokens if self.new else []), token_names(self.old.tokens)
        return (
            f"{each_of(sides)} has {now} as its {self.old.role} token ({quoted(self.old.source)}), "
            f"where the baseline has {then}.",
            _FIX,
        )


def check_baseline(side: Side, baseline: Baseline, ignored: Sequence[str], checklist: Checklist) -> list[Finding]:
    findings = list(_other_ids(side, baseline.recordings, examine_all=bool(ignored)))
    seen = [f"the ids of {count(sum(len(each.texts) for each in baseline.recordings), 'text')}"]
    if baseline.chats is not None and (renders_chats(side) or lacks_a_template(side)):
        findings += [facts.finding([0]) for facts in list(_other_chats(side, baseline.chats))[:1]]
        seen += [count(len(baseline.chats), "chat")] if baseline.chats else []
    if baseline.roles and (rows := role_rows(0, side.setup().roles)):
        kinds = {name: role for role, name in ROLE_NAMES.items()}
        changes = {facts.old.role: facts for facts in reversed(list(_other_roles(baseline.roles, rows)))}
        findings += [facts.finding([0], kind=kinds.get(role, role)) for role, facts in changes.items()]
        seen.append("the special roles")
    is_outdated = baseline.chats is None and renders_chats(side)
    checklist.saw(
        "baseline", joined(seen) + (". It holds no chats: record it again to add them" if is_outdated else "")
    )
    if baseline.is_partial:
        checklist.leave("baseline", "The audit that recorded it did not finish. Record it again.")
    return [replace(finding, check="baseline") for finding in findings]


def _other_ids(side: Side, recordings: Sequence[Recording], *, examine_all: bool) -> Iterator[Finding]:
    """A finding for each cause. The old tokenizer is gone, so a witness is the shortest text that was recorded.

    A sample of the changes is enough to fail a build. To pass one by ignoring some causes, all must be examined.
    """
    changed = []
    for recording in recordings:
        settings, texts = Settings(recording.add_special, recording.parse_special), recording.texts
        size = max(len(texts), 1) if side.has_vocabulary else _BATCH
        now = [ids for at in range(0, len(texts), size) for ids in side.encode_many(texts[at : at + size], settings)]
        changed += [
            (text, settings, old, new) for text, old, new in zip(texts, recording.ids, now, strict=True) if old != new
        ]
    changed.sort(key=lambda row: len(row[0]))
    distinct = sorted({core_of(*row[2:]): row for row in reversed(changed)}.values(), key=lambda row: len(row[0]))

    total, seen = sum(len(recording.texts) for recording in recordings), set[tuple[str, str]]()
    for text, settings, old, new in distinct[:: 1 if examine_all else len(distinct) // _MOST_EXAMINED + 1]:
        sides = [side, new_side(f"ids:{old}", side.access)]
        sides[1].is_encoding = True
        report = run_sides(sides, text, settings)
        unplaced = OtherIdsNow(len(changed), total, text, old, new).finding([0], confidence="inferred")
        causes = [cause for cause in quick_findings(sides, report) if cause.check == "same-ids"]
        for cause in causes or ([unplaced] if examine_all or not seen else []):
            if (cause.code, cause.kind) not in seen:
                seen.add((cause.code, cause.kind))
                yield replace(
                    unplaced, code=cause.code, kind=cause.kind, shown_by=Witness(text, settings), example=report
                )


def _other_chats(side: Side, recordings: Sequence[ChatRecording]) -> Iterator[OtherChatNow]:
    """Other ids for the same text are left to the recorded texts, which include these."""
    if bool(recordings) != renders_chats(side):
        yield OtherChatNow("chats", *(("", None) if recordings else (None, "")))
        return
    sources: dict[tuple[str, str], None] = {}
    for recording in recordings:
        sample = read_chat(recording.chat)
        source = side.ask(Engine.own_template, sample)
        # A text with today's date is rendered again, before and after, since the clock may move on in between.
        dated = recording.template if source and "strftime_now" in (recording.template or "") else None
        old = _text_of(side, sample, dated) if dated else recording.text
        now = chat(ChatRequest([side], sample, Settings()), Progress()).sides[0]
        if now.status == "crashed" and not now.template_fault:
            raise InspectorError(str(now.error))
        old = _text_of(side, sample, dated) if dated and old != now.text else old
        if old != now.text and recording.ids != now.ids:
            yield OtherChatNow(recording.name, old, now.text)
        if recording.template and source and recording.template != source:
            sources[recording.template, source] = None
    for old_source, source in sources:
        for sample in telling_chats(side, old_source, source)[:1]:
            yield OtherChatNow("a rarer chat", _text_of(side, sample, old_source), _text_of(side, sample, source))


def _text_of(side: Side, sample: Chat, template: str) -> str | None:
    return side.call(Engine.texts_of, [replace(sample, template=template)])[0]


def _other_roles(old: Sequence[RoleRow], new: Sequence[RoleRow]) -> Iterator[OtherRoleNow]:
    """Another kind of side has other sources, and only those that both have are compared."""
    rows, sources = {(row.role, row.source): row for row in new}, {row.source for row in new}
    is_folder = CONVERTED in sources and any(row.source == CONVERTED for row in old)
    for row in (row for row in old if row.source != CONVERTED):
        now = rows.get((row.role, row.source))
        is_lost = is_folder and (row.role == "stop" or row.source == "as loaded")
        if {*now.tokens} != {*row.tokens} if now else is_lost:
            yield OtherRoleNow(row, now)
