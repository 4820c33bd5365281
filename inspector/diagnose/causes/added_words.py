"""One side has words that were added to its vocabulary, which is most often done on purpose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from inspector.comparison.normalized import any_of
from inspector.diagnose.causes.region import Cause, Evidence, Excerpt, Region, SideTokens
from inspector.diagnose.side_run import SideRun
from inspector.edits.vocabulary import membership_cause
from inspector.model.findings import Facts, Words
from inspector.model.text import count
from inspector.model.wording import letter, pieces, quoted, sentences

_WORDS_TRIED, _WORDS_SHOWN = 200, 3


@dataclass(frozen=True)
class Shown:
    """A text, and its pieces under the extended vocabulary."""

    text: str
    pieces: list[bytes]

    def __str__(self) -> str:
        return f"{quoted(self.text)} becomes {pieces(self.pieces)}"


@dataclass(frozen=True)
class AddedWords(Facts):
    code = "added-tokens"
    side: int  # the extended one
    word: bytes
    base: int
    total: int
    moved: int  # how many of the other side's tokens have another id here, or none
    split: list[Shown]  # words that the other side has one token for
    lone_space: Shown | None
    rows: tuple[int | None, int]  # the embedding rows that its model has, if that is known, and those that it needs

    def words(self, sides: Sequence[int]) -> Words:
        extended, base, (has, needs) = letter(self.side), letter(self.base), self.rows
        if has is None:
            embeddings = f"Its model needs {needs:,} embedding rows, and no config.json says how many it has."
        else:
            embeddings = f"Its model has {has:,} embedding rows, " + (
                "which is enough." if has >= needs else f"and needs {needs:,}."
            )
        message = sentences(
            f"{extended} has {count(self.total, 'added word')} that {base} lacks, such as {quoted(self.word)}.",
            f"{self.moved:,} of {base}'s tokens lose their id." if self.moved else f"All of {base}'s ids are intact.",
            f"They cut into at least {count(len(self.split), 'word')} that {base} has whole: "
            f"{'; '.join(map(str, self.split[:_WORDS_SHOWN]))}."
            if self.split
            else f"They cut into no word that {base} has one token for.",
            self.lone_space and f"A lone space is left before one: {self.lone_space}.",
            embeddings,
        )
        if self.side == sides[0]:
            return message, f"Add the same words to {base} in the same order, unless {extended} is meant to extend it."
        return message, sentences(
            "If they are meant, accept them with --ignore added-tokens. If not, fix --only added-tokens removes them.",
            bool(self.split) and "Add a word with single_word=True to keep it out of longer ones.",
            self.lone_space and "Add it with lstrip=True to have it take the space before it.",
            has is not None and has < needs and f"Resize the embeddings to {needs:,} rows.",
        )


@dataclass(frozen=True)
class UnlistedWord(Facts):
    """For a side that shows only ids."""

    code = "added-tokens"
    side: int
    word: str
    id: int
    base: Excerpt

    def words(self, sides: Sequence[int]) -> Words:
        extended, base = letter(self.side), self.base.name
        return (
            f"Wherever it stands, {extended} turns {quoted(self.word)} into the id {self.id}, which {base} lacks. "
            f"{base} gives {self.base}.",
            f"If that is meant, accept it with --ignore added-tokens. Give {extended}'s files to see more.",
        )


def added_word(region: Region, parser: SideTokens, speller: SideTokens, token: bytes) -> Cause | None:
    """For a token that `parser` matches whole and `speller` does not."""
    if not region.has_both_vocabularies:
        return None
    words = parser.run.cached(("words", speller.run.index), partial(own_words, parser.run, speller.run))
    if parser.ids[parser.pieces.index(token)] not in words:
        return None
    kind = "extra" if parser is region.other else "missing"
    return Cause("added-tokens", partial(_evidence, parser.run, speller, token, words), kind)


def own_words(extended: SideRun, base: SideRun) -> dict[int, str]:
    listed = {token.piece for token in base.result.special_tokens}
    return {
        token.id: token.piece
        for token in extended.result.special_tokens
        if token.piece not in listed and "added" in token.flags
        if membership_cause({"content": token.piece}, is_extra=extended.index > base.index) == "added-tokens"
    }


def _evidence(extended: SideRun, base: SideTokens, word: bytes, words: dict[int, str]) -> Evidence:
    old, new = (run.definition.entries if run.definition else {} for run in (base.run, extended))
    moved = sum(
        at not in new or (new[at].piece != entry.piece and new[at].data != entry.data) for at, entry in old.items()
    )
    pattern = any_of(set(words.values()))
    texts = (entry.data.decode(errors="replace") for entry in old.values() if entry.kind == "ordinary")
    holders = (text for text in texts if text.strip() not in words.values() and pattern.search(text))
    split = [
        shown
        for text in islice(holders, _WORDS_TRIED)
        if len(base.run.ids_for(text) or ()) == 1 and len((shown := _shown(extended, text)).pieces) > 1
    ]
    spaced = _shown(extended, f"a {word.decode(errors='replace')}")
    rows = extended.setup.model_size, max([*new, *words]) + 1
    lone_space = spaced if any(piece.isspace() for piece in spaced.pieces[1:-1]) else None
    return AddedWords(extended.index, word, base.run.index, len(words), moved, split, lone_space, rows), "observed"


def _shown(run: SideRun, text: str) -> Shown:
    other = run.on(text)
    return Shown(text, [entry.data for entry in other.entries] if other else [])
