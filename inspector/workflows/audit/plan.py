"""An audit's plan: which kinds of text it tries, and in what order. The likeliest faults come first."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, product

from inspector.comparison.side import Side
from inspector.diagnose.probes import PLAIN_TEXT, PROBES
from inspector.engines.base import Engine
from inspector.model.audit import Difference, Recording
from inspector.model.report import Report, Settings
from inspector.model.witness import Witness
from inspector.runtime.jobs import in_parallel
from inspector.vocabulary.differences import matching_flags
from inspector.workflows.audit import chats, texts
from inspector.workflows.audit.definitions import study
from inspector.workflows.audit.examiner import TEXT_CHECKS, Effort, Examiner

_BATCH = 2_000  # texts; anyone who shares the worker waits for one batch at most
_SMALL_BATCH = 100
_SAMPLED_TOKENS = 25_000
_SPECIAL_IN_DEPTH = 50  # special tokens that get a separate text for each kind of neighbour
_SPECIAL_CHECKED = 5  # special tokens that also get the checks, which are slower than comparing ids
_RANDOM_BATCHES, _RANDOM_BATCH = 20, 500

Steps = Iterator[int | None]  # after each piece of work, the number of texts that it covered, or None after a crash


Part = tuple[str, Steps]  # a kind of text, and its work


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
    def __init__(self, examiner: Examiner, opening: Report, seed: int, will_be_saved: bool) -> None:
        self.examiner, self._sides, self._settings, self._seed = examiner, examiner.sides, opening.settings, seed
        self._opening = opening
        self._needs_ids = will_be_saved or len(self._sides) > 1  # otherwise they would be compared with nothing
        self.recordings: list[Recording] = []
        self.differences: list[Difference] = []
        # A large batch would keep a server, or slow code, past its time limit.
        self._batch = _BATCH if all(side.load().takes_large_batches for side in self._sides) else _SMALL_BATCH

    def parts(self) -> list[Part]:
        definitions = [("Differences in the definitions", self._definitions())] if self.examiner.pairs else []
        which = "A sample of the tokens" if self._sample_step > 1 else "Every token"
        tokens = [
            ("Every token, alone", self._swept(lambda: self._pieces)),
            (f"{which}, in context", self._swept(lambda: texts.in_context(self._sampled_pieces))),
        ]
        return [
            ("Texts that often break ports", self._likely()),
            ("Roles, chats and pairs", self._whole_model()),
            *definitions,
            ("Special tokens beside spaces, newlines and letters", self._special_tokens()),
            ("Checks on texts that often break ports", self._checked_alone()),
            ("Digits, indentation, line ends, contractions, emoji", self._swept_and_checked(texts.runs, share=10)),
            ("Every byte", self._swept_and_checked(texts.every_byte)),
            ("Unicode by script and category", self._swept_and_checked(texts.by_category, share=10)),
            ("Composed and decomposed forms", self._swept_and_checked(texts.normal_forms, share=5)),
            *(tokens if self._needs_ids else ()),
            ("Every assigned character", self._swept(texts.every_character)),
            (f"Checks on {which.lower()}", self._checked(lambda: self._sampled_pieces)),
            ("Random texts", self._fuzz()),
            ("Long words and long texts", self._long()),  # last, since a slow side can use up all the time on one
        ]

    def for_a_repair(self, witnesses: Sequence[Witness]) -> tuple[list[Part], list[Part]]:
        """The parts that a repair can't be judged without, and the others.

        The first go up to the definitions. After a fault, they start with its witness and with new random texts.
        """
        *fixed, fresh, long = self.parts()
        needed = 3 if self.examiner.pairs else 2
        if not witnesses:
            return fixed[:needed], [*fixed[needed:], fresh, long]
        again = "The texts that showed a fault before", self._again(witnesses)
        return [again, fresh, *fixed[:needed]], [*fixed[needed:], long]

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
    def _pieces(self) -> list[str]:
        """A text for each ordinary piece of every vocabulary."""
        lists = in_parallel(lambda side: side.call(Engine.ordinary_pieces), self._sides)
        return texts.alone(dict.fromkeys(chain.from_iterable(lists)))

    @property
    def _sample_step(self) -> int:
        """With one side there are no ids to compare, so a large vocabulary is sampled for the slowest two parts."""
        size = self._opening.sides[0].vocabulary_size or 0
        return size // _SAMPLED_TOKENS if len(self._sides) == 1 and size > 2 * _SAMPLED_TOKENS else 1

    @property
    def _sampled_pieces(self) -> list[str]:
        return self._pieces[:: self._sample_step]

    def _sweep(self, some: list[str], settings: Settings, effort: Effort = "sampled", *, record: bool = True) -> Steps:
        for start in range(0, len(some), self._batch):
            batch = some[start : start + self._batch]
            ids = self.examiner.sweep(batch, settings, effort)
            if record and ids is not None:
                self.recordings.append(Recording(settings.add_special, settings.parse_special, batch, ids))
            yield None if ids is None else len(batch)

    def _swept(self, make: Callable[[], list[str]]) -> Steps:
        yield from self._sweep(make(), self._settings)

    def _checked(self, make: Callable[[], list[str]]) -> Steps:
        some = make()
        for start in range(0, len(some), _BATCH):
            self.examiner.check_packed(some[start : start + _BATCH], self._settings)
            yield len(some[start : start + _BATCH])

    def _swept_and_checked(self, make: Callable[[], list[str]], share: int = 1) -> Steps:
        """Compare the ids of all, and run the checks on one in `share`."""
        some = make()
        yield from self._sweep(some, self._settings)
        yield from (0 for _ in self._checked(lambda: some[::share]))

    def _one_at_a_time(self, some: Iterable[str], settings: Settings) -> Steps:
        for text in some:
            self.examiner.examine(text, settings, TEXT_CHECKS)
            yield 1

    def _likely(self) -> Steps:
        some = PROBES + texts.around_special(self._special[:_SPECIAL_CHECKED])
        for settings in self._all_settings:
            yield from self._sweep(some, settings, "one by one" if settings == self._settings else "together")
        for settings in self._all_settings:
            self.examiner.examine(PLAIN_TEXT, settings)

    def _whole_model(self) -> Steps:
        sides, pairs, related = self._sides, self.examiner.pairs, self._settings.related
        self.examiner.keep(chats.setting_findings(sides, pairs, self._opening))
        for findings in chain(chats.chat_findings(sides, pairs, related), chats.pair_findings(sides, related)):
            self.examiner.keep(findings)
            yield 1

    def _checked_alone(self) -> Steps:
        """Each text is run alone, since some faults show only at the start, and decoding is compared only if the ids
        agree.
        """
        yield from self._one_at_a_time(PROBES, self._settings)
        yield from self._one_at_a_time(texts.around_special(self._special[:_SPECIAL_CHECKED]), self._settings)

    def _special_tokens(self) -> Steps:
        some = texts.around_special(self._special[:_SPECIAL_IN_DEPTH]) + texts.among_text(
            self._special[_SPECIAL_IN_DEPTH:]
        )
        for settings in self._all_settings:
            yield from self._sweep(some, settings, "together")

    def _definitions(self) -> Steps:
        in_parallel(Side.definition, self._sides)  # fetch them all at once
        for pair in self.examiner.pairs:
            found = study(self._sides, *pair)
            self.differences += found.differences
            for batch in found.batches:
                yield from self._sweep(batch, self._settings, "together", record=False)
                if any(each.code == "id-mismatch" and each.sides == [*pair] for each in self.examiner.findings):
                    self.examiner.renumbering[pair] = found.renumbering

    def _long(self) -> Steps:
        for text in texts.long_texts():
            yield from self._sweep([text], self._settings)

    def _fuzz(self) -> Steps:
        chance = random.Random(self._seed)
        size = _RANDOM_BATCH if len(self._sides) > 1 else _SMALL_BATCH
        for _ in range(_RANDOM_BATCHES):
            some = texts.fuzzed(chance, self._pieces or PROBES, self._special, size)
            settings = chance.choice(self._all_settings)
            yield from self._sweep(some, settings, record=False)
            yield from (0 for _ in self._one_at_a_time(some[:3], settings))
