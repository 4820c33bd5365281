"""The small protocol that every library sits behind."""

import resource
import zlib
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from inspector.model.chat import Chat, Rendering
from inspector.model.definition import Definition, Model, Setup
from inspector.model.encoding import Encoding, Info, SpecialToken
from inspector.model.errors import Crashed, InspectorError, did_you_mean, explain, summary
from inspector.model.limits import MAX_TEMPLATE_BYTES_IN_USE, MAX_TEXT_CHARACTERS
from inspector.model.notation import Entry, Notation
from inspector.model.spec import SIDE_OPTIONS, Options, Value

_MARKER_ROLES = ("bos", "eos", "pad", "sep")


@dataclass(frozen=True)
class Plan:
    """What a worker loads. Sides with equal plans share a worker."""

    engine: str
    source: str  # an absolute path, unless the engine knows it by name or address
    version: str | None = None
    options: Options = ()
    tenant: str | None = None  # set for a worker that other visitors must not wait on

    def only(self, *known: str) -> dict[str, Value]:
        """The options, after refusing any but the known ones."""
        for key, _ in self.options:
            if key not in known:
                allowed = (*known, *SIDE_OPTIONS)
                hint = did_you_mean(key, allowed) or f" It takes {', '.join(allowed)}."
                raise InspectorError(f"{self.engine} has no option {key}.{hint}")
        return dict(self.options)


