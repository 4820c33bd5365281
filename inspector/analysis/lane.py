"""One side of a comparison: load it, run it on a text, and turn whatever happens into a result."""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from inspector.analysis.decoding import text_of_ids
from inspector.analysis.spans import place_tokens
from inspector.engines.runners import POOL, LiveRunner, PrivateRunner, Runner, WorkerRunner
from inspector.engines.sources import resolve
from inspector.engines.trust import Access
from inspector.model.definition import Definition, Setup
from inspector.model.encoding import Encoding, Info
from inspector.model.errors import Crashed, HubUnreachable, InspectorError, NeedsTrust, explain
from inspector.model.limits import LOAD_SECONDS, encode_seconds
from inspector.model.notation import Notation
from inspector.model.pasted_ids import parse_ids
from inspector.model.report import Settings, Side, Status, letter
from inspector.model.spec import Spec, Value, parse_spec, without_secrets
from inspector.model.text import count
from inspector.model.tokens import FAULTS, Tokens

Result = TypeVar("Result")

_IDS_ALONE = Info("ids", None, [], [], None, None, Notation(), normalizes=False, decodes=False)


@dataclass(frozen=True)
class Outcome:
    side: Side
    vocabulary: Sequence[int] | None = None  # the fingerprint that its ids were read with


