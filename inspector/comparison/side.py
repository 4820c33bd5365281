"""A side: one tokenizer under comparison, and what it can be asked."""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from inspector.engines.base import Engine
from inspector.engines.registry import ENGINES, read_spec
from inspector.engines.resolving import resolve
from inspector.model.definition import Definition, Setup
from inspector.model.dialect import Dialect
from inspector.model.encoding import Encoding, TokenizerInfo
from inspector.model.errors import HubUnreachable, InspectorError, Unanswered, user_message
from inspector.model.limits import MAX_SIDES
from inspector.model.pasted_ids import TrainingRow, parse_row
from inspector.model.report import SideResult, Status
from inspector.model.settings import Settings
from inspector.model.spec import Spec, Value, without_secrets
from inspector.runtime.runners import POOL, LiveRunner, PrivateRunner, Runner, WorkerRunner
from inspector.sources.trust import Access

P = ParamSpec("P")
Result = TypeVar("Result")


class Side:
    """Create one with `new_side`. It loads when it is first needed."""

    can_encode = True  # whether it can be asked about any text
    is_encoding = True  # whether its ids are known to be what some tokenizer gave for this very text

    def __init__(self, written: str, spec: Spec | None, access: Access, runner: Runner | None = None) -> None:
        self.key = uuid.uuid4().hex
        self.written, self.spec, self.access, self.runner = written, spec, access, runner
        self.name: str | None = None  # replaces the label that its spec gives
        self.info: TokenizerInfo | None = None  # set once it has loaded
        self.failure: InspectorError | None = None  # kept, so that a key press doesn't try the load again
        self.activity = "Starting"  # shown while it has no result
        self.is_warm = False  # whether its next result will come quickly
        self._commit: str | None = None
        self._is_isolated = self._is_twin = False
        self._loading, self._caching = threading.Lock(), threading.RLock()
        self._cache: tuple[TokenizerInfo | None, dict[object, Any]] = None, {}

    def load(self) -> TokenizerInfo:
        """Start the tokenizer unless it is running. Raises InspectorError."""
        with self._loading:
            if not self.failure:
                try:
                    self.info = self._start()
                    return self.info
                except InspectorError as error:
                    self.failure = error
                except Exception as error:
                    self.failure = InspectorError(user_message(error, loading=True))
            self.info = None
            raise self.failure.with_traceback(None)

    def _start(self) -> TokenizerInfo:
        if not self.runner:
            assert self.spec
            self.activity = "Fetching files"
            resolved = resolve(self.spec, self.access)
            self.spec, self._commit = resolved.spec, resolved.commit
            self.runner = PrivateRunner(resolved.plan) if self._is_isolated else POOL.runner(resolved.plan, self)
            self.runner = self.runner.isolated(self) if self._is_twin else self.runner
        return self.runner.load(partial(setattr, self, "activity"))

    @property
    def is_cleared(self) -> bool:
        """Whether its spec has passed the trust gate."""
        return bool(self.runner)

    @property
    def is_offline(self) -> bool:
        return isinstance(self.failure, HubUnreachable)

    @property
    def runs_users_code(self) -> bool:
        return bool(self.spec and self.spec.engine in ENGINES and ENGINES[self.spec.engine].runs_users_code)

    @contextmanager
    def isolated(self) -> Iterator["Side"]:
        """A copy of this side in a new worker, which nobody else waits on."""
        copy = type(self)(self.written, self.spec, self.access, self.runner and self.runner.isolated())
        copy.name, copy.failure, copy._commit, copy._is_isolated = self.name, self.failure, self._commit, True
        try:
            yield copy
        finally:
            if isinstance(copy.runner, PrivateRunner):
                copy.runner.close()

    def twin(self) -> "Side":
        """A copy with a worker of its own in the pool, for slow work that this side's users must not wait on."""
        if self.failure:
            return self
        copy = type(self)(self.written, self.spec, self.access)
        copy._is_twin = True
        return copy

    def result(self, status: Status, error: str | None = None) -> SideResult:
        """A result with all that is known of the tokenizer, and no tokens."""
        name = without_secrets(self.spec.label) if self.spec else self.written.removeprefix("python:")
        result = SideResult(self.full_spec, self.name or name, status, error, commit=self._commit)
        if status == "pending":
            return replace(result, notes=[self.activity])
        facts = "library", "version", "backend_version", "file_type", "vocabulary_size", "notes", "special_tokens"
        return replace(result, **{fact: getattr(self.info, fact) for fact in facts}) if self.info else result

    def unanswered(self, error: Unanswered) -> SideResult:
        return replace(self.result("failed", str(error)), unanswered=error)

    @property
    def full_spec(self) -> str:
        """Its spec as reports give it, which names the engine once that is known."""
        return without_secrets(str(self.spec)) if self.spec else self.written

    def has_spec(self, spec: str) -> bool:
        return spec.strip() in (self.written, self.full_spec)

    def option(self, name: str) -> Value | None:
        return self.spec.option(name) if self.spec else None

    def switches(self, settings: Settings) -> tuple[bool, bool]:
        """Whether it adds special tokens, and whether it parses them. Its spec's options override the settings."""
        add, parse = self.option("add_special"), self.option("parse_special")
        add = settings.add_special if add is None else add
        parse = settings.parse_special if parse is None else parse
        return bool(add), bool(parse)

    # What it can do. These are false until it has loaded.

    @property
    def has_vocabulary(self) -> bool:
        return bool(self.info and self.info.fingerprint)

    @property
    def shows_normalizer(self) -> bool:
        return bool(self.info and self.info.shows_normalizer)

    @property
    def can_be_mended(self) -> bool:
        """Whether it runs from a tokenizer.json, a model's folder or a GGUF."""
        entry = ENGINES[self.runner.plan.engine] if isinstance(self.runner, WorkerRunner) else None
        return bool(entry and (entry.reads_folder or entry.file_types in (("tokenizer",), ("gguf",))))

    @property
    def has_decoder(self) -> bool:
        return bool(self.info and self.info.has_decoder)

    # Questions for its engine. All but `ask` raise InspectorError if it can't answer.

    def call(self, method: Callable[Concatenate[Engine, P], Result], /, *args: P.args, **kwargs: P.kwargs) -> Result:
        """Call a method of `Engine`, as in `side.call(Engine.decode, ids)`."""
        if not self.info:
            self.load()
        if not self.runner:
            raise InspectorError("Pasted ids stand for one text, and can't be run on others.")
        return self.runner.call(method, *args, **kwargs)

    def ask(
        self, method: Callable[Concatenate[Engine, P], Result], /, *args: P.args, **kwargs: P.kwargs
    ) -> Result | None:
        """As `call`, but None if the side can't answer, or crashes on the question."""
        with suppress(InspectorError):
            return self.call(method, *args, **kwargs)
        return None

    def encode(self, text: str, settings: Settings) -> Encoding:
        if (at := settings.pair_at) is None:
            return self.call(Engine.tokenize, text, *self.switches(settings))
        if not self.load().takes_pairs:
            raise InspectorError("Its library has no call for a pair of texts. Use transformers or tokenizers.")
        return self.call(Engine.tokenize_pair, text[:at], text[at:], *self.switches(settings))

    @property
    def training_row(self) -> TrainingRow | None:
        return None

    def encode_many(self, texts: list[str], settings: Settings) -> list[list[int]]:
        return self.call(Engine.encode_many, texts, *self.switches(settings))

    def definition(self) -> Definition | None:
        """Its whole vocabulary and model, or None if it lists no vocabulary."""
        return self.cached("definition", lambda: self.call(Engine.definition) if self.has_vocabulary else None)

    def setup(self) -> Setup:
        return self.cached("setup", lambda: self.call(Engine.setup))

    def dialect(self) -> Dialect | None:
        """None for a side that is no server, or has not loaded."""
        return self.cached("dialect", lambda: self.ask(Engine.dialect)) if self.info and self.can_encode else None

    @property
    def takes_only_prompts(self) -> bool:
        return bool((dialect := self.dialect()) and dialect.takes_only_prompts)

    def cached(self, key: object, work: Callable[[], Result]) -> Result:
        """Work out something about this tokenizer. It is cached until the tokenizer reloads."""
        info = self.load()
        with self._caching:
            if self._cache[0] is not info:
                self._cache = info, {}
            if key not in (known := self._cache[1]):
                known[key] = work()
            return cast(Result, known[key])


