"""Check that a template closes the turns that it opens, with markers that the vocabulary has."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from inspector.diagnose.checks.detector import Detector, has_own_template
from inspector.diagnose.side_run import SideRun
from inspector.diagnose.turn_markers import TurnMarkers, stop_pieces, turn_markers
from inspector.model.chat import strings_in
from inspector.model.findings import Facts, Finding, Words
from inspector.model.wording import excerpt, joined, quoted, template_of

_EDGE_WORDS = re.compile(r"begin|start|end|[\W_]", re.IGNORECASE)


@dataclass(frozen=True)
class MissingMarkers(Facts):
    code = "missing-marker"
    markers: list[str]
    tokens: int  # that the first is spelled out in
    keeps_going: bool

    def words(self, sides: Sequence[int]) -> Words:
        message = (
            f"{template_of(sides)} marks turns with {joined(map(quoted, self.markers))}, which the vocabulary lacks: "
            f"it spells {quoted(self.markers[0])} out in {self.tokens} ordinary tokens."
        )
        if self.keeps_going:
            return (
                f"{message} So a reply ends with no token that stops generation.",
                "Use the template that was made for this vocabulary. To train a new format, add its markers as special "
                "tokens, resize the embeddings, and stop on the one that ends a reply.",
            )
        return message, "That is right only if the model was trained so. If not, use the template made for it."


def missing_markers(run: SideRun) -> MissingMarkers | None:
    """The stop check asks too."""
    return run.cached("missing markers", partial(_missing_markers, run))


def _missing_markers(run: SideRun) -> MissingMarkers | None:
    if not (markers := turn_markers(run)):
        return None
    known = {token.piece for token in run.side.load().special_tokens}
    # A side that lists no tokens may put a prefix space before a marker that it does have.
    fewest = 2 if run.side.has_vocabulary else 3
    sizes = {each: len(run.ids_for(each, parse=True) or ()) for each in markers.all if each not in known}
    if not (missing := [each for each, size in sizes.items() if size >= fewest]):
        return None
    keeps_going = markers.after_reply[:1] == missing[:1] and stop_pieces(run).isdisjoint(markers.after_reply)
    return MissingMarkers(missing, sizes[missing[0]], keeps_going and run.side.has_vocabulary)


def missing_marker(run: SideRun) -> Iterator[Finding]:
    if facts := missing_markers(run):
        at = run.data.find(first := facts.markers[0].encode())
        found = facts.finding([run.index], span=[at, at + len(first)] if at >= 0 else None)
        yield replace(found, severity="error", check="stops") if facts.keeps_going else found


@dataclass(frozen=True)
class UnclosedTurn(Facts):
    code = "unclosed-turn"
    closer: str
    place: tuple[str, int]  # a text, and where the next turn opens in it

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{template_of(sides)} opens a turn before it has closed the last one with {quoted(self.closer)}, at "
            f"{excerpt(*self.place)}. The model reads the two as one.",
            "Make the template close that turn, as it closes a plain reply.",
        )


def unclosed_turn(run: SideRun) -> Iterator[Finding]:
    assert run.chat
    markers, stops = turn_markers(run), stop_pieces(run)
    if not markers or not markers.closer:
        return
    if _left_open(markers.text, markers, stops) and not markers.closes_only_the_last:
        return  # its format is not one that we can read
    typed = "\n".join(strings_in(run.chat.chat.body))
    if any(each in typed for each in markers.all):  # such a turn is the text's own doing
        return
    if places := _left_open(run.text, markers, stops):
        at, start = places[0], len(run.text[: places[0]].encode())
        facts = UnclosedTurn(markers.closer, (run.text[max(at - 20, 0) : at + 20], min(at, 20)))
        yield facts.finding([run.index], span=[start, start], count=len(places))


def _left_open(text: str, markers: TurnMarkers, stops: set[str]) -> list[int]:
    """Where a turn opens inside a reply. If all turns open alike, that is inside any other."""
    openers = [each for each in (markers.reply_opener, markers.question_opener) if each]
    found = list(re.finditer("|".join(map(re.escape, openers)), text)) if openers else []
    closers = {*markers.closers, *stops} - {*openers}
    turns = {to.start(): text[at.end() : to.start()] for at, to in pairwise(found) if at[0] == markers.reply_opener}
    still_open = {
        end: turn for end, turn in turns.items() if turn.strip() and not any(each in turn for each in closers)
    }
    return [end for end, turn in still_open.items() if not _ends_otherwise(turn, markers)]


def _ends_otherwise(turn: str, markers: TurnMarkers) -> bool:
    """Whether it ends with another marker that may close a turn: one that closes nothing which was opened inside it."""
    *others, last = markers.pattern.findall(turn) or [""]
    if not last or last.startswith("</") or not turn.rstrip().endswith(last):
        return False
    return _EDGE_WORDS.sub("", last) not in {_EDGE_WORDS.sub("", each) for each in others}


DETECTORS = [
    Detector("missing-marker", missing_marker, has_own_template),
    Detector("unclosed-turn", unclosed_turn, has_own_template),
]
