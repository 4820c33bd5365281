"""One browser tab's case, and what its user can do to it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from inspector.analysis.comparison import Comparison
from inspector.analysis.lane import Lane
from inspector.analysis.verdict import assemble
from inspector.engines.trust import Access
from inspector.model.errors import InspectorError
from inspector.model.report import Case, Report, Settings, View
from inspector.model.text import check_text, count
from inspector.reports.link import read_link
from inspector.ui.chat_draft import ChatDesk
from inspector.ui.inquiry import Inquiry, Snapshot, Span
from inspector.ui.suggestions import EXAMPLE, OFFLINE_EXAMPLE
from inspector.ui.uploads import Uploads

_GLANCE_SECONDS = 0.1
_COLD_SECONDS = 0.6


@dataclass(frozen=True)
class Undo:
    """What a shrink replaced."""

    label: str
    text: str
    settings: Settings


class Workspace:
    def __init__(self, *, shared: bool) -> None:
        self.id = uuid.uuid4().hex
        self.uploads = Uploads()
        self.access = Access(shared=shared, uploads=self.uploads.paths)
        self.comparison = Comparison([], self.access)
        self.text, self.settings, self.view = "", Settings(), View()
        self.epoch = 0  # counts the times that the text was replaced from this end, for the editor to follow
        self.notice: str | None = None
        self.text_problem: str | None = None  # the editor holds a text that was refused
        self.report: Report = self.comparison.report("", self.settings)
        self.inquiry = Inquiry(Snapshot((), self.report, None))
        self.undos: list[Undo] = []
        self.chat = ChatDesk()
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

    def open_link(self, link: str) -> None:
        try:
            if case := read_link(link):
                self.open_case(case)
        finally:
            if not self.epoch:  # a first visit, with no link or a damaged one
                self.open_case(EXAMPLE)
                self._on_example = True

    def open_case(self, case: Case) -> None:
        if case.chat:  # Compare gets its text, but what the sender saw is of the chat
            self.chat, self.has_new_chat = ChatDesk(case), True
            case = Case(case.text, case.specs, case.settings)
        specs = case.specs or EXAMPLE.specs
        self.comparison = Comparison(specs, replace(self.access, trusted=False), case)
        self._show(case.text, case.settings)
        self.view, self.undos, self._on_example = case.view, [], not case.specs

    def open_own_case(self, case: Case) -> None:
        """A case from another page. Its sides that are here already stay as they are, trust and all."""
        unclaimed = list(self.comparison.lanes)
        self.open_case(case)
        lanes = list(self.comparison.lanes)
        for index, spec in enumerate(case.specs):
            if kept := next((lane for lane in unclaimed if spec in (lane.written, lane.blank("ran").spec)), None):
                unclaimed.remove(kept)
                lanes[index] = kept
        self.comparison.arrange(lanes)

    def replace_text(self, text: str) -> None:
        self._show(text, replace(self.settings, split_at=None))
        self.undos = []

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
                self.undos = [replace(undo, label="The text from before the shrink is kept.") for undo in self.undos]
        if split_at != self.settings.split_at and not self.text_problem:
            self.settings, self._edited = replace(self.settings, split_at=split_at), True

    def inquire(self, selected: Span | None) -> None:
        """Move the slow work along, and put a finished shrink's text in the editor."""
        if (shrunk := self.inquiry.advance(selected)) and shrunk.witness is not None:
            before, after = len(self.report.text), len(shrunk.witness)
            is_shorter = after < before  # a finding in the files comes with a text of its own
            label = f"Shrunk from {before:,} to {count(after, 'character')}." if is_shorter else "This text shows it."
            self.undos.append(Undo(label, self.text, self.settings))
            self._show(shrunk.witness, Settings.of_flags(shrunk.flags))
            self._edited = True

    def undo_shrink(self) -> None:
        if self.undos:
            undo = self.undos.pop()
            self._show(undo.text, undo.settings)
            self._edited = True

    def add(self, spec: str) -> None:
        lane = Lane(spec, self.access)
        self._arrange([*self.comparison.lanes, lane])
        if lane.is_pasted and self.text == EXAMPLE.text:  # the example is not what those ids say
            self.replace_text("")

    def upload(self, files: list[tuple[str, bytes]]) -> None:
        spec = self.uploads.add(files)
        waiting = [
            index
            for index, side in enumerate(self.report.sides)
            if side.status == "failed" and spec.partition("upload:")[2] in side.spec
        ]
        for index in waiting:  # a link's side, whose files these are
            self.retry(index)
        if not waiting:
            self.add(spec)

    def edit(self, index: int, spec: str) -> None:
        lanes = list(self.comparison.lanes)
        # Touching up a stranger's side, even to mend a slip in it, is not a yes to it.
        lanes[index] = Lane(spec, self.access if lanes[index].cleared else lanes[index].access)
        self._arrange(lanes)

    def remove(self, index: int) -> None:
        self._arrange([lane for place, lane in enumerate(self.comparison.lanes) if place != index])

    def promote(self, index: int) -> None:
        lanes = list(self.comparison.lanes)
        self._arrange([lanes.pop(index), *lanes])

    def retry(self, index: int) -> None:
        self.comparison.restart(index, self.comparison.lanes[index].access)

    def allow(self, index: int) -> None:
        self.comparison.restart(index, self.access)

    def _arrange(self, lanes: list[Lane]) -> None:
        self.comparison.arrange(lanes)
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
    def tokenizers(self) -> list[Lane]:
        """The sides that can run any text. A row of a scan, opened in Compare, leaves pasted ids behind."""
        return [lane for lane in self.comparison.lanes if not lane.is_pasted]

    @property
    def is_loading(self) -> bool:
        return not self.epoch or any(side.status == "pending" for side in self.report.sides)

    def refresh(self, *, with_text: bool = True) -> None:
        """Bring the report up to date. Without the text, it says only how each side loaded."""
        if self._on_example and any(lane.offline for lane in self.comparison.lanes):
            self._arrange([Lane(spec, self.access) for spec in OFFLINE_EXAMPLE.specs])
            self.notice = (
                "The Hugging Face Hub can't be reached, so this is a small built-in pair: a tokenizer and its faulty "
                "port. Local files and uploads work too."
            )
        lanes = tuple(self.comparison.lanes)
        patience, self._edited = self._patience(lanes), False
        text, settings = (self.text, self.settings) if with_text else ("", replace(self.settings, split_at=None))
        try:
            self.report = self.comparison.report(text, settings, patience=patience)
        except InspectorError as error:  # pasted ids that decode to too long a text
            self.notice = str(error)
            if self.is_loading or lanes != self.inquiry.snapshot.lanes:  # the cards must follow the sides all the same
                self.report = assemble("", Settings(), [lane.blank("failed", "It has no text.") for lane in lanes])
        self.inquiry.turn_to(Snapshot(lanes, self.report, self.comparison.case))

    def _patience(self, lanes: tuple[Lane, ...]) -> float:
        """How long an answer may wait for the sides."""
        if self._edited and all(lane.settled for lane in lanes):
            return 1 + len(self.text) / 200_000  # so that warm lanes don't blink
        if lanes == self.inquiry.snapshot.lanes and not any(lane.settled for lane in lanes):
            return _COLD_SECONDS  # there is nothing new to show, and each answer takes a core from the loading
        return _GLANCE_SECONDS
