"""What the JavaScript viewer needs to draw a report. The page and the HTML file share both."""

import base64
import re
import unicodedata
from dataclasses import asdict
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from inspector.model.chat_report import ChatReport, Version
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_DRAWN_TOKENS
from inspector.model.report import Report, Side
from inspector.model.text import Column
from inspector.model.tokens import Tokens
from inspector.reports.saved import facts_of

VIEWER = files("inspector.reports") / "viewer"

# Unicode gives controls no names, only aliases.
_CONTROLS = {"\0": "NULL", "\t": "CHARACTER TABULATION", "\n": "LINE FEED", "\r": "CARRIAGE RETURN", "\x1b": "ESCAPE"}
_NAMELESS = {"Cc": "control character", "Co": "private use"}
_LONGEST_PART = 600  # characters of a rendered text, between two changes
_LONGEST_WHOLE = 20_000
_MOST_CHANGES = 200


def bundle(suffix: str, *places: Traversable) -> str:
    """Files and folders as one, so that there is no build step. Modules lose their imports and share one scope."""
    found = [
        each
        for place in places
        for each in (sorted(place.iterdir(), key=lambda each: each.name) if place.is_dir() else [place])
    ]
    source = "\n".join(each.read_text("utf-8") for each in found if each.name.endswith(suffix))
    return re.sub(r"^import [^;]*;\n|^export (?!default)", "", source, flags=re.M)


def drawing_data(report: Report) -> dict[str, Any]:
    if sum(len(side.tokens) for side in report.sides) > MAX_DRAWN_TOKENS:
        raise InspectorError(
            f"That is over {MAX_DRAWN_TOKENS:,} tokens to draw. Shorten the text, remove sides, or export JSON."
        )
    found, split_at = report.divergences, report.settings.split_at
    pieces = b" ".join(entry.data for side in report.sides for entry in side.tokens.entries.values())
    return {
        "text": report.text,
        "prompt_end": None if split_at is None else len(report.text[:split_at].encode()),
        "verdict": report.verdict,
        "agree": report.agree,
        "replay": report.replay and asdict(report.replay),
        "sides": [card_data(side) for side in report.sides],
        "tokens": {
            side: _columns(report.sides[side].tokens, ranges) | _marks(report.sides[side])
            for side, ranges in found.token_ranges.items()
        },
        "versions": list(map(_version, report.versions)) if isinstance(report, ChatReport) else [],
        "boundaries": packed(found.boundaries),
        "divergences": {name: packed(getattr(found, name)) for name in ("starts", "ends", "members", "mismatched")},
        "names": {each: _name(each) for each in {*report.text, *pieces.decode(errors="ignore")}},
    }


def card_data(side: Side) -> dict[str, Any]:
    return facts_of(side) | {"token_count": len(side.tokens) if side.has_tokens else None}


def _columns(tokens: Tokens, ranges: Column) -> dict[str, Any]:
    # Tokens point into a table of their distinct ids. An id is text there, since JavaScript's numbers stop at 2^53.
    distinct, codes = np.unique(tokens.ids, return_inverse=True)
    entries = [(str(each), tokens.entries[each].piece, tokens.entries[each].data.hex()) for each in distinct.tolist()]
    return {
        "entries": entries,
        "codes": packed(codes),
        "starts": packed(tokens.starts),
        "ends": packed(tokens.ends),
        "flags": packed(tokens.kinds + 8 * ~tokens.exact + 16 * tokens.faults, "u1"),
        "reported": None if tokens.reported is None else packed(tokens.reported),
        "ranges": packed(ranges),
    }


def _marks(side: Side) -> dict[str, Any]:
    return {
        "turns": [(turn.role[:40], *turn.tokens) for turn in side.turns],
        "mask": side.assistant_mask and packed(side.assistant_mask, "u1"),
    }


def _version(version: Version) -> dict[str, Any]:
    """A rendered text in parts, with the middle of each long one left out."""
    data, at = version.text.encode(), 0
    parts: list[tuple[str, bool]] = []
    for start, end in version.changes[:_MOST_CHANGES]:
        if end >= at:
            parts += [(data[at:start].decode(), False), (data[max(start, at) : end].decode(), True)]
            at = end
    parts.append((data[at:].decode(), False))
    most = _LONGEST_PART if version.changes else _LONGEST_WHOLE
    return {"sides": version.sides, "parts": [(_abridged(text, most), is_changed) for text, is_changed in parts]}


def _abridged(text: str, most: int) -> str:
    left_out = len(text) - most
    return text if left_out < 40 else f"{text[: most // 2]} … {left_out:,} characters … {text[-most // 2 :]}"


def packed(column: ArrayLike, kind: str = "<i4") -> str:
    return base64.b64encode(np.asarray(column).astype(kind).tobytes()).decode()


def _name(character: str) -> str:
    nameless = _CONTROLS.get(character) or _NAMELESS.get(unicodedata.category(character), "no name known")
    return unicodedata.name(character, nameless)
