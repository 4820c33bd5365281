"""Find the first release of a side's library that gives another result than a good one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side, new_side
from inspector.comparison.verdict import answer_loading
from inspector.diagnose.explanation import explain
from inspector.engines.registry import ENGINES, read_spec
from inspector.engines.resolving import resolve
from inspector.model.bisect import BisectBody, Trial
from inspector.model.checks import Checklist
from inspector.model.errors import InspectorError
from inspector.model.example import with_example
from inspector.model.report import Report, SideResult
from inspector.model.settings import Settings
from inspector.model.spec import Spec
from inspector.model.text import count
from inspector.model.wording import joined
from inspector.runtime.jobs import Progress
from inspector.runtime.releases import Releases, releases_of
from inspector.workflows.audit import AuditRequest, audit


@dataclass(frozen=True)
class BisectRequest:
    sides: Sequence[Side]  # just one
    good: str
    bad: str
    text: str | None  # with none, an audit of the two ends finds one
    settings: Settings
    seconds: float | None = None  # for that audit


def _aspects(result: SideResult) -> dict[str, object]:
    """What a release can change. A bisection follows the first of these in which its ends differ."""
    aspects: dict[str, object] = {"ids": result.ids, "decoded text": result.decoded}
    offsets = result.tokens.reported_or_none
    return aspects | ({"offsets": offsets.tolist()} if (offsets >= 0).any() else {})  # some releases give none


def _first_difference(report: Report) -> str | None:
    good, bad = map(_aspects, report.sides)
    return next((name for name in good if name in bad and good[name] != bad[name]), None)


def bisect(request: BisectRequest, progress: Progress) -> Report[BisectBody]:
    [side] = request.sides
    spec = _with_engine(side)
    ends = [_release(side, spec, version) for version in (request.good, request.bad)]
    report = run_sides(ends, request.text or "", request.settings, progress=progress)
    checklist = Checklist("same-releases")
    answer_loading(checklist, report.sides)

    def concluded(shown: Report, headline: str, body: BisectBody) -> Report[BisectBody]:
        """Its findings are the ends' own, and only a change between releases fails it."""
        if body.partial:
            checklist.leave("finishes", "It was stopped early.")
        return replace(shown.with_body(body).concluded(headline, checklist, []), findings=shown.findings)

    if not all(result.loaded for result in report.sides):
        return concluded(report, "", BisectBody(partial=progress.stop.is_set(), finished=False))
    good, bad = (str(result.version) for result in report.sides)
    package = ENGINES[str(spec.engine)].packages[0]

    if request.text is None:
        audited = audit(AuditRequest(ends, request.seconds, will_be_saved=False), progress)
        if not (example := _telling_example(audited)):
            if not audited.body.agree and not audited.body.partial:
                raise InspectorError("The two ends differ, but on no single text. Audit them to see where.")
            checklist.saw("same-releases", "on an audit's texts")
            if not audited.body.finished:
                checklist.leave("same-releases", "The audit that looked for a text did not finish.")
            body = BisectBody(partial=audited.body.partial, finished=audited.body.finished)
            return concluded(audited, f"No text that was tried tells {package} {good} from {bad}.", body)
        report = example
    if not (aspect := _first_difference(report)):
        compared = [name for name in _aspects(report.sides[0]) if name in _aspects(report.sides[1])]
        verdict = f"{package} {good} and {bad} give the same {joined(compared)} for this text."
        if all(result.has_tokens for result in report.sides):
            checklist.saw("same-releases", "on this text")
        else:
            verdict = f"{package} {good} and {bad} both crash on this text."
        return concluded(explain(ends, report), verdict, BisectBody())

    progress.update(0, f"Listing the releases of {package}")
    search = _Search(side, spec, report, aspect, releases_of(package))
    body = search.run(progress)
    neighbours = [_release(side, spec, str(version)) for version in (body.last_good, body.first_bad)]
    report = explain(neighbours, run_sides(neighbours, report.text, report.settings))
    findings = [with_example(found, report) if found.severity != "info" else found for found in report.findings]
    checklist.fail("same-releases", f"{body.last_good} and {body.first_bad} differ in their {aspect}.")
    return concluded(replace(report, findings=findings), _verdict(package, aspect, body), body)


