"""The text of a training row or a chat, with the parts that carry loss marked."""

from collections.abc import Iterator
from itertools import groupby

from rich.text import Text

from inspector.model.report import Report, SideResult
from inspector.model.text import readable, visible

TRAINED_STYLE = "bold green"
_LONGEST_PART, _MOST_PARTS = 240, 12


def masked_side(report: Report) -> int | None:
    """The first side that says which tokens carry loss."""
    has_mask = (index for index, side in enumerate(report.sides) if side.assistant_mask and side.has_tokens)
    return next(has_mask, None)


def drawn_sides(report: Report) -> list[int]:
    """A training row that its tokenizer would encode alike needs no second lane."""
    sides, row = list(report.divergences.token_ranges), masked_side(report)
    return [row] if row is not None and report.sides[row].library == "ids" and report.agree else sides


def trained_lines(report: Report, *, is_whole: bool) -> Iterator[Text]:
    if (index := masked_side(report)) is None:
        return
    parts = list(_parts(report.sides[index]))
    line = Text()
    for is_trained, text in parts if is_whole else parts[:_MOST_PARTS]:
        if len(text) > _LONGEST_PART and not is_whole:
            text = f"{text[: _LONGEST_PART // 2]} … {text[-_LONGEST_PART // 2 :]}"
        shown = visible(text.replace("\n", "↵"))
        line.append(f"⟦{shown}⟧" if is_trained else shown, TRAINED_STYLE if is_trained else "dim")
    yield Text(f"\n{'One row' if report.kind == 'scan' else 'The text'}, with ⟦what is trained⟧", "bold")
    yield line + ("" if is_whole or len(parts) <= _MOST_PARTS else " …")


def _parts(side: SideResult) -> Iterator[tuple[bool, str]]:
    assert side.assistant_mask
    pairs = zip(side.assistant_mask, side.tokens.ids.tolist(), strict=False)
    for is_trained, group in groupby(pairs, lambda pair: bool(pair[0])):
        yield is_trained, readable(b"".join(side.notation.positioned(side.tokens.entries[each]) for _, each in group))
