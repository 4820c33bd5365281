"""Give each token its span in the input's bytes, without reading the library's offsets."""

from dataclasses import replace

import numpy as np

from inspector.comparison.matching import Matching, WordFinder, without_whitespace
from inspector.comparison.normalized import Normalized, Normalizer, guess_normalizer, normalize_text, with_phrases
from inspector.model.encoding import Encoding
from inspector.model.notation import KINDS, Entry
from inspector.model.text import Column, Mask, ranges
from inspector.model.tokens import INSERTED, MISSING, TOKEN_FAULTS, Tokens

_LITERAL_KINDS = ("special", "added", "unknown")


def place_tokens(
    text: str,
    encoding: Encoding,
    normalize: Normalizer | None,
    find_words: WordFinder | None,
    *,
    borrowed: bool = False,
    parses_special: bool = True,
) -> Tokens:
    """`borrowed` means that the entries come from another side's vocabulary, so the ids may not spell the text."""
    if cut := encoding.cut_before:  # what was kept may also occur earlier, so only the library knows where it starts
        kept = replace(encoding, cut_before=0)
        tokens = place_tokens(text[cut:], kept, normalize, find_words, borrowed=borrowed, parses_special=parses_special)
        lost = len(text[:cut].encode())
        tokens.starts, tokens.ends = tokens.starts + lost, tokens.ends + lost
        tokens.place_inserted(len(text.encode()))
        return tokens
    data, ids = text.encode(), np.array(encoding.ids, np.int64)
    distinct, codes = np.unique(ids, return_inverse=True)
    entries = {each: (encoding.entries or {}).get(each, MISSING) for each in distinct.tolist()}
    table = list(entries.values())
    missing = np.array([entry is MISSING for entry in table], bool)[codes]
    tokens = Tokens(
        ids=ids,
        entries=entries,
        kinds=np.array([KINDS.index(entry.kind) for entry in table], np.uint8)[codes],
        starts=np.zeros(len(ids), np.int64),
        ends=np.zeros(len(ids), np.int64),
        exact=~missing,
        faults=(missing * TOKEN_FAULTS.index("not-in-vocabulary")).astype(np.uint8),
        reported=None if encoding.reported is None else np.array(encoding.reported, np.int64).reshape(-1, 2),
    )
    if encoding.inserted is not None:
        inserted = np.array(bytearray(encoding.inserted), bool)
    elif len(ids) and "special" in (table[codes[0]].kind, table[codes[-1]].kind):
        inserted = _markers(data, [table[code] for code in codes.data])
    else:
        inserted = np.zeros(len(ids), bool)
    tokens.kinds[inserted] = INSERTED
    chosen = np.flatnonzero(~inserted)
    spelled, sizes = _spelling([entry.data for entry in table], codes[chosen])
    prefix = len(spelled) - len(data)
    if spelled in (data, b" " + data):  # the tokens spell the text, perhaps after a prefix space
        edges = np.maximum(np.cumsum(np.append(-prefix, sizes)), 0)
        tokens.starts[chosen], tokens.ends[chosen] = edges[:-1], edges[1:]
    elif len(chosen):
        rows = [table[code] for code in codes[chosen].data]
        # With parsing off, a model of words splits "[UNK]" like any text. Unigram would still find it as a piece.
        kinds = ("added",) if find_words and not (parses_special or borrowed) else _LITERAL_KINDS
        literals = {entry.data.decode(errors="replace") for entry in table if entry.kind in kinds}
        stream = normalize_text(text, literals, normalize or guess_normalizer(text, spelled, by_words=bool(find_words)))
        if normalize and without_whitespace(stream.data) != without_whitespace(spelled):
            stream = with_phrases(stream, text, normalize)
        _match(
            tokens,
            chosen,
            rows,
            stream,
            find_words,
            len(data),
            borrowed,
            knows_inserted=encoding.inserted is not None,
        )
    tokens.place_inserted(len(data))
    return tokens


