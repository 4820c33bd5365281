"""llama.cpp's server, with one model or as a router for several."""

from contextlib import suppress
from functools import cached_property
from urllib.parse import urlencode

from inspector.engines.adapting import as_ids
from inspector.engines.scripting import Call, Code
from inspector.engines.servers.connection import Connection, NotUnderstood
from inspector.engines.servers.llama_chats import llama_body, llama_dialect, template_fault
from inspector.engines.servers.server import QUESTION, Server, script_with_model
from inspector.model.chat import Chat, Rendering, calls_of
from inspector.model.dialect import Dialect
from inspector.model.encoding import Encoding
from inspector.model.errors import OutOfBounds, TemplateFailed
from inspector.model.notation import Entry, plain_piece

# It renders with this for a model that has no template.
_FALLBACK = "{%- for message in messages -%}\n  {{- '<|im_start|>' + message.role + '\n' + message.content"


class LlamaServer(Server):
    library = "llama.cpp server"

    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__(connection, model)
        properties = connection.ask(f"/props?{urlencode({'model': model})}")  # a router has its own without a name
        self._read_version(properties, "build_info")
        self.template_variables = {
            name: str(properties[name]) for name in ("bos_token", "eos_token") if name in properties
        }
        self._templates = [properties.get(name) or "" for name in ("chat_template", "chat_template_tool_use")]
        # /detokenize only joins the pieces. Where the vocabulary puts a space before a text, that is no decoder.
        self.has_decoder = self.decode(list(self._tokenize("a", False, False).ids)) == "a"

    def own_template(self, chat: Chat) -> str | None:
        default, tool_use = self._templates
        return (chat.tools and tool_use) or (None if default.startswith(_FALLBACK) else default) or None

    def prepare_to_render(self, chat: Chat) -> None:
        if chat.template:
            super().prepare_to_render(chat)

    def dialect(self) -> Dialect | None:
        if self._templates[0].startswith(_FALLBACK):
            return None
        return llama_dialect("".join(self._templates), continues_replies=self._continues_replies)

    @cached_property
    def _continues_replies(self) -> bool:
        """It does unless it was started with --no-prefill-assistant, which it doesn't say."""
        with suppress(NotUnderstood):
            chat = Chat([QUESTION, {"role": "assistant", "content": "40213"}], add_generation_prompt=True)
            return self._prompt(chat).endswith("40213")
        return True  # newer releases refuse to add a prompt to a reply that they continue

    def _prompt(self, chat: Chat) -> str:
        return str(self._post("/apply-template", **llama_body(chat))["prompt"])

    def _render_own(self, chat: Chat) -> Rendering:
        last = chat.messages[-1]
        is_twice = [said["role"] for said in chat.messages[-2:]] == ["assistant"] * 2
        if (calls_of(last) or is_twice) and self._continues_replies:
            raise OutOfBounds(
                "The server continues a last reply, so it can't take one that holds a call or follows another. "
                "End the chat with a user's or a tool's message, or start it with --no-prefill-assistant."
            )
        # The server leaves out a start marker that it will add as it encodes the prompt.
        return Rendering(self._prompt(chat), adds_markers=True)

    def _template_fault(self, error: NotUnderstood) -> TemplateFailed | None:
        return template_fault(error.said)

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
