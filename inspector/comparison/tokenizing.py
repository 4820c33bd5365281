"""Run one side on a text, and turn whatever happens into a result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inspector.comparison.matching import word_finder
from inspector.comparison.side import Side
from inspector.comparison.spans import place_tokens
from inspector.engines.base import Engine
from inspector.model.encoding import Encoding
from inspector.model.errors import Crashed, InspectorError, NeedsTrust, TimedOut, Unanswered, user_message
from inspector.model.report import SideResult
from inspector.model.settings import Settings
from inspector.model.text import count
from inspector.model.tokens import TOKEN_FAULTS, Tokens
from inspector.model.wording import letter


def tokenize(side: Side, text: str, settings: Settings, sides: Sequence[Side]) -> SideResult:
    """Never raises, so that a failure costs only this side. `sides` supply a vocabulary if this one has none."""
    try:
        side.load()
        side.activity, side.is_warm = "Tokenizing", True
        return result_of(side, text, side.encode(text, settings), sides, parses_special=side.switches(settings)[1])
    except Unanswered as error:
        return side.unanswered(error)
    except Crashed as error:
        side.is_warm = False
        return replace(side.result("crashed", str(error)), timed_out=isinstance(error, TimedOut))
    except Exception as error:
        side.is_warm = True
        return side.result("held" if isinstance(error, NeedsTrust) else "failed", user_message(error, loading=False))


def result_of(
    side: Side, text: str, encoding: Encoding, sides: Sequence[Side], *, parses_special: bool = True
) -> SideResult:
    """Give each of a side's tokens its place in the text."""
    result, reader, notes = side.result("ran"), side, []
    if is_borrowed := encoding.entries is None:
        reader = _first_with_vocabulary(sides)
        encoding = reader.call(Engine.read_ids, encoding)
        result = replace(result, reader=sides.index(reader))
        notes.append(f"Read with the vocabulary of {letter(sides.index(reader))}.")
    info = reader.info or reader.load()
    normalize = (lambda units: reader.call(Engine.normalize_each, units)) if info.shows_normalizer else None
    find_words = word_finder(info.notation.word_pattern, lambda texts: reader.ask(Engine.word_spans, texts))
    tokens = place_tokens(text, encoding, normalize, find_words, borrowed=is_borrowed, parses_special=parses_special)
    notes = [*result.notes, *notes, *encoding.notes, *_fault_notes(tokens)]
    result = replace(result, fingerprint=info.fingerprint, notation=info.notation)
    result = replace(result, token_type_ids=encoding.type_ids, assistant_mask=encoding.trained, labels=encoding.labels)
    return replace(result, tokens=tokens, decoded=encoding.decoded, decoder_failed=encoding.decoder_failed, notes=notes)


def _first_with_vocabulary(sides: Sequence[Side]) -> Side:
    """A side that fails to load is not skipped, since its vocabulary may be the one that the user meant."""
    for index, side in enumerate(sides):
        try:
            side.load()
        except InspectorError:
            raise InspectorError(f"Its ids are read with {letter(index)}, which has not loaded.") from None
        if side.has_vocabulary:
            return side
    raise InspectorError("Ids alone can't be read. Add the tokenizer that they should come from as the first side.")


def _fault_notes(tokens: Tokens) -> list[str]:
    _, not_in_text, missing = np.bincount(tokens.faults, minlength=len(TOKEN_FAULTS)).tolist()
    notes = []
    if missing:
        notes.append(f"The vocabulary lacks {count(missing, 'id')} of these, marked ≠.")
    if not_in_text:
        notes.append(f"The text has other bytes under {count(not_in_text, 'token')}, marked ≠.")
    return notes


def text_of_pasted_ids(pasted: Side, sides: Sequence[Side]) -> str:
    """The text that the ids spell, or an empty one if no side can decode them."""
    try:
        return _decoded(list(pasted.encode("", Settings()).ids), _first_with_vocabulary(sides))
    except InspectorError:
        return ""


def _decoded(ids: list[int], reader: Side) -> str:
    """Markers at the ends are left out if the tokenizer would not read them back from text."""
    entries = reader.call(Engine.read_ids, Encoding(ids)).entries or {}
    known = [token_id for token_id in ids if token_id in entries]
    has_replacement = "\ufffd".encode() in b"".join(entries[token_id].data for token_id in known)

    def decode(some: list[int]) -> str:
        text = reader.call(Engine.read_ids, Encoding(some)).decoded or ""
        # A character that was cut in half stays out of the text, and its tokens are drawn as bytes.
        return text if has_replacement else text.replace("\ufffd", "")

    def reads_back(text: str, some: list[int]) -> bool:
        return list(reader.call(Engine.encode, text, False, True).ids) == some

    inner = [index for index, token_id in enumerate(known) if entries[token_id].kind != "special"]
    text = decode(known)
    if inner and len(bare := known[inner[0] : inner[-1] + 1]) < len(known) and not reads_back(text, known):
        return bare_text if reads_back(bare_text := decode(bare), bare) else text
    return text
