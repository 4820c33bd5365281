"""Edits to the pieces, ids, scores, merges and added tokens of a tokenizer.json."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from inspector.comparison.side import Side
from inspector.edits.proposal import Proposal, propose
from inspector.engines.hf_pipeline import added_token
from inspector.model.edits import Edit, Json, Operation, pointer, setting
from inspector.model.notation import Entry, to_byte_level
from inspector.model.roles import looks_like_marker
from inspector.vocabulary.differences import compare_definitions
from inspector.vocabulary.merge_differences import out_of_order

Pair = tuple[str, str]
VOCABULARY_CAUSES = ("segmentation", "id-mismatch", "added-tokens", "special-parsing", "special-whitespace")
_LEAST_SHARED = 0.9  # of the pieces; to mend a side with fewer would be to copy another vocabulary over it
_FLAG_CAUSES = {"lstrip": "special-whitespace", "rstrip": "special-whitespace"} | dict.fromkeys(
    ("single_word", "normalized", "special"), "special-parsing"
)
CONFIG, _DECLARED = "tokenizer_config.json", "added_tokens_decoder"


class VocabularyEdits:
    def __init__(self, file: str, written: Json, as_saved: Side, reference: Side, config: Json | None = None) -> None:
        """`written` is the tokenizer.json, `as_saved` that file as the library loads it, and `config` its folder's."""
        self._file, self._model, self._as_saved, self._reference = file, written["model"], as_saved, reference
        self._listed: list[Json] = written.get("added_tokens") or []
        self._declared: dict[str, Json] | None = (config or {}).get(_DECLARED)
        self._wanted = reference.definition()

    def proposals(self) -> Iterator[Proposal]:
        if not self._wanted:
            return
        vocab = self._model["vocab"]
        own = set(vocab if isinstance(vocab, dict) else (piece for piece, _ in vocab))
        if len(own & self._ids.keys()) < _LEAST_SHARED * max(len(own), len(self._pieces)):
            return
        yield from self._ids_and_pieces(vocab) if isinstance(vocab, dict) else self._rows(vocab)
        if "merges" in self._model:
            yield from propose(self._merges(own))
        if self._added is not None:
            # The second way keeps the tokens that the reference lacks.
            own_tokens = {token["content"]: token for token in self._listed if token["content"] not in self._added}
            both = dict(sorted((self._added | own_tokens).items(), key=lambda item: item[1]["id"]))
            yield from propose(self._membership(self._added), self._membership(both) if own_tokens else ())
            for flag in _FLAG_CAUSES:
                yield from propose(self._flags(self._added, flag))

    def _written(self, entry: Entry) -> str:
        """A piece of the reference, as a tokenizer.json spells it."""
        assert self._wanted
        is_raw = self._wanted.model.algorithm == "ranks" and entry.kind == "ordinary"
        return to_byte_level(entry.data) if is_raw else entry.piece

    @cached_property
    def _ids(self) -> dict[str, int]:
        """All of the reference's tokens."""
        assert self._wanted
        return {self._written(entry): token_id for token_id, entry in reversed(self._wanted.entries.items())}

    @cached_property
    def _added(self) -> dict[str, Json] | None:
        """The reference's added tokens, in the order of their ids. None if it never looks for one in a text."""
        setup = self._reference.setup()
        tokens = setup.as_json.get("added_tokens")
        if tokens is None and setup.roles:
            special = (token for token in self._reference.load().special_tokens if "unknown" not in token.flags)
            tokens = [
                added_token(each.id, each.piece, special="special" in each.flags, flags=each.flags) for each in special
            ]
        return (
            None
            if tokens is None
            else {token["content"]: token for token in sorted(tokens, key=lambda token: token["id"])}
        )

    @cached_property
    def _pieces(self) -> dict[str, int]:
        """The reference's tokens that must be in the model's own vocabulary."""
        special = {token.piece for token in self._reference.load().special_tokens if "special" in token.flags}
        apart = special if self._added is None else self._added.keys()
        return {piece: token_id for piece, token_id in reversed(self._ids.items()) if piece not in apart}

    def _edit(self, keys: Sequence[str | int], old: object, new: object, code: str, op: Operation = "replace") -> Edit:
        return Edit(self._file, pointer(*keys), old, new, code, op)

    def _ids_and_pieces(self, vocab: dict[str, int]) -> Iterator[Proposal]:
        listed = {token["content"] for token in self._listed}
        missing = {piece: token_id for piece, token_id in self._pieces.items() if piece not in vocab}
        extra = [piece for piece in vocab if piece not in self._ids and piece not in listed]
        removals = [
            self._edit(["model", "vocab", piece], vocab[piece], None, "segmentation", "remove") for piece in extra
        ]
        additions = [
            self._edit(["model", "vocab", piece], None, new, "segmentation", "add") for piece, new in missing.items()
        ]
        # No id may have two pieces, so the other ways clear just the ids that are needed, or leave those pieces out.
        needed, held = set(missing.values()), {vocab[piece] for piece in extra}
        in_the_way = [edit for edit in removals if edit.old in needed]
        yield from propose(
            removals + additions,
            in_the_way + additions if 0 < len(in_the_way) < len(removals) else (),
            [edit for edit in additions if edit.new not in held] if removals else (),
        )
        ids = {piece: self._ids[piece] for piece in vocab if piece in self._ids}
        # The library ignores the id of an added token that the model lacks, and numbers it after the model's own.
        outside = {text: token["id"] for text, token in (self._added or {}).items() if text not in vocab}
        size = len(ids) + len(missing)
        if list(outside.values()) != list(range(size, size + len(outside))):
            ids |= outside
        edits = [
            edit
            for piece in ids
            for edit in setting(self._file, vocab, ["model", "vocab", piece], ids[piece], "id-mismatch")
        ]
        yield from propose(edits + self._listed_ids())

    def _listed_ids(self) -> list[Edit]:
        return [
            edit
            for index, token in enumerate(self._listed)
            if (wanted := self._ids.get(token["content"])) is not None
            for edit in setting(self._file, token, ["added_tokens", index, "id"], wanted, "id-mismatch")
        ]

    def _rows(self, rows: list[list[Any]]) -> Iterator[Proposal]:
        """A Unigram model lists each piece with its score, at the index that is its id."""
        assert self._wanted
        moved, rescored = self._listed_ids(), []
        scores, listed = self._wanted.model.scores, {token["content"] for token in self._listed}
        for index, score in enumerate(scores):
            entry, keys = self._wanted.entries[index], ["model", "vocab", str(index)]
            if index >= len(rows):
                moved.append(self._edit(keys, None, [entry.piece, score], "id-mismatch", "add"))
            elif rows[index][0] != entry.piece:
                moved.append(self._edit(keys, rows[index], [entry.piece, score], "id-mismatch"))
            elif entry.kind == "ordinary" and not math.isclose(rows[index][1], score, rel_tol=1e-7):
                rescored.append(self._edit([*keys, 1], rows[index][1], score, "segmentation"))
        extra = [index for index in range(len(scores), len(rows)) if scores and rows[index][0] not in listed]
        moved += [self._edit(["model", "vocab", index], rows[index], None, "id-mismatch", "remove") for index in extra]
        yield from (*propose(moved), *propose(rescored))

    def _merges(self, own: set[str]) -> Iterator[Edit]:
        written = self._model["merges"]
        pairs: list[Pair] = [tuple(each.split(" ") if isinstance(each, str) else each) for each in written]  # type: ignore[misc]
        wanted = self._wanted_merges(pairs, own)
        removed, added = list_changes(pairs, wanted)
        for index in removed:
            yield self._edit(["model", "merges", index], written[index], None, "segmentation", "remove")
        for index in added:
            new = " ".join(wanted[index]) if written and isinstance(written[0], str) else list(wanted[index])
            yield self._edit(["model", "merges", index], None, new, "segmentation", "add")

    def _wanted_merges(self, pairs: list[Pair], own: set[str]) -> list[Pair]:
        assert self._wanted
        model, entries = self._wanted.model, self._wanted.entries
        if model.algorithm == "merges":
            pieces = [entries[token_id].piece for token_id in model.merges]
            return list(zip(pieces[::2], pieces[1::2], strict=True))
        if model.algorithm not in ("ranks", "scores") or not (definition := self._as_saved.definition()):
            return pairs
        # Such a model has no list. It merges the pair that makes the best piece, so the list is sorted by that piece.
        ids = self._pieces
        lacking = compare_definitions(self._wanted, definition).merges_missing
        implied = [(self._written(merge.left), self._written(merge.right)) for merge in lacking]
        implied += [(piece[:at], piece[at:]) for piece in ids if piece not in own for at in range(1, len(piece))]
        valid = [pair for pair in dict.fromkeys(pairs + implied) if all(each in ids for each in (*pair, "".join(pair)))]
        ranks = {piece: each if model.algorithm == "ranks" else -model.scores[each] for piece, each in ids.items()}
        ties = Counter(ranks.values())

        def order(pair: Pair) -> tuple[float, int, int]:
            """Of equal pieces the leftmost wins, so one that has begun to grow goes on growing."""
            rank = ranks["".join(pair)]
            return (rank, -len(pair[0]), -len(pair[1])) if ties[rank] > 1 else (rank, 0, 0)

        return sorted(valid, key=order)

    def _membership(self, wanted: dict[str, Json]) -> Iterator[Edit]:
        """Which added tokens there are. Their order matters, since it gives them their ids."""
        vocab, own = self._model["vocab"], {token["content"]: token for token in self._listed}
        removed, added = list_changes([token["content"] for token in self._listed], list(wanted))
        for index in removed:
            text, code = self._listed[index]["content"], membership_cause(self._listed[index], is_extra=True)
            yield self._edit(["added_tokens", index], self._listed[index], None, code, "remove")
            if isinstance(vocab, dict) and text in vocab and text not in self._ids:
                yield self._edit(["model", "vocab", text], vocab[text], None, code, "remove")
        tokens = [{"normalized": own.get(text, {}).get("normalized", False)} | token for text, token in wanted.items()]
        for index in added:
            new = {
                key: tokens[index][key]
                for key in ("id", "content", "single_word", "lstrip", "rstrip", "normalized", "special")
            }
            yield self._edit(["added_tokens", index], None, new, membership_cause(new, is_extra=False), "add")
        # A folder's config may list them again, and then the loader goes by that list.
        if (declared := self._declared) is not None:
            by_id = {str(token["id"]): {key: token[key] for key in token if key != "id"} for token in tokens}
            for key in declared.keys() - by_id.keys():
                yield Edit(
                    CONFIG,
                    pointer(_DECLARED, key),
                    declared[key],
                    None,
                    membership_cause(declared[key], is_extra=True),
                    "remove",
                )
            for key in (key for key in by_id if declared.get(key, {}).get("content") != by_id[key]["content"]):
                yield from setting(
                    CONFIG, declared, [_DECLARED, key], by_id[key], membership_cause(by_id[key], is_extra=False)
                )

    def _flags(self, wanted: dict[str, Json], flag: str) -> Iterator[Edit]:
        places: list[tuple[str, list[str | int], Json]] = [
            (self._file, ["added_tokens", index], token) for index, token in enumerate(self._listed)
        ]
        places += [(CONFIG, [_DECLARED, key], token) for key, token in (self._declared or {}).items()]
        for file, keys, token in places:
            value = wanted.get(token["content"], {}).get(flag)
            if value is not None and token.get(flag, False) != value:
                yield from setting(file, token, [*keys, flag], value, _FLAG_CAUSES[flag])


def membership_cause(token: Json, *, is_extra: bool) -> str:
    """The cause for an added token that only one side lists. `is_extra` says that the reference lacks it."""
    is_word = not token.get("special") and (is_extra or not looks_like_marker(token["content"]))
    return "added-tokens" if is_word else "special-parsing"


def list_changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[list[int], list[int]]:
    """The fewest indexes to remove from the old list, and to take from the new one, for the two to be equal.

    >>> list_changes("abcd", "bcdax")
    ([0], [3, 4])
    """
    if old == new:
        return [], []
    places = {item: index for index, item in enumerate(new)}
    shared = sorted(
        (index, places[item])
        for item, index in {item: index for index, item in enumerate(old)}.items()
        if item in places
    )
    moved = set(out_of_order(*np.array(shared, np.int64).reshape(-1, 2).T))
    kept = dict(pair for row, pair in enumerate(shared) if row not in moved)
    return [index for index in range(len(old)) if index not in kept], sorted(set(range(len(new))) - set(kept.values()))
