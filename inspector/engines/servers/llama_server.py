"""llama.cpp's server, with one model or as a router for several."""

from urllib.parse import urlencode

from inspector.engines.adapting import as_ids
from inspector.engines.scripting import Call, Code
from inspector.engines.servers.connection import Connection
from inspector.engines.servers.server import Server, script_with_model
from inspector.model.chat import Chat, Rendering
from inspector.model.encoding import Encoding
from inspector.model.notation import Entry, plain_piece

_LEFT_OPEN = "The server leaves a final assistant message open, unless it is started with --no-prefill-assistant."


class LlamaServer(Server):
    library = "llama.cpp server"

    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__(connection, model)
        properties = connection.ask(f"/props?{urlencode({'model': model})}")  # a router has its own without a name
        self._read_version(properties, "build_info")
        self.template_variables = {
            name: str(properties[name]) for name in ("bos_token", "eos_token") if name in properties
        }
        # /detokenize only joins the pieces. Where the vocabulary puts a space before a text, that is no decoder.
        self.has_decoder = self.decode(list(self._tokenize("a", False, False).ids)) == "a"

    def _render_own(self, chat: Chat) -> Rendering:
        # The server leaves out a start marker that it will add as it encodes the prompt.
        text = str(self._post("/apply-template", **chat.body)["prompt"])
        last = chat.messages[-1]
        is_open = last["role"] == "assistant" and isinstance(said := last.get("content"), str) and text.endswith(said)
        return Rendering(text, adds_markers=True, notes=[_LEFT_OPEN] if is_open else [])

    def _tokenize(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        switches = {"add_special": add_special, "parse_special": parse_special}
        tokens = self._post("/tokenize", content=text, with_pieces=True, **switches)["tokens"]
        # A piece is text, or a list of bytes where it isn't valid UTF-8.
        pieces = {token["id"]: token["piece"] for token in tokens}
        data = {each: piece.encode() if isinstance(piece, str) else bytes(piece) for each, piece in pieces.items()}
        entries = {each: Entry(plain_piece(value), value) for each, value in data.items()}
        return Encoding(as_ids([token["id"] for token in tokens]), entries=entries)

    def decode(self, ids: list[int]) -> str | None:
        return str(self._post("/detokenize", tokens=ids)["content"]) if self.has_decoder else None

    @classmethod
    def script(cls, call: Call) -> Code:
        fields = f"'content': text, 'add_special': {call.add_special}, 'parse_special': {call.parse_special}"
        return script_with_model(call, fields, "'tokens': ids", "content")
