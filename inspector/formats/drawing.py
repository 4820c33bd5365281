"""What the JavaScript viewer needs to draw a report. The page and the HTML file share both."""

import base64
import unicodedata
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from inspector.formats.saved import side_fields
from inspector.model.chat_report import ChatBody, Version
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_DRAWN_TOKENS
from inspector.model.report import Report, SideResult
from inspector.model.text import Column
from inspector.model.tokens import Tokens

# Unicode gives controls no names, only aliases.
_CONTROLS = {"\0": "NULL", "\t": "CHARACTER TABULATION", "\n": "LINE FEED", "\r": "CARRIAGE RETURN", "\x1b": "ESCAPE"}
_NAMELESS = {"Cc": "control character", "Co": "private use"}
_LONGEST_PART = 600  # characters of a rendered text, between two changes
_LONGEST_WHOLE = 20_000
_MOST_CHANGES = 200


def drawing_data(report: Report) -> dict[str, Any]:
    if sum(len(side.tokens) for side in report.sides) > MAX_DRAWN_TOKENS:
        raise InspectorError(
            f"That is over {MAX_DRAWN_TOKENS:,} tokens to draw. Shorten the text, remove sides, or export JSON."
        )
    found, split_at = report.divergences, report.settings.split_at
    pieces = b" ".join(entry.data for side in report.sides for entry in side.tokens.entries.values())
    versions = report.body.versions if isinstance(report.body, ChatBody) else []
    return {
        "text": report.text,
        "prompt_end": None if split_at is None else len(report.text[:split_at].encode()),
        "verdict": report.verdict,
        "tone": report.tone,
        "replay": report.replay and asdict(report.replay),
        "sides": [card_data(side, loses_text=index in report.lossy_sides) for index, side in enumerate(report.sides)],
        "tokens": {
            side: _columns(report.sides[side].tokens, ranges) | _marks(report.sides[side])
            for side, ranges in found.token_ranges.items()
        },
        "versions": [_version(report, version) for version in versions],
        "boundaries": packed(found.boundaries),
        "divergences": {name: packed(getattr(found, name)) for name in ("starts", "ends", "members", "mismatched")},
        "names": {each: _name(each) for each in {*report.text, *pieces.decode(errors="ignore")}},
    }


def card_data(side: SideResult, *, loses_text: bool) -> dict[str, Any]:
    spells = side.decoded[:_LONGEST_PART] if side.library == "ids" and side.decoded is not None else None
    counted = {"token_count": len(side.tokens) if side.has_tokens else None, "loses_text": loses_text}
    return side_fields(side) | counted | {"reader": side.reader, "spells": spells}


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


def _marks(side: SideResult) -> dict[str, Any]:
    return {
        "turns": [(turn.role[:40], *turn.tokens) for turn in side.turns],
        "mask": side.assistant_mask and packed(side.assistant_mask, "u1"),
        "targets": {str(at): str(label) for at, label in side.labels.items()},
    }


def _version(report: Report, version: Version) -> dict[str, Any]:
    """A rendered text in parts, with the middle of each long one left out."""
    data, at = (report.sides[version.sides[0]].text or "").encode(), 0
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
