"""Read a training row: which task it is for, what it trains on, and what is wrong with its labels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from inspector.comparison.side import Side
from inspector.diagnose.label_faults import (
    BadLabels,
    BadPlaceholder,
    DoubledStart,
    Kind,
    RowFault,
    TooLong,
    TrainsOnUnknown,
)
from inspector.diagnose.turns import Render, Turn, Turns, any_id, as_characters, turns_of
from inspector.engines.base import Engine
from inspector.model.chat import Chat
from inspector.model.pasted_ids import IGNORED_LABEL, TrainingRow
from inspector.model.settings import Settings
from inspector.model.text import Mask
from inspector.model.training import ModelFacts, Style

_MOST_CLASSES = 1_000
_SHORTEST_BLOCK, _FEWEST_BLOCKS = 16, 4
_LEAST_OVERLAP = 4  # tokens that two windows over one text share


@dataclass(frozen=True)
class LabelRules:
    """What labels are judged by, as plain data that can be sent to a cluster."""

    ends: tuple[int, ...] = ()  # the ids that may end a reply
    pad: int | None = None
    mask: int | None = None
    model: ModelFacts = field(default_factory=ModelFacts)
    turns: Turns | None = None
    adds_only_an_end: bool = False  # as the tokenizer of a model with an encoder and a decoder does
    start: int | None = None  # these two are set only if the token has no other role
    unknown: int | None = None
    is_wrapped: bool = False  # whether rows are cut on purpose, and go on in the next

    @classmethod
    def of(cls, side: Side, render: Render | None = None, chat: Chat | None = None) -> "LabelRules":
        """If its files name no roles, any special token may be the end."""
        setup, special = side.setup(), side.load().special_tokens
        roles, render = setup.roles, render or (lambda chats: side.ask(Engine.texts_of, chats) or [None])
        turns = turns_of(side, render, chat) if side.has_vocabulary else None
        ends = (roles and roles.stop_ids) or {token.id for token in special if "special" in token.flags}
        added = side.encode_many([""], Settings(add_special=True))[0] if roles else []
        named = {role: token.id for role, token in (roles.tokens if roles else {}).items()}
        alone = {role: each for role, each in named.items() if [*named.values(), *ends].count(each) == 1}
        return cls(
            tuple(sorted({*ends, *(turns.closers if turns else ())})),
            roles.tokens["pad"].id if roles and "pad" in roles.tokens else None,
            next((token.id for token in special if "mask" in token.flags), None),
            setup.model,
            turns,
            bool(roles and "bos" not in roles.tokens and len(added) == 1 and added[0] in ends),
            alone.get("bos"),
            alone.get("unk"),
        )

    @cached_property
    def end(self) -> re.Pattern[str]:
        return any_id(self.ends)

    def for_rows(self, rows: Sequence[TrainingRow]) -> "LabelRules":
        """Tell from a data set's first rows whether it is one stream that was cut into blocks or windows."""
        texts = [as_characters(row.ids) for row in rows if row.ids]
        full = [ids for ids in texts if len(ids) == max(_SHORTEST_BLOCK, *map(len, texts)) and ord(ids[-1]) != self.pad]
        if self.turns and any(map(self.turns.found_in, texts)):
            starts = {self.turns.opening, *(header[0] for header in self.turns.roles)}
            cut = [ids for ids in full if not self.end.search(ids[-2:])]
            is_wrapped = bool(cut) and 2 * sum(not starts & {*ids[:2]} for ids in texts) >= max(len(cut) - 1, 1)
        else:
            is_blocks = (
                len(full) > 1 and len(full) >= len(texts) - 1 and any(self.end.search(ids[1:-1]) for ids in full)
            )
            is_all_trained = all(IGNORED_LABEL not in (row.labels or ())[1:] for row in rows)
            # Blocks of one long text start anywhere, and texts that were cut off often start alike.
            start_alike = len({ids[:_LEAST_OVERLAP] for ids in texts}) * 2 <= len(texts)
            is_blocks |= len(full) == len(texts) >= _FEWEST_BLOCKS and is_all_trained and not start_alike
            is_wrapped = is_blocks or any(_overlap(*pair) for pair in pairwise(texts))
        return replace(self, is_wrapped=self.is_wrapped or is_wrapped)


