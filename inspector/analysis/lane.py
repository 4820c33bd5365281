"""One side of a comparison: load it, run it on a text, and turn whatever happens into a result."""

import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from inspector.analysis.decoding import text_of_ids
from inspector.analysis.spans import place_tokens
from inspector.engines.runners import POOL, LiveRunner, Runner
from inspector.engines.sources import resolve
from inspector.engines.trust import Access
from inspector.model.definition import Definition
from inspector.model.encoding import Encoding, Info
from inspector.model.errors import Crashed, HubUnreachable, InspectorError, NeedsTrust, explain
from inspector.model.limits import LOAD_SECONDS, encode_seconds
from inspector.model.notation import Notation
from inspector.model.pasted_ids import parse_ids
from inspector.model.report import Settings, Side, Status, letter
from inspector.model.spec import Spec, parse_spec, without_secrets
from inspector.model.text import count
from inspector.model.tokens import FAULTS, Tokens

_IDS_ALONE = Info("ids", None, [], [], None, None, Notation(), normalizes=False)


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
        self._fetching = threading.Lock()
        self._definition: tuple[Info, Definition] | None = None
        self._commit: str | None = None
        self._runner: Runner | None = None
        self._failure: tuple[Status, str] | None = None  # kept, or every key press would try again
        self._spec: Spec | None = None
        self._pasted: list[int] | None = None
        if not isinstance(tokenizer, str):
            self._runner = LiveRunner(tokenizer)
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
        return bool(self._runner) or self.is_pasted

    def blank(self, status: Status, error: str | None = None) -> Side:
        """This side with no tokens."""
        spec = without_secrets(str(self._spec)) if self._spec else self.written
        name = _name(self._spec) if self._spec else self.written.removeprefix("python:")
        return Side(spec, without_secrets(name), status, error, commit=self._commit)

    def run(self, text: str, settings: Settings, lanes: Sequence["Lane"]) -> Outcome:
        info = None
        try:
            info = self._load()
            self.stage, self.settled = "Tokenizing", True
            return self._tokenize(text, settings, info, lanes)
        except Crashed as error:
            self.settled = False
            return Outcome(self._described(self.blank("crashed", str(error)), info))
        except Exception as error:  # whatever goes wrong costs this lane alone
            self.settled = True
            status: Status = "held" if isinstance(error, NeedsTrust) else "failed"
            return Outcome(self._described(self.blank(status, explain(error, loading=False)), info))

    def definition(self) -> Definition | None:
        """Its whole vocabulary and model, or None where it lists none. Raises InspectorError if it can't load."""
        info = self._load()
        if not self._runner or not info.fingerprint:
            return None
        with self._fetching:
            if not self._definition or self._definition[0] is not info:
                self._definition = info, self._runner.call("definition", seconds=LOAD_SECONDS)
            return self._definition[1]

    def decode_pasted(self, lanes: Sequence["Lane"]) -> str:
        """What pasted ids say, or nothing where no side can tell."""
        try:
            return text_of_ids(self._pasted or [], self._lender(lanes)[1])
        except InspectorError:
            return ""

    def _load(self) -> Info:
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
        if not self._runner:
            assert self._spec
            self.stage = "Fetching files"
            resolved = resolve(self._spec, self.access)
            self._spec, self._commit = resolved.spec, resolved.commit
            self._runner = POOL.runner(resolved.plan, self)
        return self._runner.load(partial(setattr, self, "stage"))

    def _lender(self, lanes: Sequence["Lane"]) -> tuple[int, Runner, Info]:
        """The first side that has a vocabulary. One that fails to load is not passed over, since it may be meant."""
        for index, lane in enumerate(lanes):
            try:
                info = lane._load()
            except InspectorError:
                raise InspectorError(f"Its ids are read with {letter(index)}, which has not loaded.") from None
            if info.fingerprint and lane._runner:
                return index, lane._runner, info
        raise InspectorError("Ids alone can't be read. Add the tokenizer that they should come from as the first side.")

    def _tokenize(self, text: str, settings: Settings, info: Info, lanes: Sequence["Lane"]) -> Outcome:
        seconds = encode_seconds(len(text))
        reader, vocabulary, notes = self._runner, info, []
        if reader:
            switches = (self._switch(name, getattr(settings, name)) for name in ("add_special", "parse_special"))
            encoding: Encoding = reader.call("run", text, *switches, seconds=seconds)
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

    def _switch(self, name: str, setting: bool) -> bool:
        own = self._spec.option(name) if self._spec else None
        return setting if own is None else bool(own)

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
