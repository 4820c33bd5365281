"""One socket's exchange with its tab: take in the requests, move the work along, and say what has changed.

An update is a JSON object of named parts. A part is sent only when it differs from what the browser was last sent.
"""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import Any

from inspector.comparison.running import Comparer
from inspector.comparison.side import Side
from inspector.formats.drawing import drawing_data
from inspector.formats.link import read_link, write_link
from inspector.model.errors import InspectorError
from inspector.model.report import Case, Report, SideResult
from inspector.model.settings import Settings
from inspector.runtime.jobs import LatestJob
from inspector.ui import parts
from inspector.ui.chat_editor import ChatEditor, Draft
from inspector.ui.editor import Editor
from inspector.ui.inquiry import Attempt, Inquiry, Span, attempt
from inspector.ui.long_run import LongRun
from inspector.ui.messages import Action, Box, ChangeSide, Desk, Link, OnFinding, Open, Request, Show, Stop
from inspector.ui.opening import audit_link, open_address
from inspector.ui.warm_up import are_tables_ready
from inspector.ui.workspace import Step, Workspace

_DRAWING_SECONDS = 0.05  # a key waits for as long, while a long text's lanes are packed
Part = tuple[str, object, Callable[[], object]]  # its name, a key that changes when it does, and what builds it