def _overlap(one: str, other: str) -> bool:
    """Whether the second starts with the end of the first, as windows with a stride do."""
    at = one.find(other[:_LEAST_OVERLAP], 1)
    return 0 < at <= len(one) - _LEAST_OVERLAP and other.startswith(one[at:])


class Reading:
    """One row's faults, and its counts. Padding is not counted."""

    def __init__(self, row: TrainingRow, rules: LabelRules) -> None:
        self.faults: list[RowFault] = []
        self.styles: list[Style] = []  # one for each sequence
        self.tokens: Counter[str] = Counter()  # by role
        self.trained: Counter[str] = Counter()
        self._rules, self._row = rules, row
        self._ids, self._labels = np.asarray(row.ids, np.int64), np.asarray(row.labels, np.int64)
        self.length = len(row.ids)
        self._read()
        first = {(fault.code, fault.kind): fault for fault in reversed(self.faults)}
        self.faults = list(reversed(first.values()))

    @property
    def longest_sequence(self) -> int:
        return max(self._row.seq_lengths or [self.length])

    def _read(self) -> None:
        row, ids, labels, rules = self._row, self._ids, self._labels, self._rules
        if (row.attention_mask is not None and len(row.attention_mask) != len(ids)) or (
            row.seq_lengths and (sum(row.seq_lengths) > len(ids) or min(row.seq_lengths) < 0)
        ):
            self.faults.append(BadLabels("length", 0))
            return
        padding, trained = _padding(ids, row, rules), labels != IGNORED_LABEL
        self.length = len(ids) - int(np.count_nonzero(padding))
        if rules.model.longest and self.longest_sequence > rules.model.longest:
            self.faults.append(TooLong(rules.model.longest, self.longest_sequence))
        if rules.model.vocab_size and ids.max(initial=0) >= rules.model.vocab_size:
            self._note("no-embedding", (ids >= rules.model.vocab_size) & ~np.isin(ids, rules.model.placeholders))
        if (task := self._task(trained)) == "targets":
            self._read_targets(trained)
        elif len(labels) != len(ids):
            self.faults.append(BadLabels("length", 0))
        elif task:
            self._read_encoder(task, trained, padding)
        else:
            self._read_causal(trained, padding)

    def _task(self, trained: Mask) -> Style | None:
        """None for a model that predicts the next token."""
        rules, ids, labels = self._rules, self._ids, self._labels
        architecture = rules.model.architecture or ("causal" if rules.turns else None)
        if architecture == "seq2seq" or (
            not architecture and rules.adds_only_an_end and not np.array_equal(ids, labels)
        ):
            return "targets"
        if architecture == "encoder" or (not architecture and rules.mask is not None):
            is_masked = rules.mask in self._row.ids or labels.max(initial=0) >= _MOST_CLASSES or not trained.any()
            return "masked words" if is_masked else "classes"
        return None

    def _count(self, role: str, tokens: int, trained: int) -> None:
        self.tokens[role] += tokens
        self.trained[role] += trained

    def _note(self, kind: Kind, places: Mask) -> bool:
        if found := int(np.count_nonzero(places)):
            self.faults.append(BadLabels(kind, int(places.argmax()), found))
        return bool(found)

    def _read_targets(self, trained: Mask) -> None:
        rules, labels = self._rules, self._labels
        targets = labels[trained]
        self.styles.append("targets")
        self._count("source", self.length, 0)
        self._count("target", len(targets), len(targets))
        if not len(targets):
            self.faults.append(BadLabels("nothing", 0))
        elif rules.pad not in rules.ends and self._note("target-padding", labels == rules.pad):
            pass
        elif rules.ends and not np.isin(targets, rules.ends).any():
            self.faults.append(BadLabels("no-end", len(targets) - 1, is_target=True))
        self._note_unknown()

    def _note_unknown(self) -> None:
        if self._rules.unknown is not None and (found := self._labels == self._rules.unknown).any():
            self.faults.append(TrainsOnUnknown(int(found.argmax()), int(found.sum())))

    def _read_encoder(self, task: Style, trained: Mask, padding: Mask) -> None:
        self.styles.append(task)
        self._count("text", self.length, int(np.count_nonzero(trained & ~padding)))
        self._note("padding", trained & padding)
        if task == "masked words":
            self._note("lost-word", (self._ids == self._rules.mask) & (~trained | (self._labels == self._ids)))

    def _read_causal(self, trained: Mask, padding: Mask) -> None:
        ids, labels, rules = self._ids, self._labels, self._rules
        if (wrong := trained & (labels != ids)).any():
            is_shifted = len(ids) > 2 and any(((labels == np.roll(ids, by)) | ~trained)[1:-1].all() for by in (-1, 1))
            self._note("shifted" if is_shifted else "other-ids", wrong)
            return
        self._note("padding", trained & padding)
        kept = np.flatnonzero(~padding)
        if not len(kept) or not (trained.any() or rules.is_wrapped):
            self._count("text", self.length, 0)
            self.faults.append(BadLabels("nothing", 0))
            return
        low, high = int(kept[0]), int(kept[-1]) + 1
        self._text, self._loss, self._is_padded = (
            as_characters(ids),
            (trained & ~padding).tobytes(),
            bool(padding.any()),
        )
        edges = sorted({low, high, *(at for at in accumulate(self._row.seq_lengths or ()) if low < at < high)})
        self._note_unknown()
        for start, end in pairwise(edges):
            if rules.start is not None and self._text.startswith(chr(rules.start) * 2, start, end):
                self.faults.append(DoubledStart(start))
            turns = rules.turns.found_in(self._text, start, end) if rules.turns else []
            may_be_cut = rules.is_wrapped and end == high
            if turns:
                self._read_chat(start, turns, may_be_cut=may_be_cut)
            else:
                self._read_plain(start, end, may_be_cut=may_be_cut)
        if rules.model.placeholders:
            is_placeholder = np.isin(ids, rules.model.placeholders)
            if (found := is_placeholder & trained).any():
                self.faults.append(BadPlaceholder("loss", int(found.argmax())))
            if is_placeholder[high - 1] and not rules.is_wrapped:
                self.faults.append(BadPlaceholder("cut", high - 1))

    def _read_plain(self, start: int, end: int, *, may_be_cut: bool) -> None:
        text, loss, find_end = self._text, self._loss, self._rules.end
        self._count("text", end - start, loss.count(1, start, end))
        if (last := loss.rfind(1, start, end)) < 0:
            return
        # A trainer may mask a sequence's first token, which nothing predicts.
        self.styles.append("completion" if loss.find(0, start + 1, last) >= 0 else "everything")
        ends = [found.start() for found in find_end.finditer(text, start, end)]
        # An end comes right after the last trained token, unless one of the last two is an end already.
        masked = [
            at
            for at in ends
            if at > start
            and loss[at - 1]
            and not loss[at]
            and not any(loss[each] for each in ends if at - 2 <= each < at)
        ]
        if masked:
            self.faults.append(BadLabels("masked-end", masked[0], len(masked), self._is_padded))
        elif self._rules.ends and not may_be_cut and not any(loss[at] for at in ends):
            self.faults.append(BadLabels("no-end", last))

    def _read_chat(self, start: int, turns: list[Turn], *, may_be_cut: bool) -> None:
        assert self._rules.turns
        text, loss, own_text = self._text, self._loss, self._rules.turns.own_text
        self._count("other", turns[0].header - start, loss.count(1, start, turns[0].header))
        replies: list[bool] = []  # whether each carries loss
        prompts: list[int | None] = []  # for each turn of a user or a tool, its first trained token
        is_whole = True  # whether each of those is trained from its start
        for turn, following in zip(turns, [*turns[1:], None], strict=True):
            self._count(turn.role, turn.end - turn.header, loss.count(1, turn.header, turn.end))
            first = own_text.search(text, turn.start, turn.end)
            if turn.role == "assistant":
                is_trained = self._read_reply(turn, following, first.start() if first else None, may_be_cut=may_be_cut)
                replies += [] if is_trained is None else [is_trained]
            elif first and turn.role != "system":
                prompts.append(self._first_trained(turn, first.start()))
                is_whole &= prompts[-1] == first.start()
        on_prompts = [at for at in prompts if at is not None]
        if not replies and not self._rules.is_wrapped:
            self.faults.append(BadLabels("no-reply", turns[-1].header))
        elif on_prompts and is_whole and all(replies):
            self.styles.append("everything")
        elif on_prompts:
            self.faults.append(BadLabels("prompt" if any(replies) else "only-prompt", on_prompts[0], len(on_prompts)))
        elif any(replies):
            is_last_only = replies[-1] and sum(replies) == 1
            self.styles.append("replies" if all(replies) else "last reply" if is_last_only else "some replies")
        elif not self._rules.is_wrapped:
            self.faults.append(BadLabels("no-reply", turns[-1].header))

    def _first_trained(self, turn: Turn, start: int) -> int | None:
        """Of a turn's own text. A reply with no header may follow a tool's result, so any marker ends that."""
        assert self._rules.turns
        closer = self._rules.turns.marker if turn.role == "tool" else self._rules.end
        end = found.start() if (found := closer.search(self._text, start + 1, turn.end)) else turn.end
        if (at := self._loss.find(1, start, end)) < 0:
            return None
        own = (each.start() for each in self._rules.turns.own_text.finditer(self._text, at, end))
        return next((each for each in own if self._loss[each]), None)

    def _read_reply(self, turn: Turn, following: Turn | None, first: int | None, *, may_be_cut: bool) -> bool | None:
        """Whether it carries loss. None for a bare header, such as a generation prompt."""
        assert self._rules.turns
        loss, turns = self._loss, self._rules.turns
        # Some templates end a reply only in the next turn's header.
        found = self._rules.end.search(self._text, first or turn.start, following.start if following else turn.end)
        end = found.start() if found else turn.end
        if first is None or first >= end:
            return None if not found else bool(loss[end])
        if (trained := loss.find(1, first, end)) < 0:
            return False
        if trained > first:
            self.faults.append(BadLabels("masked-start", first, trained - first))
        if found and not loss[end]:
            self.faults.append(BadLabels("masked-end", end, 1, self._is_padded))
        elif not found and self._rules.ends and (turns.closes_each_reply if following else not may_be_cut):
            self.faults.append(BadLabels("no-end", end - 1))
        elif (gap := loss.find(0, trained, end)) >= 0 and turns.own_text.search(self._text, gap, end):
            # Some templates put a tool's result inside the reply, between markers.
            is_marked = turns.marker.search(self._text, gap - 1, gap + 1)
            self.faults += [] if is_marked else [BadLabels("masked-part", gap)]
        return True