def _with_engine(side: Side) -> Spec:
    if side.failure or not side.spec:
        raise side.failure or InspectorError("A live object has only one release. Name the tokenizer by a spec.")
    spec = side.spec if side.spec.engine else resolve(side.spec, side.access).spec
    if not (spec.engine in ENGINES and ENGINES[spec.engine].packages):
        names = ", ".join(name for name, entry in ENGINES.items() if entry.packages)
        raise InspectorError(f"{spec.engine} has no releases to bisect. These engines have: {names}.")
    return spec


def _release(side: Side, spec: Spec, version: str) -> Side:
    written = str(replace(spec, version=version.strip().removeprefix("v")))
    try:
        read_spec(written)
    except InspectorError:
        raise InspectorError(f"{version[:40]!r} is not a release number. Write it like 4.57.6.") from None
    return new_side(written, side.access)


def _telling_example(audited: Report) -> Report | None:
    """The comparison on the worst finding's witness, among those on which the two ends differ."""
    examples = (found.example for found in audited.findings if found.witness is not None and found.example)
    return next((example for example in examples if _first_difference(example)), None)


class _Search:
    def __init__(self, side: Side, spec: Spec, ends: Report, aspect: str, releases: Releases) -> None:
        self._side, self._spec, self._ends, self._aspect = side, spec, ends, aspect
        good, bad = (str(result.version) for result in ends.sides)
        low, high = sorted(map(Version, (good, bad)))
        between = [each for each in (*releases.available, *releases.yanked) if low < Version(each) < high]
        # The good end may be the later one, to find the release that mended a fault.
        self._versions = [good, *sorted(between, key=Version, reverse=Version(good) == high), bad]
        self._trials = {each: Trial(each, "skipped", "It was yanked.") for each in between if each in releases.yanked}
        self._trials |= {good: Trial(good, "good"), bad: Trial(bad, "bad")}

    def run(self, progress: Progress) -> BisectBody:
        low, high = 0, len(self._versions) - 1
        steps = (high - 1).bit_length()
        while untried := [at for at in range(low + 1, high) if self._versions[at] not in self._trials]:
            middle = untried[len(untried) // 2]
            line = f"Trying {self._versions[middle]}, with {count(len(untried), 'release')} left"
            progress.update(1 - len(untried).bit_length() / max(steps, 1), line)
            if not (trial := self._try(self._versions[middle], progress)):
                break
            self._trials[trial.version] = trial
            low, high = (middle if trial.outcome == "good" else low), (middle if trial.outcome == "bad" else high)
        trials = [self._trials[version] for version in self._versions if version in self._trials]
        skipped = [trial.version for trial in trials if trial.outcome == "skipped"]
        return BisectBody(self._versions[low], self._versions[high], skipped, trials, bool(untried), not untried)

    def _try(self, version: str, progress: Progress) -> Trial | None:
        """None if the user stopped it."""
        side, only_stop = _release(self._side, self._spec, version), Progress(stop=progress.stop)
        (result,) = run_sides([side], self._ends.text, self._ends.settings, progress=only_stop).sides
        if progress.stop.is_set():
            return None
        # A release that crashes says nothing of the change, unless a crash is what one of the ends does.
        if not result.loaded or (not result.has_tokens and all(end.has_tokens for end in self._ends.sides)):
            return Trial(version, "skipped", result.error)
        if self._aspect not in _aspects(result):
            return Trial(version, "skipped", f"It gives no {self._aspect}.")
        is_good = _aspects(result)[self._aspect] == _aspects(self._ends.sides[0])[self._aspect]
        return Trial(version, "good" if is_good else "bad")


def _verdict(package: str, aspect: str, body: BisectBody) -> str:
    if body.partial:
        return (
            f"The change is between {package} {body.last_good} and {body.first_bad}. "
            f"To go on, bisect with --good {body.last_good} --bad {body.first_bad}."
        )
    verdict = (
        f"The {aspect} changed between {package} {body.last_good}, the last good release, and {body.first_bad}, the "
        f"first bad one."
    )
    if unknown := _skipped_between(body.trials, body):
        verdict += f" The change may be in {' or '.join(unknown)}, which had to be skipped."
    return verdict


def _skipped_between(trials: Sequence[Trial], body: BisectBody) -> list[str]:
    versions = [trial.version for trial in trials]
    return versions[versions.index(str(body.last_good)) + 1 : versions.index(str(body.first_bad))]
