"""An audit's plan: which kinds of text it tries, and in what order. The likeliest faults come first."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, product
from typing import NamedTuple

from inspector.comparison.side import Side
from inspector.diagnose.probes import PLAIN_TEXT, PROBES
from inspector.engines.base import Engine
from inspector.model.audit import Difference, Recording
from inspector.model.checks import Checklist
from inspector.model.report import Report
from inspector.model.settings import Settings, Witness
from inspector.runtime.jobs import in_parallel
from inspector.vocabulary.differences import matching_flags
from inspector.workflows.audit import texts
from inspector.workflows.audit.chats import OF_A_CHAT, WholeModel
from inspector.workflows.audit.definitions import Study, answer_definitions, have_one_definition, study
from inspector.workflows.audit.examiner import Effort, Examiner, Pair

_BATCH = 2_000  # texts; anyone who shares the worker waits for one batch at most
_SMALL_BATCH, _CHECKED_BATCH = 100, 10_000
_OFFSETS_SHARE = 10
_SAMPLED_TOKENS = 25_000
_SPECIAL_IN_DEPTH = 50  # special tokens that get a separate text for each kind of neighbour
_SPECIAL_CHECKED = 5  # special tokens that also get the checks, which are slower than comparing ids
_RANDOM_BATCHES, _RANDOM_BATCH, _RANDOM_CHECKED = 20, 500, 3

_COMPARING, _CHECKING = ("same-ids",), ("keeps-text", "offsets", "decodes", "same-decoding")
_EVERYDAY_TEXT = "Zoë said: “It costs €4.50, or 25% less.”\nДобрый день, 你好 👍\n"

Steps = Iterator[int]  # after each piece of work, the number of texts that it covered


class Part(NamedTuple):
    """A kind of text, and its work."""

    what: str
    size: int  # roughly how many texts' worth of work it is, for the time that is left
    answers: tuple[str, ...]  # the checks that are not done without it
    steps: Steps
    is_basic: bool = False  # whether a repair rests on it


def distinct_settings(sides: Sequence[Side], usual: Settings) -> list[Settings]:
    """The four settings of the two switches, without any that the specs override or a side ignores."""
    four = [Settings(add, parse, usual.related) for add, parse in product((False, True), (True, False))]
    ignored_switches = {name for side in sides for name in side.load().ignored_switches}
    four = [each for each in four if all(getattr(each, name) == getattr(usual, name) for name in ignored_switches)]
    by_effect = {str([side.switches(each) for side in sides]): each for each in reversed(four)}
    return [each for each in four if each in by_effect.values()]


def special_texts(sides: Sequence[Side]) -> list[str]:
    """The texts of the special tokens. Those with matching flags come first."""
    tokens = [token for side in sides for token in side.load().special_tokens]
    return list(dict.fromkeys(each.piece for each in sorted(tokens, key=lambda each: not matching_flags(each))))


class AuditPlan:
    """It depends on the sides, the seed and what it finds, and never on the machine's speed."""

    def __init__(
        self,
        examiner: Examiner,
        opening: Report,
        model: WholeModel,
        checklist: Checklist,
        seed: int,
        will_be_saved: bool,
    ) -> None:
        self.examiner, self.checklist, self._seed, self._will_be_saved = examiner, checklist, seed, will_be_saved
        self._sides, self._settings = list(examiner.running.values()), opening.settings
        self.model = model
        self.recordings: list[Recording] = []
        self.differences: list[Difference] = []
        self._size = max(side.load().vocabulary_size or 0 for side in self._sides)
        # A large batch would keep a server, or slow code, past its time limit.
        self._batch = _BATCH if all(side.load().takes_large_batches for side in self._sides) else _SMALL_BATCH
        # Equal definitions under one library must give equal ids, so they need no more than the likely texts.
        self.unequal = [pair for pair in examiner.pairs if not have_one_definition(*self._both(pair))]

    def parts(self, witnesses: Sequence[Witness] = ()) -> Iterator[Part]:
        """`witnesses` are texts that have shown a fault before."""
        of_the_model = ("same-pairs", "same-roles", "same-chats", "pads", "replies", *OF_A_CHAT)
        if witnesses:
            yield Part(
                "The texts that showed a fault before",
                len(witnesses),
                _COMPARING,
                self._again(witnesses),
                is_basic=True,
            )
        yield Part(
            "Texts that often break ports", 1_000, (*_COMPARING, "as-saved", "markers"), self._likely(), is_basic=True
        )
        yield Part("Roles, chats and pairs", 500, of_the_model, self._whole_model(), is_basic=True)
        if self.examiner.pairs:
            yield Part(
                "Differences in the definitions",
                1_000,
                (*_COMPARING, "definitions"),
                self._definitions(),
                is_basic=True,
            )
        if self._sweeps:
            yield Part("Special tokens beside spaces, newlines and letters", 1_000, _COMPARING, self._special_tokens())
        yield Part("Checks on texts that often break ports", 1_000, _CHECKING, self._checked_alone())
        for what, make, size, share in (
            ("Digits, indentation, line ends, contractions, emoji", texts.runs, 4_000, 10),
            ("Every byte", texts.every_byte, 4_000, 1),
            ("Unicode by script and category", texts.by_category, 7_000, 10),
            ("Composed and decomposed forms", texts.normal_forms, 6_000, 5),
        ):
            yield Part(what, size, (*_COMPARING, *_CHECKING), self._swept_and_checked(make, share))
        yield Part("Whole and split characters, decoded", 200, _CHECKING, self._streamed())
        if self._sweeps:
            yield Part("Every token, alone and in context", 2 * self._size, _COMPARING, self._tokens())
            yield Part("Every assigned character", 10_000, _COMPARING, self._swept(texts.every_character))
        which = "a sample of the tokens" if self._sample_step > 1 else "every token"
        yield Part(
            f"Checks on {which}",
            self._size // 10,
            _CHECKING,
            self._checked(lambda: self._sampled_pieces, _OFFSETS_SHARE),
        )
        yield Part("Random texts", 10_000 if self.unequal else 500, (*_COMPARING, *_CHECKING), self._fuzz())
        yield Part("Long words and long texts", 500, _COMPARING, self._long())  # last, since a side may hang on one

    @property
    def _sweeps(self) -> bool:
        """Whether there is a use for the ids of every text."""
        return bool(self.unequal) or self._will_be_saved

    def _both(self, pair: Pair) -> list[Side]:
        return [self.examiner.sides[index] for index in pair]

    def _again(self, witnesses: Sequence[Witness]) -> Steps:
        for text, settings in witnesses:
            self.examiner.examine(text, replace(settings, related=self._settings.related))
            yield 1

    @cached_property
    def _all_settings(self) -> list[Settings]:
        return distinct_settings(self._sides, self._settings)

    @cached_property
    def _special(self) -> list[str]:
        return special_texts(self._sides)

    @cached_property
    def _ordinary(self) -> list[bytes]:
        """The ordinary pieces of every vocabulary."""
        lists = in_parallel(lambda side: side.call(Engine.ordinary_pieces), self._sides)
        return list(dict.fromkeys(chain.from_iterable(lists)))

    @cached_property
    def _pieces(self) -> list[str]:
        return texts.alone(self._ordinary)

    @property
    def _sample_step(self) -> int:
        """Where there are no ids to compare, a large vocabulary is sampled for the slowest two parts."""
        return self._size // _SAMPLED_TOKENS if not self.unequal and self._size > 2 * _SAMPLED_TOKENS else 1

    @property
    def _sampled_pieces(self) -> list[str]:
        return self._pieces[:: self._sample_step]

    def _sweep(self, some: list[str], settings: Settings, effort: Effort = "sampled", *, record: bool = True) -> Steps:
        for start in range(0, len(some), self._batch):
            batch = some[start : start + self._batch]
            ids = self.examiner.sweep(batch, settings, effort)
            if record and self._will_be_saved and ids is not None:
                self.recordings.append(Recording(settings.add_special, settings.parse_special, batch, ids))
            yield 0 if ids is None else len(batch)

    def _swept(self, make: Callable[[], list[str]]) -> Steps:
        yield from self._sweep(make(), self._settings) if self._sweeps else ()

    def _tokens(self) -> Steps:
        yield from self._swept(lambda: self._pieces)
        yield from self._swept(lambda: texts.in_context(self._sampled_pieces))

    def _checked(self, make: Callable[[], list[str]], share: int = 1) -> Steps:
        some = make()
        for start in range(0, len(some), _CHECKED_BATCH):
            self.examiner.check(batch := some[start : start + _CHECKED_BATCH], self._settings, share=share)
            yield len(batch)

    def _swept_and_checked(self, make: Callable[[], list[str]], share: int) -> Steps:
        """Compare the ids of all, and run the detectors on one in `share`."""
        some = make()
        yield from self._sweep(some, self._settings) if self._sweeps else ()
        yield from (0 if self._sweeps else done for done in self._checked(lambda: some[::share]))

    def _likely(self) -> Steps:
        for settings in self._all_settings:
            self.examiner.examine(PLAIN_TEXT, settings, is_ordinary=True)
        self.examiner.examine(_EVERYDAY_TEXT, self._settings, ["offsets"], is_ordinary=True)
        some = PROBES + texts.around_special(self._special[:_SPECIAL_CHECKED])
        for settings in self._all_settings:
            yield from self._sweep(some, settings, "one by one" if settings == self._settings else "together")

    def _whole_model(self) -> Steps:
        self.examiner.keep(self.model.roles())
        for findings in chain(self.model.chats(), self.model.pairs_of_texts()):
            self.examiner.keep(findings)
            yield 1
        self.examiner.findings += self.model.shapes()
        yield from (0 for _ in self._sweep([each.text for each in self.model.recordings if each.text], self._settings))

    def _checked_alone(self) -> Steps:
        """Each text is run alone, since some faults show only at the start, and decoding is compared only if the ids
        agree.
        """
        some = PROBES + texts.around_special(self._special[:_SPECIAL_CHECKED])
        plain = [text for text in some if text[0].isascii() and text[0].isalnum()]
        self.examiner.check([text for text in some if text not in plain], self._settings, is_alone=True)
        self.examiner.check(plain, self._settings, share=_OFFSETS_SHARE, is_alone=True)
        self.examiner.check(plain, self._settings)
        yield len(some)

    def _streamed(self) -> Steps:
        """Each text is run alone, since a decoder may lose what it holds back at the end."""
        some = texts.whole_and_split(self._ordinary)
        self.examiner.check(some, self._settings, share=len(some), is_alone=True)
        yield len(some)

    def _special_tokens(self) -> Steps:
        some = texts.around_special(self._special[:_SPECIAL_IN_DEPTH]) + texts.among_text(
            self._special[_SPECIAL_IN_DEPTH:]
        )
        for settings in self._all_settings:
            yield from self._sweep(some, settings, "together")

    def _definitions(self) -> Steps:
        for pair in self.examiner.pairs:
            found = study(self.examiner.sides, *pair)
            self.differences += found.differences
            for batch in found.batches:
                yield from self._sweep(batch, self._settings, "together", record=False)
                if any(each.is_named_in(["id-mismatch"]) and each.sides == [*pair] for each in self.examiner.findings):
                    self.examiner.renumbering[pair] = found.renumbering
            yield from (0 for _ in self._checked(partial(list, found.batches[0])))  # which compares their decodings
            answer_definitions(self.checklist, self.examiner.sides, pair, found, is_equal=pair not in self.unequal)
            one, other = (side.setup() for side in self._both(pair))
            if pair in self.unequal and one.has_model_of(other) and self._has_shown_all(pair, found):
                self.unequal.remove(pair)

    def _has_shown_all(self, pair: Pair, found: Study) -> bool:
        """Whether they differ in a single step, and that has failed them. No sweep could then add a cause."""
        codes = {each.code for each in self.examiner.findings if each.sides == [*pair]}
        is_single = len(found.steps) == len(found.differences) == 1 and found.differences[0].code in codes
        return is_single and self.examiner.has_failed(pair)

    def _long(self) -> Steps:
        for text in texts.long_texts():
            yield from self._sweep([text], self._settings)

    def _fuzz(self) -> Steps:
        chance = random.Random(self._seed)
        for _ in range(_RANDOM_BATCHES if self.unequal else len(self._all_settings)):
            some = texts.fuzzed(chance, self._pieces or PROBES, self._special, _RANDOM_BATCH)
            settings = chance.choice(self._all_settings)
            yield from self._sweep(some, settings, record=False)
            self.examiner.check(some[:_RANDOM_CHECKED], settings, is_alone=True)
