"""Open whatever an address holds: a case, a report that the command handed over, or an audit to run again."""

from dataclasses import asdict
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from inspector.comparison.side import new_sides
from inspector.formats.link import read_link, write_link
from inspector.model.audit import AuditBody
from inspector.model.count import CountBody
from inspector.model.errors import InspectorError
from inspector.model.scan import ScanBody
from inspector.model.settings import Settings
from inspector.ui.long_run import LongRun
from inspector.ui.workspace import Workspace


def open_address(workspace: Workspace, address: str) -> None:
    try:
        if "#opened=" in address and not workspace.access.shared:
            _open_handed_over(workspace, address)
        elif case := read_link(address):
            label = "The link replaced what you had here."
            workspace.open_case(case, label, origin=f"#{address.partition('#')[2]}")
            _set_up_page(workspace, address, case.settings)
    finally:
        if not workspace.step:  # a first visit, with no link or a damaged one
            workspace.open_example()


def audit_link(run: LongRun[AuditBody] | None, address: str) -> str:
    """An audit depends only on its sides and its seed, so its link runs it again. It also holds the worst witness."""
    if not run or not (report := run.report):
        raise InspectorError("There is no finished audit to link to.")
    if report.body.template:
        raise InspectorError("A link can't hold the template that this audit tried. Export its JSON instead.")
    base, _, fragment = write_link(report, None, address).partition("#")
    query = {"seed": report.body.seed} | ({"related": "true"} if report.settings.related else {})
    return f"{base}audit?{urlencode(query)}#{fragment}"


def _set_up_page(workspace: Workspace, address: str, settings: Settings) -> None:
    parts = urlsplit(address)
    page, query = parts.path.rstrip("/").rpartition("/")[2], parse_qs(parts.query)
    if page == "corpus":
        workspace.fields |= {f"scan {name}": value for name, value in asdict(settings).items()}
    if page == "audit":
        workspace.fields["related"] = settings.related or query.get("related") == ["true"]
    if page == "audit" and (seed := query.get("seed", [""])[-1]):
        from inspector.ui.starting import start_audit  # imported late, so that the first lanes come sooner

        if not (seed.removeprefix("-").isdecimal() and len(seed) < 16):
            raise InspectorError("The link's seed is not a whole number of up to 15 digits. Set one under Options.")
        workspace.fields["seed"] = int(seed)
        start_audit(workspace)


def _open_handed_over(workspace: Workspace, address: str) -> None:
    """A report from `--open`. Only this user could have put it there, so its sides need no consent."""
    from inspector.formats.handover import handed_over  # imported late, so that the first lanes come sooner

    if not (handed := handed_over(address)):
        return
    report, is_from_here = handed
    workspace.open_report(report, None)
    if is_from_here:
        workspace.sides = new_sides([side.spec for side in report.sides], workspace.access)
    if isinstance(report.body, AuditBody | ScanBody | CountBody):
        run: LongRun[Any] = LongRun(lambda *_: report, workspace.tokenizers, {}, "the command")
        workspace.put_run("audit" if isinstance(report.body, AuditBody) else "scan", run)
