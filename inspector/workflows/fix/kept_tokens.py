"""The tokens that a repair must not take from a side, judged by what the library does with the copy."""

from inspector.comparison.side import Side
from inspector.model.roles import looks_like_marker
from inspector.model.settings import Settings
from inspector.vocabulary.declared_ids import declared_ids

_PLACES = ("{}", "a{}b")  # the second catches a token that is now matched only between words


class KeptTokens:
    def __init__(self, side: Side, reference: Side | None, *, with_pieces: bool) -> None:
        self._side, self._with_pieces = side, with_pieces
        # The files themselves give these ids to other tokens, so the names that hold them now are stale.
        moved = declared_ids(side).moved
        claimed = {token_id for token_id, _ in moved.values()}
        listed = {(piece, at) for piece, at in _listed(side) if at not in claimed or piece in moved}
        self._parsed = _parsed(side, listed)
        # The reference may renumber the tokens that it has too. Nothing says that the side's own have a wrong id.
        shared = {*moved, *(token.piece for token in (reference or side).load().special_tokens)}
        self._own = {(piece, at) for piece, at in listed if piece not in shared}

    def lost_in(self, copy: Side) -> int:
        """How many the copy lacks, no longer parses, or has renumbered."""
        lost = len(self._parsed - _parsed(copy, _listed(copy))) + len(self._own - _listed(copy))
        if self._with_pieces and not self._side.setup().has_model_of(copy.setup()):
            own, kept = _pieces(self._side), _pieces(copy)
            gone, taken = {piece: own[piece] for piece in own.keys() - kept.keys()}, set(kept.values())
            # A piece such as "[unused0]" only holds a place, unless a text gives it.
            spare = {piece for piece, at in gone.items() if at in taken and looks_like_marker(piece)}
            lost += len(gone) - len(spare) + len(_parsed(self._side, {(piece, gone[piece]) for piece in spare}))
        return lost


def _listed(side: Side) -> set[tuple[str, int]]:
    return {(token.piece, token.id) for token in side.load().special_tokens}


def _parsed(side: Side, tokens: set[tuple[str, int]]) -> set[str]:
    """The texts in which it finds one of those tokens."""
    ids = {place.format(piece): token_id for piece, token_id in tokens for place in _PLACES}
    found = side.encode_many(list(ids), Settings())
    return {text for text, own in zip(ids, found, strict=True) if ids[text] in own}


def _pieces(side: Side) -> dict[str, int]:
    definition = side.definition()
    return {entry.piece: token_id for token_id, entry in definition.entries.items()} if definition else {}