class Lane:
    def __init__(self, tokenizer: object, access: Access) -> None:
        self.key = uuid.uuid4().hex
        self.access = access
        self.stage = "Starting"  # what it is doing, while it has no result
        self.settled = False  # it has loaded or failed to, so its next answer will be quick
        self.offline = False
        self._lock = threading.Lock()
        self._remembering = threading.RLock()
        self._memory: tuple[Info | None, dict[object, Any]] = None, {}
        self._commit: str | None = None
        self.runner: Runner | None = None
        self._failure: tuple[Status, str] | None = None  # kept, or every key press would try again
        self._spec: Spec | None = None
        self._pasted: list[int] | None = None
        if not isinstance(tokenizer, str):
            self.runner = LiveRunner(tokenizer)
            self.written = f"python:<live {getattr(tokenizer, '__name__', type(tokenizer).__name__)}>"
            return
        self.written = without_secrets(tokenizer.strip().encode(errors="backslashreplace").decode())
        try:
            self._spec = parse_spec(tokenizer)
        except InspectorError as error:
            self._failure = "failed", without_secrets(explain(error, loading=True))
        self._pasted = parse_ids(self._spec.source) if self._spec and self._spec.engine == "ids" else None

    @property
    def is_pasted(self) -> bool:
        return self._pasted is not None

    @property
    def cleared(self) -> bool:
        """Whether its spec has passed the trust rules."""
        return bool(self.runner) or self.is_pasted

    @contextmanager
    def apart(self) -> Iterator["Lane"]:
        """This side in a worker of its own, for work that would keep others waiting."""
        with suppress(InspectorError):  # whoever runs it is told again
            self.load()
        if not isinstance(self.runner, WorkerRunner):
            yield self
            return
        twin = Lane(self.written, self.access)
        twin._spec, twin._commit = self._spec, self._commit
        with closing(PrivateRunner(self.runner.plan)) as twin.runner:
            yield twin

    def blank(self, status: Status, error: str | None = None) -> Side:
        """This side with no tokens."""
        spec = without_secrets(str(self._spec)) if self._spec else self.written
        name = _name(self._spec) if self._spec else self.written.removeprefix("python:")
        return Side(spec, without_secrets(name), status, error, commit=self._commit)

    def described(self) -> Side:
        """This side, loaded, with no tokens."""
        return self._described(self.blank("ran"), self.load())

    def run(self, text: str, settings: Settings, lanes: Sequence["Lane"]) -> Outcome:
        info = None
        try:
            info = self.load()
            self.stage, self.settled = "Tokenizing", True
            return self._tokenize(text, settings, info, lanes)
        except Crashed as error:
            self.settled = False
            return Outcome(self._described(self.blank("crashed", str(error)), info))
        except Exception as error:  # whatever goes wrong costs this lane alone
            self.settled = True
            status: Status = "held" if isinstance(error, NeedsTrust) else "failed"
            return Outcome(self._described(self.blank(status, explain(error, loading=False)), info))

    def ask(self, method: str, *arguments: object, characters: int = 0) -> Any:
        """Call its engine, about a text of that size. None for pasted ids, which have no engine."""
        self.load()
        return self.runner and self.runner.call(method, *arguments, seconds=encode_seconds(characters))

    def encode_many(self, texts: list[str], settings: Settings) -> list[list[int]]:
        ids: list[list[int]] | None = self.ask(
            "encode_many", texts, *self.switches(settings), characters=sum(map(len, texts))
        )
        if ids is None:
            raise InspectorError("Pasted ids stand for one text, and can't be run on others.")
        return ids

    def remember(self, key: object, work: Callable[[], Result]) -> Result:
        """Work out something about this tokenizer once, and again when it is reloaded."""
        info = self.load()
        with self._remembering:
            if self._memory[0] is not info:
                self._memory = info, {}
            if key not in (known := self._memory[1]):
                known[key] = work()
            result: Result = known[key]
            return result

    def definition(self) -> Definition | None:
        """Its whole vocabulary and model, or None where it lists none."""
        return self.remember("definition", lambda: self._fetch("definition") if self.load().fingerprint else None)

    def setup(self) -> Setup:
        return self.remember("setup", lambda: self._fetch("setup") or Setup())

    def _fetch(self, method: str) -> Any:
        return self.runner and self.runner.call(method, seconds=LOAD_SECONDS)

    def switches(self, settings: Settings) -> tuple[bool, bool]:
        """Whether it adds and parses special tokens: as its spec says, else as the settings do."""
        add, parse = (self.option(name) for name in ("add_special", "parse_special"))
        add = settings.add_special if add is None else add
        parse = settings.parse_special if parse is None else parse
        return bool(add), bool(parse)

    def option(self, name: str) -> Value | None:
        return self._spec.option(name) if self._spec else None

    def decode_pasted(self, lanes: Sequence["Lane"]) -> str:
        """What pasted ids say, or nothing where no side can tell."""
        try:
            return text_of_ids(self._pasted or [], self._lender(lanes)[1])
        except InspectorError:
            return ""

    def load(self) -> Info:
        """Start it unless it runs, or raise InspectorError."""
        with self._lock:
            if self._failure:
                status, message = self._failure
                raise NeedsTrust(message) if status == "held" else InspectorError(message)
            try:
                return _IDS_ALONE if self.is_pasted else self._start()
            except Exception as error:
                self.offline, message = isinstance(error, HubUnreachable), explain(error, loading=True)
                self._failure = "held" if isinstance(error, NeedsTrust) else "failed", message
                raise (error if isinstance(error, InspectorError) else InspectorError(message)) from None

    def _start(self) -> Info:
        if not self.runner:
            assert self._spec
            self.stage = "Fetching files"
            resolved = resolve(self._spec, self.access)
            self._spec, self._commit = resolved.spec, resolved.commit
            self.runner = POOL.runner(resolved.plan, self)
        return self.runner.load(partial(setattr, self, "stage"))

    def _lender(self, lanes: Sequence["Lane"]) -> tuple[int, Runner, Info]:
        """The first side that has a vocabulary. One that fails to load is not passed over, since it may be meant."""
        for index, lane in enumerate(lanes):
            try:
                info = lane.load()
            except InspectorError:
                raise InspectorError(f"Its ids are read with {letter(index)}, which has not loaded.") from None
            if info.fingerprint and lane.runner:
                return index, lane.runner, info
        raise InspectorError("Ids alone can't be read. Add the tokenizer that they should come from as the first side.")

    def _tokenize(self, text: str, settings: Settings, info: Info, lanes: Sequence["Lane"]) -> Outcome:
        seconds = encode_seconds(len(text))
        reader, vocabulary, notes = self.runner, info, []
        if reader:
            encoding: Encoding = reader.call("run", text, *self.switches(settings), seconds=seconds)
        else:
            encoding = Encoding(self._pasted or [])
        if borrowed := encoding.entries is None:
            lender, reader, vocabulary = self._lender(lanes)
            encoding = reader.call("describe", encoding, seconds=seconds)
            notes.append(f"Read with the vocabulary of {letter(lender)}.")
        assert reader
        normalize = partial(reader.call, "normalize_each", seconds=seconds) if vocabulary.normalizes else None
        tokens = place_tokens(text, encoding, normalize, vocabulary.notation.word_pattern, borrowed=borrowed)
        side = replace(self._described(self.blank("ran"), info), tokens=tokens, decoded=encoding.decoded)
        notes = [*side.notes, *notes, *encoding.notes, *_fault_notes(tokens)]
        return Outcome(replace(side, notes=notes), vocabulary.fingerprint)

    @staticmethod
    def _described(side: Side, info: Info | None) -> Side:
        if not info:
            return side
        return replace(
            side,
            library=info.library,
            version=info.version,
            vocabulary_size=info.vocabulary_size,
            notes=info.notes,
            special_tokens=info.special_tokens,
        )


def _name(spec: Spec) -> str:
    """The given label, else the end of the source with the options that set this side apart."""
    if (given := spec.option("name")) is not None:
        return str(given)
    if spec.engine == "ids":
        return "pasted ids"
    if "://" in spec.source:
        return str(Spec(None, spec.source, None, spec.options))
    *folders, last = spec.source.rstrip("/").split("/")
    generic = last.startswith(("tokenizer.", "spiece.", "sentencepiece.", "vocab.", "tekken."))
    named_folder = folders and folders[-1].strip(".") and not folders[-1].startswith("upload:")
    return str(Spec(None, f"{folders[-1]}/{last}" if generic and named_folder else last or "/", None, spec.options))


def _fault_notes(tokens: Tokens) -> list[str]:
    _, astray, missing = np.bincount(tokens.faults, minlength=len(FAULTS)).tolist()
    notes = [f"The vocabulary lacks {count(missing, 'id')} of these, marked ≠."] if missing else []
    return notes + ([f"The text has other bytes under {count(astray, 'token')}, marked ≠."] if astray else [])
