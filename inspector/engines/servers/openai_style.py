"""vLLM and SGLang, whose /tokenize takes a `prompt` or `messages`, and gives `tokens`."""

from typing import Any

from inspector.engines.adapting import added_around, as_ids
from inspector.engines.scripting import Call, Code
from inspector.engines.servers.connection import Connection
from inspector.engines.servers.server import ALWAYS_PARSES, Server, script_with_model
from inspector.model.chat import Chat, Rendering
from inspector.model.encoding import Encoding
from inspector.model.notation import Notation

_NEVER_PARSES = "No switch for parsing special tokens: it never parses them in a prompt, as with Mistral's tokenizers."


class PromptServer(Server):
    def _fields(self) -> dict[str, object]:
        """What every request to /tokenize holds."""
        return {}

    def _encoding(self, answer: dict[str, Any]) -> Encoding:
        return Encoding(as_ids(answer["tokens"]))

    def _ask(self, text: str, add_special: bool) -> Any:
        return self._post("/tokenize", prompt=text, add_special_tokens=add_special, **self._fields())

    def _tokenize(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        return self._encoding(self._ask(text, add_special))

    def _learn_how_it_parses(self) -> None:
        """Send back the text of a marker that the server adds, and see whether that becomes the marker."""
        ids, plain = (self._ask("a", add_special)["tokens"] for add_special in (True, False))
        markers = [
            token_id for token_id, is_added in zip(ids, added_around(ids, plain) or (), strict=False) if is_added
        ]
        text = self.decode(markers[:1]) if markers else None
        parses = not text or markers[0] in self._ask(text, False)["tokens"]
        self.notes.append(ALWAYS_PARSES if parses else _NEVER_PARSES)
        self.ignored_switches = ("parse_special",)

    def _render_own(self, chat: Chat) -> Rendering:
        # The server returns a chat's ids but not its text, so we decode the ids to get the text.
        encoding = self._encoding(self._post("/tokenize", **chat.body, **self._fields()))
        encoding.decoded = self.decode(list(encoding.ids))
        return self._rendering(encoding.decoded or "", encoding)


class VllmServer(PromptServer):
    library = "vLLM server"

    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__(connection, model)
        self._read_version(connection.ask("/version"), "version")
        self.notation = Notation.guess(self._ask("a few plain words, unsplittably", False).get("token_strs") or [])
        self._learn_how_it_parses()

    def _fields(self) -> dict[str, object]:
        return {"return_token_strs": True}

    def _encoding(self, answer: dict[str, Any]) -> Encoding:
        ids, pieces = as_ids(answer["tokens"]), answer.get("token_strs")
        # Older releases give no pieces. With a Mistral tokenizer, part of a character comes as U+FFFD.
        if pieces is None or any("\ufffd" in piece for piece in pieces):
            return Encoding(ids)
        return Encoding(ids, entries={each: self.notation.read(piece) for each, piece in zip(ids, pieces, strict=True)})

    def decode(self, ids: list[int]) -> str:
        return str(self._post("/detokenize", tokens=ids)["prompt"])

    @classmethod
    def script(cls, call: Call) -> Code:
        return script_with_model(call, _prompt_fields(call), "'tokens': ids", "prompt")


class SglangServer(PromptServer):
    library = "SGLang server"

    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__(connection, model)
        about = connection.ask_if_known("/server_info") or connection.ask_if_known("/get_server_info")
        self._read_version(about, "version")
        self._learn_how_it_parses()

    def decode(self, ids: list[int]) -> str:
        return str(self._post("/detokenize", tokens=ids, skip_special_tokens=False)["text"])

    @classmethod
    def script(cls, call: Call) -> Code:
        return script_with_model(call, _prompt_fields(call), "'tokens': ids, 'skip_special_tokens': False", "text")


def _prompt_fields(call: Call) -> str:
    return f"'prompt': text, 'add_special_tokens': {call.add_special}"