class PastedIds(Side):
    """Ids that were made elsewhere, perhaps by a model or for another text. There is no tokenizer to ask."""

    can_encode = False
    is_encoding = False

    def _start(self) -> TokenizerInfo:
        return self.info or TokenizerInfo("ids")

    @property
    def is_cleared(self) -> bool:
        return True

    def encode(self, text: str, settings: Settings) -> Encoding:
        return Encoding(self._row.ids, trained=self._row.trained, labels=self._row.other_labels)

    @property
    def _row(self) -> TrainingRow:
        assert self.spec
        return self.cached("row", partial(parse_row, self.spec.source))

    @property
    def training_row(self) -> TrainingRow | None:
        return self._row if self._row.labels is not None else None


def new_side(tokenizer: object, access: Access) -> Side:
    """A side for a spec or a live object. A bad spec gives a side that fails to load, so that the others go on."""
    if not isinstance(tokenizer, str):
        name = getattr(tokenizer, "__name__", type(tokenizer).__name__)
        return Side(f"python:<live {name}>", None, access, LiveRunner(tokenizer))
    written = without_secrets(tokenizer.strip().encode(errors="backslashreplace").decode())
    try:
        spec = read_spec(tokenizer)
    except InspectorError as error:
        side = Side(written, None, access)
        side.failure = InspectorError(without_secrets(str(error)))
        return side
    return (PastedIds if spec.engine == "ids" else Side)(written, spec, access)


def new_sides(tokenizers: Sequence[object], access: Access | None = None) -> list[Side]:
    """By default they are trusted, as the user's own specs are."""
    check_side_count(len(tokenizers))
    return [new_side(tokenizer, access or Access()) for tokenizer in tokenizers]


@contextmanager
def isolated(sides: Sequence[Side], which: Callable[[Side], bool] = bool) -> Iterator[list[Side]]:
    """The sides, with some or all of them in workers of their own."""
    with ExitStack() as workers:
        yield [workers.enter_context(side.isolated()) if which(side) else side for side in sides]


def check_side_count(sides: int) -> None:
    if sides > MAX_SIDES:
        raise InspectorError(f"That makes {sides} tokenizers, and the limit is {MAX_SIDES}. Remove some.")