class Engine(ABC):
    """A loaded tokenizer. A subclass overrides what its library can show, and leaves the rest."""

    library: str
    version: str | None = None
    notation = Notation()
    normalizes = False
    decodes = True
    unheeded: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.has_vocabulary = False  # known after info()
        self._entries: dict[int, Entry] | None = None
        self.markers: dict[str, str] = {}  # a template's bos_token and the like; known after info()

    @abstractmethod
    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding: ...

    def decode(self, ids: list[int]) -> str | None:
        return None

    def vocabulary(self) -> Iterable[int] | None:
        """Every id, or None where only ids in use are known."""
        return None

    def entry(self, token_id: int) -> Entry | None:
        """None for an id that the vocabulary lacks."""
        return None

    def flags(self, token_id: int) -> list[str]:
        """What there is to say of a special or added token, beyond its kind."""
        return []

    def normalize(self, text: str) -> str:
        return text

    def model(self) -> Model:
        return Model()

    def render(self, chats: list[Chat]) -> list[str] | None:
        """Each chat as the model gets it, or None where there is no template."""
        found = [self.rendering(chat) for chat in chats]
        return [each.text for each in found if each] if all(found) else None

    def own_template(self, chat: Chat) -> str | None:
        return None

    def rendering(self, chat: Chat) -> Rendering | None:
        source = chat.template or self.own_template(chat)
        if not source or not find_spec("jinja2"):  # a pinned environment may lack it
            return None
        from inspector.engines.libraries.templates import render_template

        return render_template(source, chat, self.markers)

    def add_chat_ids(self, chat: Chat, rendering: Rendering) -> None:
        """Fill in the ids and the mask, where the library has its own way from a chat to them."""
        return

    def id_of(self, entry: Entry) -> int | None:
        """The id that the library looks a piece up to. None where it has no such look-up."""
        return None

    # What explains a difference. Each is None, or empty, where the library can't show it.

    def setup(self) -> Setup:
        return Setup()

    def chunk_starts(self, text: str, add_special: bool, parse_special: bool) -> bytes | None:
        """For each token, 1 if it starts a chunk. A special token is a chunk of its own, however it is marked."""
        return None

    def cut(self, chunks: list[bytes]) -> list[list[int]] | None:
        """Run the model alone on each chunk."""
        return None

    def variants(self, stage: str, texts: list[str], parse_special: bool) -> dict[str, list[list[int]]]:
        """The texts' ids, with no markers, under each other setting of a stage. A key names the setting."""
        return {}

    def encode_as_saved(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]] | None:
        """The ids that its files give with no loader in between."""
        return None

    @property
    def _listed(self) -> dict[int, Entry] | None:
        """Its whole vocabulary, listed once."""
        if self._entries is None and (ids := self.vocabulary()) is not None:
            self._entries = {each: entry for each in ids if (entry := self.entry(each))}
        return self._entries

    # What a worker's parent calls.

    def info(self) -> Info:
        fingerprint, special_tokens = array("I"), []
        for token_id, entry in (self._listed or {}).items():
            fingerprint.append(zlib.crc32(self.notation.positioned(entry)))
            if entry.kind not in ("ordinary", "byte"):
                special_tokens.append(SpecialToken(token_id, entry.piece, [entry.kind, *self.flags(token_id)]))
        self.has_vocabulary = self._listed is not None
        self.markers |= {
            f"{role}_token": token.piece for token in special_tokens for role in token.flags if role in _MARKER_ROLES
        }
        if self.has_vocabulary and not fingerprint:
            raise InspectorError("The vocabulary is empty. Check that this is the tokenizer's own file.")
        return Info(
            library=self.library,
            version=self.version,
            notes=self.notes,
            special_tokens=special_tokens,
            vocabulary_size=len(fingerprint) or None,
            fingerprint=fingerprint or None,
            notation=self.notation,
            normalizes=self.normalizes,
            decodes=self.decodes,
            unheeded=self.unheeded,
        )

    def run(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        return self.describe(self.encode(text, add_special, parse_special))

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        """Ids alone, by the library's quickest way."""
        return [list(self.encode(text, add_special, parse_special).ids) for text in texts]

    def definition(self) -> Definition:
        return Definition(self._listed or {}, self.notation, self.model())

    def encode_each(self, texts: list[str], add_special: bool, parse_special: bool) -> list[bytes | Crashed]:
        """Each text's ids as packed 64-bit integers, or what it raised."""
        return _each(
            lambda some: [array("q", ids).tobytes() for ids in self.encode_many(some, add_special, parse_special)],
            texts,
        )

    def render_each(self, chats: list[Chat]) -> list[str | Crashed | None]:
        return _each(lambda some: self.render(some) or [None] * len(some), chats)

    def run_chat(self, chat: Chat, probes: list[Chat]) -> Rendering | Crashed | None:
        """A template's fault is returned and not raised, so that it doesn't cost a restart."""
        try:
            with _memory_capped(MAX_TEMPLATE_BYTES_IN_USE):
                if not (rendering := self.rendering(chat)):
                    return None
                if len(rendering.text) > MAX_TEXT_CHARACTERS:
                    return Crashed(f"Its template gave over {MAX_TEXT_CHARACTERS:,} characters.")
                rendering.probes = list(map(self._probe, probes))
            self.add_chat_ids(chat, rendering)
            return rendering
        except MemoryError:
            return Crashed(f"Its template took over {MAX_TEMPLATE_BYTES_IN_USE >> 20} MB of memory, and was stopped.")
        except InspectorError as error:
            return Crashed(str(error))
        except Exception as error:
            line = f" at line {error.lineno}" if hasattr(error, "lineno") else ""
            return Crashed(f"Its template raised{line}: {summary(error)}.")

    def _probe(self, chat: Chat) -> str | None:
        with suppress(Exception):
            if (rendering := self.rendering(chat)) and len(rendering.text) <= 2 * MAX_TEXT_CHARACTERS:
                return rendering.text
        return None

    def misfiled(self, ids: list[int]) -> dict[int, int]:
        """The ids whose piece looks up to another id."""
        found = {each: self.id_of(entry) for each in ids if (entry := self.entry(each))}
        return {each: other for each, other in found.items() if other is not None and other != each}

    def describe(self, encoding: Encoding) -> Encoding:
        """Add this tokenizer's entries and decoded text to ids, which may be another side's."""
        ids = list(encoding.ids)
        if self.has_vocabulary:
            encoding.entries = {each: entry for each in set(ids) if (entry := self.entry(each))}
            ids = [each for each in ids if each in encoding.entries]  # some libraries abort on the others
        if encoding.decoded is None and not encoding.decoder_failed:
            try:
                decoded = self.decode(ids)
                encoding.decoded = decoded and decoded.encode(errors="backslashreplace").decode()
            except Exception as error:  # the ids are good all the same
                encoding.decoder_failed = True
                encoding.notes.append(f"Its decoder raised {summary(error)}.")
        return encoding

    def normalize_each(self, units: list[str]) -> list[str]:
        """Each unit as it would be normalised mid-text. The bars absorb trimming and added prefixes."""
        framed = (self.normalize(f"|{unit}|") for unit in units)
        return [text[text.find("|") + 1 : text.rfind("|")] if text.count("|") > 1 else text for text in framed]


def _each(work: Callable[[list[Any]], Sequence[Any]], items: list[Any]) -> list[Any]:
    """Work on all at once, or where that raises on one at a time. A panic is left to end the worker."""
    try:
        return list(work(items))
    except Exception as error:
        if len(items) == 1:
            return [Crashed(explain(error, loading=False))]
        return [result for item in items for result in _each(work, [item])]


@contextmanager
def _memory_capped(room: int) -> Iterator[None]:
    """Let this process grow by that many bytes and no more. Only Linux holds it to that."""
    before, usage = resource.getrlimit(resource.RLIMIT_AS), Path("/proc/self/statm")
    if usage.exists():
        cap = int(usage.read_text().split()[0]) * resource.getpagesize() + room
        if before[0] == resource.RLIM_INFINITY or cap < before[0]:
            resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
