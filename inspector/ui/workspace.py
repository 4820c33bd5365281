"""All that one browser tab holds, and what its user can do to it. Every page reads it, and it survives a reload."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from inspector.comparison.running import Comparer
from inspector.comparison.side import Side, check_side_count, new_side, new_sides
from inspector.comparison.verdict import assemble
from inspector.engines.resolving import spec_of_upload
from inspector.formats.link import read_link
from inspector.model.audit import AuditBody
from inspector.model.bisect import BisectBody
from inspector.model.errors import InspectorError
from inspector.model.fix import FixBody
from inspector.model.report import Case, Report, View
from inspector.model.scan import ScanBody
from inspector.model.settings import Settings
from inspector.model.text import check_text, count
from inspector.sources.trust import Access
from inspector.sources.uploads import SavedFile, Uploads
from inspector.ui.chat_editor import ChatEditor
from inspector.ui.inquiry import Inquiry, Snapshot, Span
from inspector.ui.long_run import LongRun
from inspector.ui.suggestions import EXAMPLE, OFFLINE_EXAMPLE

_PATIENCE_SECONDS = 0.1
_COLD_SECONDS = 0.6
_MOST_UNDOS = 10


@dataclass(frozen=True)
class Undo:
    """What a shrink, a file or another page's case replaced."""

    label: str
    text: str
    settings: Settings
    sides: list[Side] | None = None  # set, with the case and the chat, if those were replaced too
    case: Case | None = None
    chat: ChatEditor | None = None


@dataclass
class Repair:
    run: LongRun[FixBody]  # its last side is the one to mend
    has_lane: bool = False  # whether its copy has been added as a side
    copy: bytes | None = None  # the download, once it has been made


