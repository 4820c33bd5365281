"""Each side's pipeline on a stretch of the text, taken from its real run on the whole."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from inspector.analysis.causes.region import Stretch
from inspector.analysis.explanation import cause_groups
from inspector.analysis.lane import Lane
from inspector.analysis.normalized import units_of
from inspector.analysis.replay import Node, Replay
from inspector.analysis.subject import LITERAL_KINDS, Subject, subjects_of
from inspector.analysis.wording import code_points
from inspector.model.encoding import Encoding
from inspector.model.report import Report
from inspector.model.stages import Cell, Item, Stage
from inspector.model.text import readable, whole_characters

_MOST_BYTES = 96
_MOST_CHUNK_BYTES = 24  # of context on either hand, to finish a chunk

Shown = tuple[list[Item], str]  # the items, and a note


class _Window(Stretch):
    """A side's tokens for a span of the text, markers aside."""

    def __init__(self, subject: Subject, start: int, end: int) -> None:
        tokens = subject.tokens
        is_empty = tokens.starts == tokens.ends
        inside = (tokens.ends > start) & (tokens.starts < end) | is_empty & (tokens.starts >= start) & (
            tokens.starts < end
        )
        found = np.flatnonzero(inside & ~tokens.inserted)
        super().__init__(subject, *((int(found[0]), int(found[-1]) + 1) if len(found) else (0, 0)))
        self.start, self.end = start, end

    def segments(self) -> list[tuple[str, bool]]:
        """The text between special tokens, and each special token with the whitespace that it swallows."""
        tokens, data, edge, found = self.subject.tokens, self.subject.data, self.start, []
        for at in range(self.low, self.high):
            if tokens.kinds[at] in LITERAL_KINDS:
                start, end, flags = (
                    int(tokens.starts[at]),
                    int(tokens.ends[at]),
                    self.subject.flags.get(int(tokens.ids[at]), ()),
                )
                start = edge + len(data[edge:start].rstrip()) if "lstrip" in flags else start
                end = self.end - len(data[end : self.end].lstrip()) if "rstrip" in flags else end
                found += [(whole_characters(data, edge, start), False), (whole_characters(data, start, end), True)]
                edge = max(end, edge)
        return [each for each in [*found, (whole_characters(data, edge, self.end), False)] if each[0]]

    def chunk_ranges(self) -> list[range]:
        starts = self.subject.chunk_starts
        edges = [at for at in range(self.low, self.high) if at == self.low or (starts is not None and starts[at])]
        return [range(low, high) for low, high in zip(edges, [*edges[1:], self.high], strict=False)]


def _special_split(window: _Window) -> Shown:
    return [Item(text, "special" * is_special, is_special) for text, is_special in window.segments()], ""


def _normalized(window: _Window) -> Shown:
    subject, items = window.subject, list[Item]()
    if not subject.shows_normalizer and subject.setup.loaded.get("normalizer") != []:
        return [Item(readable(b"".join(window.pieces)))], "It hides its normaliser. This is what its tokens spell."
    for text, is_special in window.segments():
        units = [
            (unit, form if (form := subject.normal(unit)) is not None and not is_special else unit)
            for unit in units_of(text)
        ]
        for is_changed, run in groupby(units, lambda each: each[0] != each[1]):
            before, after = map("".join, zip(*run, strict=True))
            items.append(Item(after, f"was {code_points(before)}" * is_changed, is_changed))
    return items, ""


def _chunks(window: _Window) -> Shown:
    subject, starts = window.subject, window.subject.chunk_starts
    if starts is None:
        return [], "It doesn't show its chunks."

    def spelled(at: int) -> bytes:
        if subject.entries[at].kind != "unknown":
            return subject.entries[at].data
        text = whole_characters(subject.data, int(subject.tokens.starts[at]), int(subject.tokens.ends[at]))
        return (subject.normal(text) or text).encode()

    goes_on = window.entries and not (starts[window.low] and starts[window.high])
    items = [Item(readable(b"".join(map(spelled, chunk)))) for chunk in window.chunk_ranges()]
    return items, "The chunk goes on beyond this stretch." if goes_on else ""


def _model(window: _Window) -> Shown:
    replay = window.subject.replay
    if not replay:
        return [Item(readable(piece)) for piece in window.pieces], "It doesn't show its merges or scores."
    keys = window.keys
    if replay.model.algorithm == "wordpiece":
        return [Item(entry.piece) for entry in window.entries], "The longest piece that fits, from the left."
    if not replay.is_bpe:
        scores = [replay.score(key) for key in keys]
        items = [
            Item(readable(piece), "no score" if score is None else f"{score:.3f}")
            for piece, score in zip(window.pieces, scores, strict=True)
        ]
        return items, f"The best path, with a score of {sum(score or 0 for score in scores):.3f}."
    items = [_token_tree(replay, key, entry.kind) for key, entry in zip(keys, window.entries, strict=True)]
    return items, "The highest score merges first." if replay.model.scores else "The lowest rank merges first."


