"""What the JavaScript viewer needs to show findings and stages. They reach the page after the drawing."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from inspector.formats.drawing import packed
from inspector.formats.saved import finding_fields
from inspector.model.codes import CAUSES
from inspector.model.faults import faults_in
from inspector.model.findings import CONFIDENCES, Finding
from inspector.model.report import Report
from inspector.model.stages import Item, Stage
from inspector.model.text import to_characters
from inspector.model.wording import clipped

_OFFSET_TOKENS = 4
_OFFSET_MARGIN = 8  # characters beyond the tokens, into which a reported span is followed
_OFFSET_CHARACTERS = 48
_MOST_ITEMS = 60
_LONGEST_ITEM = 200


def explanation_data(report: Report) -> dict[str, Any]:
    return {
        "findings": [
            data | _place_data(report, finding)
            for data, finding in zip(findings_data(report.findings), report.findings, strict=True)
        ],
        "not_run": [asdict(check) for check in report.not_run],
        "causes": packed(report.divergences.causes),
        "titles": [(name, code.title) for name, code in CAUSES.items()],
        "verdict": report.verdict,
        "tone": report.tone,
    }


def findings_data(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    """With no places in the text. One that is drawn inside another has that one's index as its `lead`."""
    data = {id(finding): _finding_data(finding) for finding in findings}
    places = {key: place for place, key in enumerate(data)}
    for fault in faults_in(findings):
        data[id(fault.lead)]["title"] = fault.title
        for part in fault.parts:
            data[id(part)]["lead"] = places[id(fault.lead)]
    return [data[id(finding)] for finding in findings]


def _finding_data(finding: Finding) -> dict[str, Any]:
    return finding_fields(finding) | {
        "title": finding.rule.title,
        "grounds": CONFIDENCES[finding.confidence],
        "sides": list(map(int, finding.sides)),
        "count": int(finding.count),
        "span": None,
        "lead": None,
        "shown_by": None,
        "link": finding.link if re.match("https?://", finding.link or "", re.I) else None,
    }


def stages_data(stages: list[Stage]) -> list[dict[str, Any]]:
    return [
        {
            "name": stage.name,
            "first_difference": bool(stage.first_difference),
            "cells": [
                {
                    "side": int(cell.side),
                    "note": cell.note,
                    "items": [_item_data(item) for item in cell.items[:_MOST_ITEMS]],
                    "more": len(cell.items[_MOST_ITEMS:]),
                }
                for cell in stage.cells
            ],
        }
        for stage in stages
    ]


def _item_data(item: Item) -> dict[str, Any]:
    return {
        "text": clipped(item.text, _LONGEST_ITEM),
        "detail": item.detail,
        "marked": bool(item.marked),
        "parts": list(map(_item_data, item.parts)),
    }


def _place_data(report: Report, finding: Finding) -> dict[str, Any]:
    # A finding with a link of its own comes from another text, unless its witness is the one drawn.
    is_here = not finding.link or (finding.shown_by and finding.shown_by.text == report.text)
    span = list(map(int, finding.span)) if finding.span and is_here else None
    offsets = _offsets_near(report, finding.sides[0], span[0]) if span and finding.check == "offsets" else None
    return {"span": span, "offsets": offsets}


def _offsets_near(report: Report, side: int, offset: int) -> dict[str, Any] | None:
    """The true and reported spans of a few tokens, and the characters under them."""
    tokens = report.sides[side].tokens
    claimed = np.flatnonzero(~tokens.inserted & (tokens.reported_or_none[:, 0] >= 0))
    first = max(int(np.searchsorted(tokens.starts[claimed], offset)) - 1, 0)
    near = claimed[first : first + _OFFSET_TOKENS]
    if not len(near):
        return None
    true, reported = (
        to_characters(report.text.encode(), tokens.starts[near], tokens.ends[near]),
        tokens.reported_or_none[near],
    )
    reach = np.append(true, reported.clip(true.min() - _OFFSET_MARGIN, true.max() + _OFFSET_MARGIN))
    start = int(max(reach.min(), true[:2, 0].max() - _OFFSET_CHARACTERS // 2))
    end = int(min(reach.max(), start + _OFFSET_CHARACTERS))
    return {
        "start": start,
        "end": end,
        "text": report.text[start:end],
        "tokens": list(zip(near.tolist(), true.tolist(), reported.tolist(), strict=True)),
    }