class Workspace:
    def __init__(self, *, shared: bool) -> None:
        self.id = uuid.uuid4().hex
        self.uploads = Uploads()
        self.access = Access(shared=shared, uploads=self.uploads.paths)
        self.sides: list[Side] = []
        self.case: Case | None = None  # the link or report that was opened
        self._comparer = Comparer()
        self.text, self.settings, self.view = "", Settings(), View()
        self.epoch = 0  # counts the times that the server replaced the text, so that the editor can follow
        self.notice: str | None = None
        self.text_problem: str | None = None  # set while the editor holds a text that was refused
        self.report: Report = assemble("", self.settings, [])
        self.inquiry = Inquiry(Snapshot((), self.report, None))
        self.undos: list[Undo] = []
        self.fields: dict[str, Any] = {}  # the values of the other pages' forms
        self.files: dict[str, list[SavedFile]] = {}  # and their uploads
        self.audit: LongRun[AuditBody] | None = None
        self.scan: LongRun[ScanBody] | None = None
        self.bisection: LongRun[BisectBody] | None = None
        self.repair: Repair | None = None
        self.chat, self.chat_epoch = ChatEditor(), 1
        self.has_new_chat = False  # a link or report brought one, and the Chat page has yet to show it
        self._on_example = False
        self._edited = False

    @contextmanager
    def noticing(self) -> Iterator[None]:
        """Show bad input as a notice, and leave the case as it was."""
        self.notice = None
        try:
            yield
        except InspectorError as error:
            self.notice = str(error)

    def stop_runs(self) -> None:
        for run in filter(None, (self.audit, self.scan, self.bisection, self.repair.run if self.repair else None)):
            run.progress.stop.set()

    def open_link(self, link: str) -> None:
        try:
            if "#opened=" in link and not self.access.shared:
                self._open_handed_over(link)
            elif case := read_link(link):
                self.open_case(case)
        finally:
            if not self.epoch:  # a first visit, with no link or a damaged one
                self.open_case(EXAMPLE)
                self._on_example = True

    def _open_handed_over(self, link: str) -> None:
        """A report from `--open`. Only this user could have put it there, so its sides need no consent."""
        from inspector.formats.handover import handed_over  # imported late, so that the first lanes come sooner
        from inspector.formats.json_report import case_of

        if not (handed := handed_over(link)):
            return
        report, is_from_here = handed
        self.open_case(case := case_of(report))
        self.sides = new_sides(case.specs, self.access) if is_from_here else self.sides
        run: LongRun[Any] = LongRun(lambda *_: report, self.tokenizers, {}, "the command")
        self.audit = run if isinstance(report.body, AuditBody) else self.audit
        self.scan = run if isinstance(report.body, ScanBody) else self.scan

    def open_case(self, case: Case) -> None:
        if case.chat:  # Compare gets its text, but what the sender saw is of the chat
            self.chat, self.chat_epoch, self.has_new_chat = ChatEditor(case), self.chat_epoch + 1, True
            case = Case(case.text, case.specs, case.settings)
        specs = case.specs or EXAMPLE.specs
        self.sides, self.case = new_sides(specs, replace(self.access, trusted=False)), case
        self._show(case.text, case.settings)
        self.view, self.undos, self._on_example = case.view, [], not case.specs

    def open_own_case(self, case: Case) -> None:
        """Open a case from another page. Any of its sides that are here already are kept, with their trust."""
        label, unclaimed = "This replaced what you had here.", list(self.sides)
        undos = (
            [*self.undos, Undo(label, self.text, self.settings, self.sides, self.case, self.chat)] if self.epoch else []
        )
        self.open_case(case)
        self.undos = undos[-_MOST_UNDOS:]
        for index, spec in enumerate(case.specs):
            if kept := next((side for side in unclaimed if side.has_spec(spec)), None):
                unclaimed.remove(kept)
                self.sides[index] = kept

    def replace_text(self, text: str) -> None:
        self.undos = [Undo("This replaced your text.", self.text, self.settings)] if self.text != EXAMPLE.text else []
        self._show(text, replace(self.settings, split_at=None))

    def _show(self, text: str, settings: Settings) -> None:
        if not 0 <= (settings.split_at or 0) <= len(text):
            self.notice = (
                f"The prompt can't end at {settings.split_at:,}: the text has {count(len(text), 'character')}."
            )
            settings = replace(settings, split_at=None)
        self.text, self.settings, self.text_problem, self.epoch = text, settings, None, self.epoch + 1
        self.view = replace(self.view, token=None, divergence=None)

    def type_text(self, text: str | None, split_at: int | None) -> None:
        """What the editor holds. The text is None where it has not changed."""
        if text is not None:
            try:
                check_text(text)
            except InspectorError as error:
                self.text_problem = str(error)
            else:
                self.text, self.text_problem, self._edited = text, None, True
                self.undos = [replace(undo, label="Your earlier text is kept.") for undo in self.undos]
        if split_at != self.settings.split_at and not self.text_problem:
            self.settings, self._edited = replace(self.settings, split_at=split_at), True

    @property
    def is_fixing(self) -> bool:
        return bool(self.repair and not self.repair.run.job.done())

    def inquire(self, selected: Span | None) -> None:
        """Move the slow work along, and put a finished shrink's text in the editor."""
        if shrunk := self.inquiry.advance(selected):
            before, after = len(self.report.text), len(shrunk.text)
            is_shorter = after < before  # a finding in the files comes with a text of its own
            label = f"Shrunk from {before:,} to {count(after, 'character')}." if is_shorter else "This text shows it."
            self.undos.append(Undo(label, self.text, self.settings))
            self._show(*shrunk)
            self._edited = True

    def undo(self) -> None:
        if self.undos:
            undo = self.undos.pop()
            if undo.sides is not None:
                self.sides, self.case = undo.sides, undo.case
            if undo.chat and undo.chat is not self.chat:
                self.chat, self.chat_epoch = undo.chat, self.chat_epoch + 1
            self._show(undo.text, undo.settings)
            self._edited = True

    def add(self, spec: str) -> None:
        side = new_side(spec, self.access)
        self._arrange([*self.sides, side])
        if not side.can_encode and self.text == EXAMPLE.text:  # show what the ids spell, instead of the example
            self.replace_text("")

    def upload(self, files: list[tuple[str, bytes]]) -> None:
        name = self.uploads.add(files)
        spec = spec_of_upload(name, self.uploads.paths[name])
        waiting = [
            index for index, side in enumerate(self.report.sides) if side.status == "failed" and name in side.spec
        ]
        for index in waiting:  # a link's side, whose files these are
            self.retry(index)
        if not waiting:
            self.add(spec)

    def edit(self, index: int, spec: str) -> None:
        # Editing a stranger's side, even only to fix a typo, doesn't mean that the user trusts it.
        old = self.sides[index]
        self._arrange(
            [
                new_side(spec, self.access if old.is_cleared else old.access) if side is old else side
                for side in self.sides
            ]
        )

    def remove(self, index: int) -> None:
        self._arrange([side for place, side in enumerate(self.sides) if place != index])

    def promote(self, index: int) -> None:
        sides = list(self.sides)
        self._arrange([sides.pop(index), *sides])

    def retry(self, index: int) -> None:
        self.sides[index] = new_side(self.sides[index].written, self.sides[index].access)

    def allow(self, index: int) -> None:
        self.sides[index] = new_side(self.sides[index].written, self.access)

    def _arrange(self, sides: list[Side]) -> None:
        check_side_count(len(sides))
        self.sides = sides
        self._on_example = False

    def finished_report(self) -> Report:
        """The report for a link, which must not leave out a side or show an earlier text."""
        self._edited = True
        self.refresh()
        if self.text_problem:
            raise InspectorError(self.text_problem)
        if self.is_loading:
            raise InspectorError("A tokenizer is still at work. Try again when it is done, or remove it.")
        return self.inquiry.explained_report()

    @property
    def tokenizers(self) -> list[Side]:
        """The sides that can run any text. A row of a scan, opened in Compare, leaves pasted ids behind."""
        return [side for side in self.sides if side.can_encode]

    @property
    def is_loading(self) -> bool:
        return not self.epoch or any(side.status == "pending" for side in self.report.sides)

    def refresh(self, *, with_text: bool = True) -> None:
        """Bring the report up to date. Without the text, it says only how each side loaded."""
        if self._on_example and any(side.is_offline for side in self.sides):
            self._arrange([new_side(spec, self.access) for spec in OFFLINE_EXAMPLE.specs])
            self.notice = (
                "The Hugging Face Hub can't be reached, so this is a small built-in pair: a tokenizer and its faulty "
                "port. Local files and uploads work too."
            )
        sides = tuple(self.sides)
        patience, self._edited = self._patience(sides), False
        text, settings = (self.text, self.settings) if with_text else ("", replace(self.settings, split_at=None))
        try:
            self.report = self._comparer.report(sides, text, settings, self.case, patience)
        except InspectorError as error:  # pasted ids that decode to too long a text
            self.notice = str(error)
            if self.is_loading or sides != self.inquiry.snapshot.sides:  # the cards must follow the sides all the same
                self.report = assemble("", Settings(), [side.result("failed", "It has no text.") for side in sides])
        self.inquiry.follow(Snapshot(sides, self.report, self.case))

    def _patience(self, sides: tuple[Side, ...]) -> float:
        """How long an answer may wait for the sides."""
        if self._edited and all(side.is_warm for side in sides):
            return 1 + len(self.text) / 200_000  # long enough for warm sides, so that the drawing doesn't blink
        if sides == self.inquiry.snapshot.sides and not any(side.is_warm for side in sides):
            return _COLD_SECONDS  # there is nothing new to show, and each answer takes a core from the loading
        return _PATIENCE_SECONDS
