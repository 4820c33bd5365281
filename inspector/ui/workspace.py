"""All that one browser tab holds, and what its user can do to it. Every page reads it, and it survives a reload.

The tab's socket and Streamlit's callbacks change it from different threads, so each does that inside `changing`.
"""

import hmac
import itertools
import secrets
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from inspector.comparison.side import Side, check_side_count, new_side, new_sides
from inspector.engines.resolving import spec_of_upload
from inspector.formats.link import write_link
from inspector.model.audit import AuditBody
from inspector.model.bisect import BisectBody
from inspector.model.count import CountBody
from inspector.model.errors import InspectorError
from inspector.model.fix import FixBody
from inspector.model.report import Case, Report, View
from inspector.model.scan import ScanBody
from inspector.model.settings import Settings, Witness
from inspector.model.text import count
from inspector.sources.trust import Access
from inspector.sources.uploads import SavedFile, Uploads
from inspector.ui.chat_editor import ChatEditor
from inspector.ui.editor import Editor
from inspector.ui.long_run import LongRun
from inspector.ui.messages import KeptSide, Page, Run, Sight
from inspector.ui.suggestions import EXAMPLE, OFFLINE_EXAMPLE
from inspector.ui.text_editor import TextEditor

_SECRET = secrets.token_bytes()
_revisions = itertools.count(1)


@dataclass(frozen=True)
class Step:
    """The last thing to replace the user's work. The browser keeps what was there before, in its history."""

    epoch: str
    label: str | None = None
    page: Page | None = None  # the one that shows it
    view: View | None = None  # None leaves the user's as it is


@dataclass
class Repair:
    run: LongRun[FixBody]  # its last side is the one to mend
    is_either_wrong: bool
    swap: Callable[[], None] | None  # mends the other side instead
    has_lane: bool = False  # whether its copy has been added as a side
    copy: bytes | None = None  # the download, once it has been made


def permit_for(spec: str) -> str:
    """Proves that the user typed or allowed this exact spec on this server. Another may run in another folder."""
    return hmac.digest(_SECRET, spec.encode(errors="backslashreplace"), "sha256").hex()