def _token_tree(replay: Replay, key: bytes, kind: str) -> Item:
    """No merge crosses a token's edge, so each token replays by itself. One that doesn't was looked up whole."""
    nodes = replay.merge(key.removesuffix(b" ") if replay.definition.notation.word_end else key)
    if kind != "ordinary" or not nodes:
        return Item(readable(key), kind * (kind != "ordinary"))
    return _tree(replay, nodes[0]) if len(nodes) == 1 else Item(readable(key), "looked up whole", marked=True)


def _tree(replay: Replay, node: Node) -> Item:
    priority = node.priority or 0
    detail = f"score {-priority:g}" if replay.model.scores else f"rank {priority:,}"
    return Item(readable(node.key), detail if node.parts else "", parts=[_tree(replay, part) for part in node.parts])


def _ids(window: _Window) -> Shown:
    items = [Item(readable(piece), str(each)) for piece, each in zip(window.pieces, window.ids, strict=True)]
    return items, "" if items else "No tokens."


def _markers(window: _Window) -> Shown:
    subject, items = window.subject, []
    for (token_id, is_before), run in groupby(
        np.flatnonzero(subject.tokens.inserted).tolist(),
        lambda at: (int(subject.tokens.ids[at]), at < subject.reach[0]),
    ):
        times = len(list(run))
        detail = f"{token_id}, {'before' if is_before else 'after'}{f', {times:,} times' * (times > 1)}"
        items.append(Item(readable(subject.tokens.entries[token_id].data), detail))
    return items, "" if items else "None."


def _decoded(window: _Window) -> Shown:
    described = window.subject.ask("describe", Encoding(window.ids))
    if not described or described.decoded is None:
        return [], "It has no decoder to ask."
    singly = "".join(piece.decode(errors="replace") for piece in window.pieces)
    if singly == b"".join(window.pieces).decode(errors="replace"):
        return [Item(described.decoded)], ""
    return [Item(described.decoded, "together"), Item(singly, "token by token", marked=True)], ""


# Each stage, and the causes that lie in it.
_STAGES: list[tuple[str, Callable[[_Window], Shown], tuple[str, ...]]] = [
    ("Special tokens", _special_split, ("special-parsing", "special-whitespace")),
    ("Normalised text", _normalized, ("normalization",)),
    ("Chunks", _chunks, ("prefix-space", "pre-tokenization")),
    ("Merges or scores", _model, ("segmentation", "tie", "different-vocabulary")),
    ("Ids", _ids, ("byte-fallback", "id-mismatch", "truncation", "unexplained")),
    ("Added markers", _markers, ("markers",)),
    ("Decoded text", _decoded, ("decoding",)),
]


def stages(lanes: Sequence[Lane], report: Report, start: int, end: int) -> list[Stage]:
    """The stage marked is that of the cause, so that a difference which changes nothing doesn't count."""
    subjects = subjects_of(lanes, report)
    windows = [
        _Window(subject, *_widened(report, list(subjects.values()), start, end)) for subject in subjects.values()
    ]
    codes = _causes_at(report, subjects, start, end)
    first = next((name for name, _, causes in _STAGES if codes.intersection(causes)), None)
    return [
        Stage(name, [Cell(window.subject.index, *show(window)) for window in windows], name == first)
        for name, show, _ in _STAGES
    ]


def _causes_at(report: Report, subjects: dict[int, Subject], start: int, end: int) -> set[str]:
    found = report.divergences
    here = np.flatnonzero((found.starts <= start) & (found.ends >= end))
    here = here[np.argsort(found.ends[here] - found.starts[here])][:1]
    if len(here) and found.causes[here[0]]:
        return set(found[int(here[0])].causes)
    return {
        group.cause.code
        for _, group in cause_groups(report, subjects)
        if (group.span and group.span[0] <= end and group.span[1] >= start and not group.places)
        or any(
            start <= subjects[side].tokens.starts[at] <= subjects[side].tokens.ends[at] <= end
            for side, at in group.places
        )
    }


def _widened(report: Report, subjects: list[Subject], start: int, end: int) -> tuple[int, int]:
    """Out to the nearest places where every side's chunks end, if they are near, else by one shared boundary."""
    shared, end = report.divergences.boundaries, min(end, start + _MOST_BYTES)
    edges = shared
    for subject in subjects:
        if subject.chunk_starts is not None:
            tokens, starts = subject.tokens, subject.chunk_starts
            edges = np.intersect1d(
                edges, np.concatenate([tokens.starts[starts[:-1]], tokens.ends[starts[1:]], shared[[0, -1]]])
            )

    def around(places: np.ndarray) -> tuple[int, int]:
        low = int(np.searchsorted(places, start, "left")) - 1
        high = int(np.searchsorted(places, end, "right"))
        return int(places[max(low, 0)]), int(places[min(high, len(places) - 1)])

    (low, high), (near_low, near_high) = around(edges), around(shared)
    low = next(each for each in (low, near_low, start) if start - each <= _MOST_CHUNK_BYTES)
    return low, next(each for each in (high, near_high, end) if each - end <= _MOST_CHUNK_BYTES)