def _spelling(pieces: list[bytes], codes: Column) -> tuple[bytes, Column]:
    """The tokens' bytes, joined, and each one's size. bytes.join would take 80 bytes of memory a token."""
    sizes = np.array([*map(len, pieces)], np.int64)
    index = ranges((np.cumsum(sizes) - sizes)[codes], sizes[codes])
    return np.frombuffer(b"".join(pieces), np.uint8)[index].tobytes(), sizes[codes]


def _markers(data: bytes, rows: list[Entry]) -> Mask:
    """Guess which tokens were added, if the library doesn't say: special ones at either end that the text lacks."""
    inserted, spelled = np.zeros(len(rows), bool), b"".join(row.data for row in rows)
    for direction in (1, -1):
        ordered, text = rows[::direction], data.strip()[::direction]
        if ordered and ordered[0].kind == "special" and (marker := ordered[0].data):
            repeats = next((index for index, row in enumerate(ordered) if row != ordered[0]), len(ordered))
            at_end = marker[::direction]
            typed = next((n for n in range(repeats) if not text.startswith(at_end, n * len(marker))), repeats)
            surplus = max(spelled.count(marker) - data.count(marker), 0)
            inserted[::direction][: min(repeats - typed, surplus)] = True
    return inserted


def _match(
    tokens: Tokens,
    chosen: Column,
    rows: list[Entry],
    stream: Normalized,
    find_words: WordFinder | None,
    text_bytes: int,
    borrowed: bool,
    *,
    knows_inserted: bool,
) -> None:
    pieces = [
        stream.literals.get(row.data.decode(errors="replace"), row.data) if row.kind in _LITERAL_KINDS else row.data
        for row in rows
    ]
    match = Matching(stream.data, pieces, [row.kind for row in rows], stream.literals.values(), find_words)
    for index, (row, piece, start, end) in enumerate(zip(rows, pieces, match.starts, match.ends, strict=True)):
        if row.kind == "unknown" or index in match.unsure or piece == (body := stream.data[start:end]):
            continue
        after_text = index > 0 and rows[index - 1].kind not in _LITERAL_KINDS
        if piece == b" " + body and not (borrowed and after_text):
            continue  # a prefix space
        match.unsure.add(index)
        if borrowed or not _is_left_of(without_whitespace(piece), body):
            match.not_in_text.add(index)

    starts, ends, exact = _to_input(stream, np.array(match.starts), np.array(match.ends), text_bytes)
    exact[list(match.unsure)] = False
    tokens.starts[chosen], tokens.ends[chosen] = starts, ends
    tokens.exact[chosen] &= exact
    for index in match.not_in_text:
        if rows[index].kind == "special" and not knows_inserted:
            tokens.kinds[chosen[index]], tokens.exact[chosen[index]] = INSERTED, True
        else:
            tokens.faults[chosen[index]] = TOKEN_FAULTS.index("not-in-text")


def _is_left_of(piece: bytes, body: bytes) -> bool:
    r"""A model that drops a byte may then merge that byte's neighbours.

    >>> _is_left_of(b"><", b">\x04<"), _is_left_of(b"<>", b">\x04<")
    (True, False)
    """
    rest = iter(body)
    return all(byte in rest for byte in piece)


def _to_input(stream: Normalized, first: Column, last: Column, text_bytes: int) -> tuple[Column, Column, Mask]:
    """Carry spans from the normalised text back to the input, and say which of them are still exact."""
    source_starts, source_ends = np.append(stream.starts, text_bytes), np.append(0, stream.ends)
    empty = first >= last
    starts = np.maximum.accumulate(source_starts[first])
    ends = np.maximum.accumulate(np.where(empty, starts, source_ends[last]))

    not_space = np.frombuffer(stream.data, np.uint8) != 0x20  # BERT pads a Chinese character with spaces
    splits_unit = (source_starts < source_ends) & np.append(not_space, False) & np.append(False, not_space)
    deletions = np.cumsum(source_starts > source_ends)
    overlaps = starts[1:] < ends[:-1]
    inexact = splits_unit[first] | splits_unit[last] | np.append(overlaps, False) | np.append(False, overlaps)
    return starts, ends, ~(inexact | (~empty & (deletions[np.maximum(last - 1, 0)] > deletions[first])))