class Workspace:
    def __init__(self, *, shared: bool) -> None:
        self.id = uuid.uuid4().hex
        self.lock = threading.RLock()
        self.wake: Callable[[], object] | None = None  # tells its socket of a change, while it has one
        self.handled = 0  # the number of the last action, so that one that comes again after a lost answer is skipped
        self.uploads = Uploads()
        self.access = Access(shared=shared, uploads=self.uploads.paths)
        self.sides: list[Side] = []
        self.settings, self.text, self.chat = Settings(), TextEditor(), ChatEditor()
        self.case: Case | None = None  # the link or report that was opened
        self.origin: str | None = None  # the same as a link, which the browser keeps in case the server restarts
        self.step: Step | None = None
        self.notice: str | None = None
        self.fields: dict[str, Any] = {}  # the values of the other pages' forms
        self.files: dict[str, list[SavedFile]] = {}  # and their uploads
        self.audit: LongRun[AuditBody] | None = None
        self.scan: LongRun[ScanBody | CountBody] | None = None  # the Corpus page's
        self.bisection: LongRun[BisectBody] | None = None
        self.repair: Repair | None = None
        self.tabulated: Report | None = None  # what the tabs below the lanes show
        self.is_on_example = False
        self._revision: tuple[object, int] = None, 0

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Bad input is shown as a notice, and leaves the case as it was."""
        with self.lock:
            self.notice = None
            try:
                yield
            except InspectorError as error:
                self.notice = str(error)
        if wake := self.wake:
            wake()

    def begin_session(self) -> None:
        """After a reload, the browser counts its actions afresh, and Streamlit has drawn another workspace."""
        self.handled, self._revision = 0, (None, 0)

    def tabulate(self, report: Report) -> None:
        if report is not self.tabulated:
            self.tabulated, self._revision = report, (None, 0)

    def revision(self) -> int:
        """Grows whenever what Streamlit draws has changed."""
        with self.lock:
            sides = [(side.key, bool(side.info), bool(side.failure)) for side in self.sides]
            runs = [(run.version, run.job.done()) for run in self.runs.values()]
            state = sides, runs, self.step, bool(self.text.problem), bool(self.chat.problem)
            if state != self._revision[0]:
                self._revision = state, next(_revisions)
            return self._revision[1]

    @property
    def runs(self) -> dict[Run, LongRun[Any]]:
        runs: dict[Run, LongRun[Any] | None] = {"audit": self.audit, "scan": self.scan, "bisection": self.bisection}
        runs["repair"] = self.repair.run if self.repair else None
        return {name: run for name, run in runs.items() if run}

    def put_run(self, name: Literal["audit", "scan", "bisection"], run: LongRun[Any] | None) -> None:
        if earlier := self.runs.get(name):
            earlier.progress.stop.set()
        setattr(self, name, run)

    def stop_runs(self) -> None:
        for run in self.runs.values():
            run.progress.stop.set()

    # Each of these is a step in the browser's history.

    def open_example(self) -> None:
        self.open_case(EXAMPLE, None)
        self.is_on_example = True

    def open_case(self, case: Case, label: str | None, page: Page | None = None, origin: str | None = None) -> None:
        """Someone else's case, so its sides are not trusted."""
        self.sides = new_sides(case.specs or EXAMPLE.specs, replace(self.access, trusted=False))
        self.case, self.origin, self.is_on_example = case, origin if case.seen else None, not case.specs
        self.chat = ChatEditor(case.chat) if case.chat else self.chat
        self._replace(Witness(case.text, case.settings), label, "chat" if case.chat else page, case.view)

    def open_report(self, report: Report, page: Page | None) -> None:
        from inspector.formats.json_report import case_of  # imported late, so that the first lanes come sooner

        origin = None
        with suppress(InspectorError):  # it is too large for a link
            origin = write_link(report)
        self.open_case(case_of(report), "The report replaced what you had here.", page, origin)

    def open_own_case(self, case: Case) -> None:
        """Open a case from another page. Any of its sides that are here already are kept, with their trust."""
        unclaimed = list(self.sides)
        self.open_case(case, "This replaced what you had here.", "compare")
        for index, spec in enumerate(case.specs):
            if kept := next((side for side in unclaimed if side.has_spec(spec)), None):
                unclaimed.remove(kept)
                self.sides[index] = kept

    def replace_text(self, text: str, label: str) -> None:
        self._replace(Witness(text, replace(self.settings, split_at=None)), label)

    def show_shrunk(self, shrunk: Witness) -> None:
        before, after = len(self.text.text), len(shrunk.text)
        is_shorter = after < before  # a finding in the files comes with a text of its own
        label = f"Shrunk from {before:,} to {count(after, 'character')}." if is_shorter else "This text shows it."
        self._replace(shrunk, label)

    def _replace(self, shown: Witness, label: str | None, page: Page | None = None, view: View | None = None) -> None:
        text, settings = shown
        if not 0 <= (settings.split_at or 0) <= len(text):
            self.notice = (
                f"The prompt can't end at {settings.split_at:,}: the text has {count(len(text), 'character')}."
            )
            settings = replace(settings, split_at=None)
        self.text.write(text, is_key=False)
        self.settings, self.step = settings, Step(uuid.uuid4().hex, label, page, view)

    # The sides.

    def restore_sides(self, kept: list[KeptSide]) -> None:
        """Those that are still here stay as they are, if they are trusted as much as they were."""
        unclaimed, sides = list(self.sides), []
        for each in kept:
            is_trusted = hmac.compare_digest((each.permit or "").encode(), permit_for(each.spec).encode())
            alike = (side for side in unclaimed if side.has_spec(each.spec) and side.access.trusted == is_trusted)
            if side := next(alike, None):
                unclaimed.remove(side)
            sides.append(side or new_side(each.spec, replace(self.access, trusted=is_trusted)))
        self._arrange(sides)

    def add(self, spec: str) -> None:
        side = new_side(spec, self.access)
        self._arrange([*self.sides, side])
        if not side.can_encode and self.text.typed == EXAMPLE.text:
            self.replace_text("", "The ids' own text replaced the example.")

    def upload(self, files: list[tuple[str, bytes]]) -> None:
        name = self.uploads.add(files)
        waiting = [index for index, side in enumerate(self.sides) if side.failure and name in side.full_spec]
        for index in waiting:  # a link's side, whose files these are
            self.retry(index)
        if not waiting:
            self.add(spec_of_upload(name, self.uploads.paths[name]))

    def edit(self, index: int, spec: str) -> None:
        # Editing a stranger's side, even only to fix a typo, doesn't mean that the user trusts it.
        old = self.sides[index]
        self._put(index, new_side(spec, self.access if old.is_cleared else old.access))

    def remove(self, index: int) -> None:
        self._arrange([side for place, side in enumerate(self.sides) if place != index])

    def promote(self, index: int) -> None:
        sides = list(self.sides)
        self._arrange([sides.pop(index), *sides])

    def retry(self, index: int) -> None:
        self._put(index, new_side(self.sides[index].written, self.sides[index].access))

    def allow(self, index: int) -> None:
        self._put(index, new_side(self.sides[index].written, self.access))

    def _put(self, index: int, side: Side) -> None:
        self._arrange([*self.sides[:index], side, *self.sides[index + 1 :]])

    def _arrange(self, sides: list[Side]) -> None:
        check_side_count(len(sides))
        self.sides, self.is_on_example = sides, False

    def leave_offline_example(self) -> None:
        if self.is_on_example and any(side.is_offline for side in self.sides):
            self._arrange([new_side(spec, self.access) for spec in OFFLINE_EXAMPLE.specs])
            self.notice = (
                "The Hugging Face Hub can't be reached, so this is a small built-in pair: a tokenizer and its faulty "
                "port. Local files and uploads work too."
            )

    @property
    def tokenizers(self) -> list[Side]:
        """The sides that can run any text. A row of a scan, opened in Compare, leaves pasted ids behind."""
        return [side for side in self.sides if side.can_encode]

    @property
    def is_loading(self) -> bool:
        return not self.step or not all(side.info or side.failure for side in self.sides)

    # The reports.

    def editor(self, page: Page) -> Editor:
        return self.chat if page == "chat" else self.text

    def refresh(self, page: Page, sight: Sight | None = None) -> None:
        case = self.case if self.case and bool(self.case.chat) == (page == "chat") else None
        editor, settings = self.editor(page), self.settings
        if editor.problem:  # the mark is in the text that was refused
            settings = replace(settings, split_at=None)
        editor.refresh(tuple(self.sides), settings, case, sight)

    def finished_report(self, page: Page) -> Report | None:
        """The report for a link or a file, once it has every side, all that was typed, and the findings."""
        with self.lock:
            editor = self.editor(page)
            self.refresh(page)
            if problem := editor.problem or (editor.is_settled and editor.failure):
                raise InspectorError(problem)
            if editor.is_settled and editor.inquiry and editor.inquiry.explain() and editor.explained:
                return editor.explained.result
            return None
