"""Hugging Face's Text Generation Inference (TGI) and Text Embeddings Inference (TEI).

Each token comes with a `text`, but that is cut from the input by its offsets, and is not its piece. So only ids are
used.
"""

from typing import Any

from inspector.engines.adapting import as_ids
from inspector.engines.scripting import Call, Code
from inspector.engines.servers import rewrites
from inspector.engines.servers.connection import Connection
from inspector.engines.servers.server import ALWAYS_PARSES, Server
from inspector.engines.servers.wire import openai_body
from inspector.model.chat import Chat, Rendering, calls_of
from inspector.model.dialect import Dialect, Rewrite
from inspector.model.encoding import Encoding


def _ids(tokens: list[dict[str, Any]]) -> list[int]:
    return as_ids([token["id"] for token in tokens])


def _uses_tools(chat: Chat) -> bool:
    return bool(chat.tools) or any(map(calls_of, chat.messages))


class HuggingFaceServer(Server):
    ignored_switches: tuple[str, ...] = ("parse_special",)

    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__(connection, model)
        self._read_version(connection.ask("/info"), "version")
        self.notes.append(ALWAYS_PARSES)


class TgiServer(HuggingFaceServer):
    library = "TGI server"
    has_decoder = False

    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__(connection, model)
        # /tokenize always adds the markers. They are the tokens that cover none of the text, if it gives offsets.
        tokens = self._ask("a")
        if covering := [index for index, token in enumerate(tokens) if token["stop"]]:
            self._markers = covering[0], len(tokens) - 1 - covering[-1]
        else:
            self._markers = 0, 0
            self.ignored_switches += ("add_special",)
            self.notes.append("No switch for adding special tokens: it always adds them.")
        if any(self._markers):
            self.notes.append("It always adds special tokens. With that switch off, they are taken off its answer.")

    def _ask(self, text: str) -> Any:
        return self._connection.ask("/tokenize", {"inputs": text}, expect=list)

    def _tokenize(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        ids, (before, after) = _ids(self._ask(text)), self._markers
        return Encoding(ids if add_special else ids[before : len(ids) - after])

    def _render_own(self, chat: Chat) -> Rendering:
        body = openai_body(chat, "reasoning_content")
        answer = self._post("/chat_tokenize", **{key: body[key] for key in ("messages", "tools") if key in body})
        return self._rendering(str(answer["templated_text"]), Encoding(_ids(answer["tokenize_response"])))

    def dialect(self) -> Dialect | None:
        """After its router/src/infer/chat_template.rs."""
        known = [
            rewrites.joins_parts(""),
            rewrites.IGNORES_SETTINGS,
            Rewrite("adds a tool prompt, and writes calls as JSON of its own", None, None, concerns=_uses_tools),
            rewrites.CUTS_AFTER_REPLY,
            rewrites.ALWAYS_PROMPTS,
        ]
        return Dialect(known, takes_only_prompts=True) if self._has_a_template() else None

    @classmethod
    def script(cls, call: Call) -> Code:
        lines = [
            "ask = lambda text: server.post('/tokenize', json={'inputs': text}).json()",
            "ids = [token['id'] for token in ask(text)]",
        ]
        if not call.add_special:
            lines += [
                "covers = [token['stop'] > 0 for token in ask('a')]  # the markers that TGI always adds cover nothing",
                "if any(covers):",
                "    ids = ids[covers.index(True) : len(ids) - covers[::-1].index(True)]",
            ]
        return Code(lines)


class TeiServer(HuggingFaceServer):
    library = "TEI server"

    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__(connection, model)
        # Its offsets count from the start of any prompt that it puts before the text.
        self._prompt_size = max((token["stop"] or 0 for token in self._ask("a", False)), default=1) - 1
        if self._prompt_size > 0:
            self.notes.append("It puts its --default-prompt before each text. Those tokens are shown as added.")

    def _ask(self, text: str, add_special: bool) -> Any:
        if not text and not add_special:  # the server refuses an empty text
            return []
        return self._connection.ask("/tokenize", {"inputs": text, "add_special_tokens": add_special}, expect=list)[0]

    def _tokenize(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        return Encoding(_ids(self._ask(text, add_special)))

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        if self._prompt_size <= 0:
            return super().encode(text, add_special, parse_special)
        tokens = self._ask(text, add_special)
        return Encoding(_ids(tokens), inserted=bytes((token["stop"] or 0) <= self._prompt_size for token in tokens))

    def decode(self, ids: list[int]) -> str:
        body = {"ids": ids, "skip_special_tokens": False}
        return str(self._connection.ask("/decode", body, expect=list)[0]) if ids else ""

    @classmethod
    def script(cls, call: Call) -> Code:
        body = f"{{'inputs': text, 'add_special_tokens': {call.add_special}}}"
        return Code(
            [f"ids = [token['id'] for token in server.post('/tokenize', json={body}).json()[0]]"],
            {"decoded": "server.post('/decode', json={'ids': ids, 'skip_special_tokens': False}).json()[0]"},
        )