def _padding(ids: np.ndarray, row: TrainingRow, rules: LabelRules) -> Mask:
    """With no attention mask, padding is the pad token at either end.

    Of a closing run of end tokens, the first is real.
    """
    if row.attention_mask is not None:
        return np.equal(row.attention_mask, 0)
    if not len(ids) or rules.pad not in (row.ids[0], row.ids[-1]):
        return np.zeros(len(ids), bool)
    is_pad = ids == rules.pad
    closing = np.logical_and.accumulate(is_pad[::-1])[::-1]
    opening = np.logical_and.accumulate(is_pad)
    if rules.pad in rules.ends:
        closing[np.argmax(closing)] = False
        opening[max(opening.sum() - 1, 0)] = False  # it may be the start token too
    padding: Mask = opening | closing
    return padding


def faults_at_length(row: TrainingRow, rules: LabelRules, length: int) -> Iterator[RowFault]:
    """What cutting the row off there would do: leave a reply open, or halve an image."""
    trained = row.trained or [1] * len(row.ids)
    ends = [at for at, token_id in enumerate(row.ids) if trained[at] and token_id in rules.ends]
    kept = [at for at in ends if at < length]
    if ends and ends[-1] >= length and (not kept or any(trained[kept[-1] + 2 : length])):
        yield BadLabels("truncated", length)
    if row.ids[length - 1] in rules.model.placeholders and row.ids[length] == row.ids[length - 1]:
        yield BadPlaceholder("would-cut", length)