class Conversation:
    def __init__(self, workspace: Workspace) -> None:
        self.is_busy = False  # whether work in the background will bring more to say
        self._workspace = workspace
        self._last = Request(number=0, page="examples", epoch=None)
        self._has_spoken = False  # its first request may bring back a desk, so nothing is said before that
        self._sent: dict[str, object] = {}
        self._is_starting = not workspace.step  # until its first lanes, which a run of the page would hold up
        self._listed: Report | None = None
        self._epoch: str | None = None
        self._wanted_link: Link | None = None
        self._loader = Comparer()
        self._drawing: LatestJob[Attempt[dict[str, Any] | None]] = LatestJob()

    def answer(self, requests: Sequence[Request]) -> str | None:
        """It never waits for long. Raises ValueError on an edit that doesn't fit the text."""
        with self._workspace.lock:
            for request in requests:
                self._take(request)
            if not (self._has_spoken and self._workspace.step):
                return None
            self.is_busy = False
            self._advance()
            update = self._link()
            for name, key, build in self._parts():
                if name not in self._sent or self._sent[name] != key:
                    self._sent[name], update[name] = key, build()
        return json.dumps(update, separators=(",", ":")) if update else None

    # What the browser says.

    def _take(self, request: Request) -> None:
        workspace, desk, self._last = self._workspace, request.desk, request
        self._has_spoken = True
        if desk and request.epoch and (desk.replaces or not workspace.step):
            with workspace.changing():
                self._restore(desk, request.epoch)
        if workspace.step and request.epoch == workspace.step.epoch:
            self._type(request)
        if isinstance(request.action, Show):
            self._sent, self._wanted_link = {}, None
        elif request.action and request.number > workspace.handled:
            workspace.handled = request.number
            with workspace.changing():
                self._act(request.action)

    def _restore(self, desk: Desk, epoch: str) -> None:
        workspace = self._workspace
        workspace.step = Step(epoch)
        workspace.restore_sides(desk.sides)
        if desk.origin != workspace.origin:
            workspace.case, workspace.origin = None, desk.origin
            workspace.case = case = read_link(desk.origin or "")
            workspace.chat = ChatEditor(case.chat) if case and case.chat else workspace.chat

    def _type(self, request: Request) -> None:
        workspace, draft = self._workspace, self._workspace.chat.draft
        texts: dict[Box, str] = {"text": workspace.text.typed, "messages": draft.messages, "template": draft.template}
        texts |= request.desk.texts if request.desk else {}
        texts |= {box: splice.applied_to(texts[box]) for box, splice in request.splices.items()}
        if texts["text"] is not workspace.text.typed:
            workspace.text.write(texts["text"], is_key=not request.desk)
        draft = Draft(texts["messages"], request.generation_prompt, texts["template"])
        workspace.chat.write(draft, is_key=not request.desk)
        workspace.settings = request.settings

    def _act(self, action: Action) -> None:
        workspace = self._workspace
        match action:
            case Open():
                open_address(workspace, action.address)
            case Link():
                self._wanted_link = action
            case Stop() if run := workspace.runs.get(action.run):
                run.progress.stop.set()
            case OnFinding():
                self._act_on_finding(action)
            case ChangeSide(type="add"):
                workspace.add(action.spec)
            case ChangeSide() if action.side in (keys := [side.key for side in workspace.sides]):
                changes: dict[str, Callable[[int], None]] = {
                    "edit": partial(workspace.edit, spec=action.spec),
                    "remove": workspace.remove,
                    "promote": workspace.promote,
                    "retry": workspace.retry,
                    "allow": workspace.allow,
                }
                changes[action.type](keys.index(action.side))

    def _act_on_finding(self, action: OnFinding) -> None:
        run, inquiry, editor = self._listed_run, self._inquiry, self._editor
        if run and run.version == action.version and run.report:
            sides, report = run.sides, run.report
        elif editor and inquiry and inquiry.snapshot.version == action.version and editor.explained:
            sides, report = list(inquiry.snapshot.sides), editor.explained.result
        else:
            return
        if action.finding >= len(report.findings):
            return
        finding = report.findings[action.finding]
        if action.type == "fix":
            from inspector.ui.starting import start_repair  # imported late, so that the first lanes come sooner

            start_repair(self._workspace, sides, report, finding)
        elif action.type == "shrink" and inquiry:
            inquiry.shrinking = action.finding
        elif action.type == "witness" and (example := parts.example_of(finding)):
            self._workspace.open_own_case(Case.of(example))

    # The page that is open.

    @property
    def _editor(self) -> Editor | None:
        return self._workspace.editor(self._last.page) if self._last.page in ("compare", "chat") else None

    @property
    def _inquiry(self) -> Inquiry | None:
        """Only while it is about what was last typed."""
        editor = self._editor
        return editor.inquiry if editor and editor.report and editor.is_current else None

    @property
    def _listed_run(self) -> LongRun[Any] | None:
        return {"audit": self._workspace.audit, "corpus": self._workspace.scan}.get(self._last.page)

    @property
    def _selection(self) -> Span | None:
        selected, inquiry = self._last.selected, self._inquiry
        return selected[1:] if selected and inquiry and selected[0] == inquiry.snapshot.version else None

    def _advance(self) -> None:
        workspace, editor = self._workspace, self._editor
        workspace.leave_offline_example()
        if (repair := workspace.repair) and repair.run.job.done() and not repair.has_lane:
            from inspector.ui.starting import add_mended_lane

            repair.has_lane = True
            with workspace.changing():
                add_mended_lane(workspace, repair.run)
        self.is_busy = workspace.is_loading or not all(run.job.done() for run in workspace.runs.values())
        if editor:
            workspace.refresh(self._last.page, self._last.sight)
            self.is_busy |= not editor.is_settled or self._inquire(editor)

    def _inquire(self, editor: Editor) -> bool:
        """Slow work starts only in a pause, and once the lanes are there. Returns whether any is left."""
        workspace, span = self._workspace, self._selection
        if not (inquiry := self._inquiry):
            return False
        if not editor.is_paused or self._sent.get("drawing") != inquiry.snapshot.version:
            return True
        if (shrunk := inquiry.advance(span)) and editor is workspace.chat:
            workspace.open_own_case(Case(shrunk.text, [side.full_spec for side in workspace.sides], shrunk.settings))
        elif shrunk:
            workspace.show_shrunk(shrunk)
        if shrunk or not (explained := inquiry.explanation):
            return True
        if editor is workspace.text:
            if not ("explanation" in self._sent and are_tables_ready()):
                return True
            workspace.tabulate(explained.result)
        return inquiry.shrinking is not None or bool(span and not inquiry.stages_at(span))

    # What the server says.

    def _link(self) -> dict[str, object]:
        if not (wanted := self._wanted_link):
            return {}
        link = None
        try:
            if self._last.page == "audit":
                link = audit_link(self._workspace.audit, wanted.address)
            elif report := self._workspace.finished_report(self._last.page):
                link = write_link(report, wanted.view, wanted.address)
            else:
                self.is_busy = True
                return {}
        except InspectorError as error:
            self._workspace.notice = str(error)
        self._wanted_link = None
        return {"link": link}

    def _parts(self) -> Iterator[Part]:
        workspace, editor, step = self._workspace, self._editor, self._workspace.step
        assert step
        epochs = step.epoch, self._last.epoch
        is_news = step.epoch != self._last.epoch and self._sent.get("step") != epochs
        if is_news or self._epoch != step.epoch:  # the browser drops its lanes, even if they are the same
            self._epoch = step.epoch
            self._sent.pop("drawing", None)
        if is_news:
            yield "step", epochs, partial(parts.step_data, workspace)
        problem, cards = None, self._cards()
        if editor:
            undrawn = yield from self._lanes(editor)
            problem = editor.problem or editor.failure or undrawn
        is_counted = editor is workspace.text and not workspace.text.preview
        explained = workspace.text.explained if is_counted and self._inquiry else None
        lossy = explained.result.lossy_sides if explained else []
        plain = {
            "page": self._last.page,
            "answered": self._last.number,
            "setup": parts.setup_data(workspace, cards, lossy, counted=is_counted),
            "origin": workspace.origin,
            "notice": workspace.notice,
            "problem": problem,
            "runs": {name: parts.progress_data(run) for name, run in workspace.runs.items()},
            "default_template": workspace.chat.default_template,
        }
        self._is_starting = self._is_starting and editor is workspace.text and not workspace.text.is_settled
        if not self._is_starting:
            plain["revision"] = workspace.revision()
        for name, value in plain.items():
            yield name, value, partial(plain.get, name)
        if run := self._listed_run:
            report = run.report if run.job.done() else run.progress.so_far
            if report is not self._listed:
                self._listed = report
                self._sent.pop("listing", None)
            yield "listing", run.version, partial(parts.listing_data, run, report)

    def _cards(self) -> dict[Side, SideResult]:
        """Other pages run the sides on no text, which says how each has loaded."""
        workspace, sides = self._workspace, tuple(self._workspace.sides)
        if self._editor is workspace.text:
            return workspace.text.results
        report = attempt(partial(self._loader.report, sides, "", Settings(), None, _DRAWING_SECONDS), None).result
        results = report.sides if report else [side.result("failed", "It has no text.") for side in sides]
        self.is_busy |= any(result.status == "pending" for result in results)
        return dict(zip(sides, results, strict=True))

    def _lanes(self, editor: Editor) -> Generator[Part, None, str | None]:
        """Returns why the lanes can't be drawn, if they can't."""
        inquiry, problem = self._inquiry, None
        drawn: object = editor.preview
        if editor.preview:
            yield from self._drawn(editor.preview, partial(parts.preview_data, editor.preview))
        elif inquiry and editor.report:
            version = inquiry.snapshot.version
            work = partial(attempt, partial(drawing_data, editor.report), None)
            if packed := self._drawing.result(version, work, _DRAWING_SECONDS):
                drawn, problem = version, packed.problem
                yield from self._drawn(version, lambda: packed.result and packed.result | {"version": version})
            self.is_busy |= not packed
        yield "is_behind", drawn is None, lambda: drawn is None
        if inquiry and drawn == inquiry.snapshot.version and (explained := editor.explained):
            yield "explanation", drawn, partial(parts.explanation_data, inquiry, explained)
            if (span := self._selection) and (staged := inquiry.stages_at(span)):
                yield "stages", span, partial(parts.stages_data, span, staged)
            else:
                self._sent.pop("stages", None)
            shrinks = {"busy": inquiry.shrinking, "unshrunk": dict(inquiry.unshrunk)}
            yield "shrinks", shrinks, lambda: shrinks
        return problem

    def _drawn(self, key: object, build: Callable[[], object]) -> Iterator[Part]:
        if self._sent.get("drawing") != key:
            for name in ("explanation", "stages", "shrinks"):
                self._sent.pop(name, None)
        yield "drawing", key, build
