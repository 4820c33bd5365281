"""Each side's pipeline on a part of the text, taken from its real run on the whole."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from inspector.comparison.normalized import units_of
from inspector.comparison.side import Side
from inspector.diagnose.causes.region import SideTokens
from inspector.diagnose.explanation import cause_groups
from inspector.diagnose.side_run import LITERAL_KINDS, SideRun, runs_of
from inspector.engines.base import Engine
from inspector.model.encoding import Encoding
from inspector.model.report import Report
from inspector.model.stages import Cell, Item, Stage
from inspector.model.text import readable, whole_characters, whole_span
from inspector.model.wording import code_points
from inspector.vocabulary.merging import MergeModel, Node

_MOST_BYTES = 96
_MOST_CHUNK_BYTES = 24  # of context on each side, to complete a chunk

Shown = tuple[list[Item], str]  # the items, and a note


class _Window(SideTokens):
    """A side's tokens for a span of the text, without its markers."""

    def __init__(self, run: SideRun, start: int, end: int) -> None:
        tokens = run.tokens
        is_empty = tokens.starts == tokens.ends
        inside = (tokens.ends > start) & (tokens.starts < end) | is_empty & (tokens.starts >= start) & (
            tokens.starts < end
        )
        found = np.flatnonzero(inside & ~tokens.inserted)
        super().__init__(run, *((int(found[0]), int(found[-1]) + 1) if len(found) else (0, 0)))
        self.start, self.end = start, end

    def segments(self) -> list[tuple[str, bool]]:
        """The text between special tokens, and each special token with the whitespace that it swallows."""
        tokens, data, edge, found = self.run.tokens, self.run.data, self.start, []
        for at in range(self.low, self.high):
            if tokens.kinds[at] in LITERAL_KINDS:
                (start, end), flags = self.run.span_of(at), self.run.flags_at(at)
                start = edge + len(data[edge:start].rstrip()) if "lstrip" in flags else start
                end = self.end - len(data[end : self.end].lstrip()) if "rstrip" in flags else end
                found += [(whole_characters(data, edge, start), False), (whole_characters(data, start, end), True)]
                edge = max(end, edge)
        return [each for each in [*found, (whole_characters(data, edge, self.end), False)] if each[0]]

    def chunk_ranges(self) -> list[range]:
        starts = self.run.chunk_starts
        edges = [at for at in range(self.low, self.high) if at == self.low or (starts is not None and starts[at])]
        return [range(low, high) for low, high in zip(edges, [*edges[1:], self.high], strict=False)]


def _special_split(window: _Window) -> Shown:
    return [Item(text, "special" if is_special else "", is_special) for text, is_special in window.segments()], ""


def _normalized(window: _Window) -> Shown:
    run, items = window.run, list[Item]()
    if not run.side.shows_normalizer and run.setup.loaded.get("normalizer") != []:
        return [Item(readable(b"".join(window.pieces)))], "It hides its normaliser. This is what its tokens spell."
    start = whole_span(run.data, window.start, window.end)[0]
    for text, is_special in window.segments():
        units = []
        for unit in units_of(text):
            form = run.normalized(start, end := start + len(unit.encode()))
            units.append((unit, unit if form is None or is_special else form))
            start = end
        for is_changed, group in groupby(units, lambda each: each[0] != each[1]):
            before, after = map("".join, zip(*group, strict=True))
            items.append(Item(after, f"was {code_points(before)}" if is_changed else "", is_changed))
    return items, ""


def _chunks(window: _Window) -> Shown:
    run, starts = window.run, window.run.chunk_starts
    if starts is None:
        return [], "It doesn't show its chunks."

    def spelled(at: int) -> bytes:
        if run.entries[at].kind != "unknown":
            return run.entries[at].data
        return (run.normalized(*run.span_of(at)) or run.text_under(at)).encode()

    goes_on = window.entries and not (starts[window.low] and starts[window.high])
    items = [Item(readable(b"".join(map(spelled, chunk)))) for chunk in window.chunk_ranges()]
    return items, "The chunk goes on beyond this part." if goes_on else ""


