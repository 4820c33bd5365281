"""The interface that every tokenizer library sits behind."""

import unicodedata
import zlib
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec

from inspector.engines.adapting import memory_capped, template_failure
from inspector.model.chat import Chat, Rendering
from inspector.model.definition import Definition, Model, Setup
from inspector.model.dialect import Dialect
from inspector.model.edits import Edit, Json
from inspector.model.encoding import Encoding, Fingerprint, SpecialToken, TokenizerInfo, TrialToken
from inspector.model.errors import Crashed, InspectorError, Unanswered, summary, user_message
from inspector.model.limits import MAX_DOCUMENT_CHARACTERS, MAX_TEMPLATE_BYTES_IN_USE, MAX_TEXT_CHARACTERS
from inspector.model.notation import Entry, Notation

_MARKER_ROLES = ("bos", "eos", "pad", "sep")
_SAMPLE_EVERY = 8


class Engine(ABC):
    """A loaded tokenizer. A subclass must have `library` and `encode`, and overrides what else its library shows."""

    library: str
    version: str | None = None
    backend_version: str | None = None
    file_type: str | None = None
    notation = Notation()
    shows_normalizer = False
    has_decoder = True
    cleans_up = False  # set it if `decode` may remove a space before punctuation, and no file or option stops that
    renders_chats = False  # set it if `render` works where `own_template` gives nothing
    takes_large_batches = False  # set it if `encode_many` is quick although there is no vocabulary
    ignored_switches: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.template_variables: dict[str, str] = {}  # such as bos_token
        self._is_deleted: dict[str, bool] = {}  # by character

    @abstractmethod
    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding: ...

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        """Only the ids. Override this if the library has a quicker way to get them."""
        return [list(self.encode(text, add_special, parse_special).ids) for text in texts]

    def encode_pair(self, text: str, pair: str, add_special: bool, parse_special: bool) -> Encoding:
        """Two texts as one input, as an encoder takes a question and a passage."""
        raise NotImplementedError

    def decode(self, ids: list[int]) -> str | None:
        return None

    # The vocabulary. Without it, a side's ids are read with another side's vocabulary.

    def vocabulary(self) -> Iterable[int] | None:
        """Every id, or None if the library can't list them."""
        return None

    def entry(self, token_id: int) -> Entry | None:
        """An id's piece and bytes, or None if the vocabulary lacks the id."""
        return None

    def spell(self, ids: Sequence[int]) -> bytes:
        """The joined bytes of their entries. Raises KeyError for the unknown token, or an id that has no entry."""
        return b"".join(map(self._spellings.__getitem__, ids))

    def flags(self, token_id: int) -> list[str]:
        """A special or added token's roles and matching flags, such as `eos` or `lstrip`."""
        return []

    def id_of(self, entry: Entry) -> int | None:
        """The id that the library gives when it looks a piece up, or None if it has no such call."""
        return None

    # The pipeline's stages, which explain a difference. Each returns None or nothing if the library hides the stage.

    def normalize(self, text: str) -> str:
        """Set `shows_normalizer` if you override this."""
        return text

    def setup(self) -> Setup:
        return Setup()

    def model(self) -> Model:
        return Model()

    def chunk_starts(self, text: str, add_special: bool, parse_special: bool) -> bytes | None:
        """For each token, 1 if it starts a chunk. The value for a special token doesn't matter."""
        return None

    def word_spans(self, texts: list[str]) -> list[list[tuple[int, int]]] | None:
        """For each normalised text, the span in characters of each word that its model would be given."""
        return None

    def run_model(self, chunks: list[bytes]) -> list[list[int]] | None:
        """The ids that the model alone gives for each chunk."""
        return None

    def variants(self, texts: list[str], parse_special: bool) -> dict[str, list[list[int]]]:
        """The texts' ids, with no markers, under each pre-tokenizer that the library offers, by its option."""
        return {}

    def run_edited(
        self, edits: list[Edit], texts: list[str], add_special: bool, parse_special: bool
    ) -> list[tuple[list[int], str]]:
        """Each text's ids and their decoding, under these edits to its tokenizer.json. Empty if it can't try them."""
        return []

    def run_with(self, parts: Json, text: str, add_special: bool, parse_special: bool) -> list[TrialToken] | None:
        """Its pieces for a text, with these values for some keys of its tokenizer.json. None if it can't try them."""
        return None

    def encode_as_saved(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]] | None:
        """The ids that the files give when no loader rebuilds their pipeline."""
        return None

    def tokenizer_json(self) -> str | None:
        """The loaded pipeline, as the text of a tokenizer.json."""
        return None

    # Chats.

    def own_template(self, chat: Chat) -> str | None:
        return None

    def dialect(self) -> Dialect | None:
        """What it does to a request before its template runs, if it has a template and renders as a server."""
        return None

    def prepare_to_render(self, chat: Chat) -> None:
        """Import or start what `render` needs, before the limit on a template's memory applies."""
        if (chat.template or self.own_template(chat)) and find_spec("transformers"):
            import_module("inspector.engines.templates")

    def render(self, chat: Chat) -> Rendering | None:
        """The chat as text, or None if there is no template."""
        source = chat.template or self.own_template(chat)
        if not source or not find_spec("transformers"):  # a pinned environment may lack it
            return None
        from inspector.engines.templates import render_template

        return render_template(source, chat, self.template_variables)

    def add_chat_ids(self, chat: Chat, rendering: Rendering) -> None:
        """Fill in the ids and the assistant mask, if the library has its own call for them."""
        return

    # The parent process calls the methods below. They build on those above, and seldom need overriding.

    @cached_property
    def _entries(self) -> dict[int, Entry] | None:
        ids = self.vocabulary()
        return None if ids is None else {token_id: entry for token_id in ids if (entry := self.entry(token_id))}

    def _known_entry(self, token_id: int) -> Entry | None:
        """An id whose piece is listed twice may be missing from the vocabulary's list."""
        return (self._entries or {}).get(token_id) or self.entry(token_id)

    def info(self) -> TokenizerInfo:
        if self._entries == {}:
            raise InspectorError("The vocabulary is empty. Check that this is the tokenizer's own file.")
        hashes, piece_hashes, special_tokens = array("I"), array("I"), []
        for token_id, entry in (self._entries or {}).items():
            hashes.append(zlib.crc32(self.notation.positioned(entry)))
            if token_id % _SAMPLE_EVERY == 0:
                piece_hashes.append(zlib.crc32(entry.piece.encode(errors="replace"), token_id))
            if entry.kind not in ("ordinary", "byte"):
                special_tokens.append(SpecialToken(token_id, entry.piece, [entry.kind, *self.flags(token_id)]))
        self.template_variables |= {
            f"{role}_token": token.piece for token in special_tokens for role in token.flags if role in _MARKER_ROLES
        }
        return TokenizerInfo(
            library=self.library,
            version=self.version,
            backend_version=self.backend_version,
            file_type=self.file_type,
            notes=self.notes,
            special_tokens=special_tokens,
            vocabulary_size=len(hashes) or None,
            fingerprint=Fingerprint(hashes.tobytes(), piece_hashes.tobytes()) if hashes else None,
            notation=self.notation,
            shows_normalizer=self.shows_normalizer,
            has_decoder=self.has_decoder,
            cleans_up=self.cleans_up,
            renders_chats=self.renders_chats,
            takes_large_batches=self.takes_large_batches or bool(hashes),
            takes_pairs=type(self).encode_pair is not Engine.encode_pair,
            ignored_switches=self.ignored_switches,
        )

    def definition(self) -> Definition:
        return Definition(self._entries or {}, self.notation, self.model())

    def ordinary_pieces(self) -> list[bytes]:
        """The bytes of each. This is far quicker than `definition`."""
        return [entry.data for entry in (self._entries or {}).values() if entry.kind == "ordinary" and entry.data]

    def tokenize(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        return self.read_ids(self.encode(text, add_special, parse_special))

    def tokenize_pair(self, text: str, pair: str, add_special: bool, parse_special: bool) -> Encoding:
        return self.read_ids(self.encode_pair(text, pair, add_special, parse_special))

    def read_ids(self, encoding: Encoding) -> Encoding:
        """Add this tokenizer's entries and decoded text to some ids, which may come from another side."""
        ids = list(encoding.ids)
        if self._entries:
            encoding.entries = {each: entry for each in set(ids) if (entry := self._known_entry(each))}
            ids = [token_id for token_id in ids if token_id in encoding.entries]  # some libraries abort on the others
        if encoding.decoded is None and not encoding.decoder_failed:
            try:
                decoded = self.decode(ids)
                encoding.decoded = decoded and decoded.encode(errors="backslashreplace").decode()
            except Exception as error:  # the ids are still good
                encoding.decoder_failed = True
                encoding.notes.append(f"Its decoder raised {summary(error)}.")
        return encoding

    def decode_each(self, lists: list[list[int]]) -> list[str | None]:
        return list(map(self.decode, lists))

    def wrong_lookups(self, ids: list[int]) -> dict[int, int]:
        """The ids whose own piece is looked up as another id, with that other id."""
        found = {token_id: self.id_of(entry) for token_id in ids if (entry := self._known_entry(token_id))}
        return {token_id: other for token_id, other in found.items() if other is not None and other != token_id}

    def not_given_back(self, texts: list[str], add_special: bool, parse_special: bool) -> list[int]:
        """The indexes of the texts that don't decode to themselves. The others have lost nothing."""
        if not self._entries or not self.has_decoder:
            return list(range(len(texts)))
        lists = self.encode_many(texts, add_special, parse_special)
        try:
            rows = zip(texts, lists, self.decode_each(lists), strict=True)
        except Exception:  # a closer look says which text it raises on
            return list(range(len(texts)))
        return [
            at for at, (text, ids, decoded) in enumerate(rows) if decoded != text or not self._entries.keys() >= {*ids}
        ]

    def are_spelled(self, encoded: list[tuple[str, bytes]], minds_whitespace: bool) -> list[bool]:
        """For each text and its packed ids, whether those spell all of it, as it is or as it is normalised.

        If so, it has lost nothing. If not, only its tokens' spans can tell.
        """

        def is_spelled(text: str, ids: bytes) -> bool:
            try:
                spelled = self.spell(array("q", ids))
            except KeyError:
                return False
            if text.encode() in spelled:  # markers and a prefix space may stand around it
                return True
            if self.deleted_letters(text):
                return False
            normal = self.normalize(text).encode()
            return normal in spelled if minds_whitespace else b"".join(normal.split()) in b"".join(spelled.split())

        return [is_spelled(text, ids) for text, ids in encoded]

    def traits_of(self, encoded: list[tuple[str, bytes]]) -> list[tuple[bool, ...]]:
        """For each rendered chat and its packed ids, what may be wrong on its words. Like faults give like traits."""
        if not self._entries:
            return [()] * len(encoded)
        texts, lists = [text for text, _ in encoded], [array("q", ids).tolist() for _, ids in encoded]
        as_saved = (self._is_overridden and self.encode_as_saved(texts, False, True)) or lists
        decoded = self.decode_each(lists) if self.has_decoder else texts
        rows = zip(texts, lists, as_saved, decoded, self.are_spelled(encoded, False), strict=True)
        return [
            (is_spelled, self._spellings.keys() >= {*ids}, ids == saved, back == text)
            for text, ids, saved, back, is_spelled in rows
        ]

    @cached_property
    def _is_overridden(self) -> bool:
        return bool(self.setup().changes)

    @cached_property
    def _spellings(self) -> dict[int, bytes]:
        return {each: entry.data for each, entry in (self._entries or {}).items() if entry.kind != "unknown"}

    def deleted_letters(self, text: str) -> str:
        """The letters and digits of a text that its normaliser leaves nothing of. Modifiers count as accents."""
        if not self.shows_normalizer:
            return ""
        known, characters = self._is_deleted, {*text}
        new = characters.difference(known)
        letters = [each for each in new if each.isalnum() and unicodedata.category(each) != "Lm"]
        deleted = {each for each, left in zip(letters, self.normalize_each(letters), strict=True) if not left.strip()}
        known |= {each: each in deleted for each in new}
        return "".join(sorted(filter(known.get, characters)))

    def normalize_each(self, units: list[str]) -> list[str]:
        """Normalise each unit as if it stood in the middle of a text. The bars take any trimming or added prefix."""
        framed = (self.normalize(f"|{unit}|") for unit in units)
        return [text[text.find("|") + 1 : text.rfind("|")] if text.count("|") > 1 else text for text in framed]

    def encode_each(self, texts: list[str], add_special: bool, parse_special: bool) -> list[bytes | Crashed]:
        """For each text, its ids packed as 64-bit integers, or the error that it raised."""
        try:
            return [array("q", ids).tobytes() for ids in self.encode_many(texts, add_special, parse_special)]
        except Exception as error:  # a Rust panic is left to end the worker
            if len(texts) == 1:
                return [error if isinstance(error, Unanswered) else Crashed(user_message(error, loading=False))]
            return [result for text in texts for result in self.encode_each([text], add_special, parse_special)]

    def run_chat(self, chat: Chat, variations: list[Chat]) -> Rendering | Crashed | None:
        """Render a chat and variations of it. A template's error is returned, since raising restarts the worker."""
        try:
            self.prepare_to_render(chat)
            with memory_capped(MAX_TEMPLATE_BYTES_IN_USE):
                if not (rendering := self.render(chat)):
                    return None
                rendering.variations = list(map(self._text_or_none, variations))
            if len(rendering.text) > MAX_DOCUMENT_CHARACTERS:
                return Crashed(f"Its template gave over {MAX_DOCUMENT_CHARACTERS:,} characters.")
            self.add_chat_ids(chat, rendering)
            return rendering
        except MemoryError:
            return Crashed(f"Its template took over {MAX_TEMPLATE_BYTES_IN_USE >> 20} MB of memory, and was stopped.")
        except InspectorError as error:
            return error if isinstance(error, Crashed) else Crashed(str(error))
        except Exception as error:
            return template_failure(error)

    def run_chats(self, chats: list[Chat]) -> list[Rendering | Crashed | None]:
        return [self.run_chat(chat, []) for chat in chats]

    def texts_of(self, chats: list[Chat]) -> list[str | None]:
        """Each chat's text, or None where the template raised."""
        with memory_capped(MAX_TEMPLATE_BYTES_IN_USE):
            return list(map(self._text_or_none, chats))

    def _text_or_none(self, chat: Chat) -> str | None:
        with suppress(Exception):
            if (rendering := self.render(chat)) and len(rendering.text) <= 2 * MAX_TEXT_CHARACTERS:
                return rendering.text
        return None