def _model(window: _Window) -> Shown:
    model = window.run.model
    if not model:
        return [Item(readable(piece)) for piece in window.pieces], "It doesn't show its merges or scores."
    keys = window.keys
    if model.algorithm == "wordpiece":
        return [Item(entry.piece) for entry in window.entries], "The longest piece that fits, from the left."
    if not model.is_bpe:
        scores = [model.score(key) for key in keys]
        items = [
            Item(readable(piece), "no score" if score is None else f"{score:.3f}")
            for piece, score in zip(window.pieces, scores, strict=True)
        ]
        return items, f"The best path, with a score of {sum(score or 0 for score in scores):.3f}."
    items = [_token_tree(model, key, entry.kind) for key, entry in zip(keys, window.entries, strict=True)]
    return items, "The highest score merges first." if model.scores else "The lowest rank merges first."


def _token_tree(model: MergeModel, key: bytes, kind: str) -> Item:
    """No merge crosses a token's edge, so each token is replayed alone. If that fails, it was looked up whole."""
    nodes = model.merge(key.removesuffix(b" ") if model.definition.notation.word_end else key)
    if kind != "ordinary" or not nodes:
        return Item(readable(key), "" if kind == "ordinary" else kind)
    return _tree(model, nodes[0]) if len(nodes) == 1 else Item(readable(key), "looked up whole", marked=True)


def _tree(model: MergeModel, node: Node) -> Item:
    priority = node.priority or 0
    detail = f"score {-priority:g}" if model.scores else f"rank {priority:,}"
    return Item(readable(node.key), detail if node.parts else "", parts=[_tree(model, part) for part in node.parts])


def _ids(window: _Window) -> Shown:
    items = [Item(readable(piece), str(each)) for piece, each in zip(window.pieces, window.ids, strict=True)]
    return items, "" if items else "No tokens."


def _markers(window: _Window) -> Shown:
    run, items = window.run, []
    for (token_id, is_before), group in groupby(
        np.flatnonzero(run.tokens.inserted).tolist(),
        lambda at: (int(run.tokens.ids[at]), at < run.text_range[0]),
    ):
        times = len(list(group))
        detail = f"{token_id}, {'before' if is_before else 'after'}"
        if times > 1:
            detail += f", {times:,} times"
        items.append(Item(readable(run.tokens.entries[token_id].data), detail))
    return items, "" if items else "None."


def _decoded(window: _Window) -> Shown:
    described = window.run.side.ask(Engine.read_ids, Encoding(window.ids))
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


def stages(sides: Sequence[Side], report: Report, start: int, end: int) -> list[Stage]:
    """Each stage on a span. The stage of the cause is marked, since an earlier difference may change nothing."""
    runs = runs_of(sides, report)
    windows = [_Window(run, *_widened(report, list(runs.values()), start, end)) for run in runs.values()]
    codes = _causes_at(report, runs, start, end)
    first = next((name for name, _, causes in _STAGES if codes.intersection(causes)), None)
    return [
        Stage(name, [Cell(window.run.index, *show(window)) for window in windows], name == first)
        for name, show, _ in _STAGES
    ]


def _causes_at(report: Report, runs: dict[int, SideRun], start: int, end: int) -> set[str]:
    found = report.divergences
    here = np.flatnonzero((found.starts <= start) & (found.ends >= end))
    here = here[np.argsort(found.ends[here] - found.starts[here])][:1]
    if len(here) and found.causes[here[0]]:
        return set(found[int(here[0])].causes)
    return {
        group.cause.code
        for group in cause_groups(report, runs)
        if (group.span and group.span[0] <= end and group.span[1] >= start and not group.places)
        or any(start <= runs[side].tokens.starts[at] <= runs[side].tokens.ends[at] <= end for side, at in group.places)
    }


def _widened(report: Report, runs: list[SideRun], start: int, end: int) -> tuple[int, int]:
    """Widen a span to where every side's chunks end if that is near, and otherwise by one shared boundary."""
    shared, end = report.divergences.boundaries, min(end, start + _MOST_BYTES)
    edges = shared
    for run in runs:
        if run.chunk_starts is not None:
            tokens, starts = run.tokens, run.chunk_starts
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
