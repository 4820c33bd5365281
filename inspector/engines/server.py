"""A running llama.cpp or vLLM server. Both have /tokenize and /detokenize, with different fields and defaults."""

import os
import re
from abc import abstractmethod
from typing import Any

from inspector.engines.adapting import added_around, as_ids
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.scripting import Call, Code
from inspector.model.chat import Chat, Rendering
from inspector.model.encoding import Encoding
from inspector.model.errors import Crashed, InspectorError
from inspector.model.limits import SERVER_SECONDS
from inspector.model.notation import Entry, Notation, plain_piece

API_KEY_VARIABLE = "TOKINSPECT_API_KEY"
_LEFT_OPEN = "The server leaves a final assistant message open, unless it is started with --no-prefill-assistant."
_ADDRESS_REMEDY = "Give the base address of a llama.cpp or vLLM server."


def load(plan: Plan) -> Engine:
    wanted = plan.checked_options("model").get("model")
    connection = Connection(plan.source)
    models = connection.ask("/v1/models").get("data") or [{}]
    served = {str(model.get("id")): model.get("owned_by") for model in models}
    if wanted is None and len(served) > 1:
        raise InspectorError(f"The server has several models: {', '.join(served)}. Choose one with ,model=.")
    name = next(iter(served)) if wanted is None else str(wanted)
    if name not in served:
        raise InspectorError(f"The server has no model {name}. It has {', '.join(served)}.")
    engine = {"llamacpp": LlamaServer, "vllm": VllmServer}.get(str(served[name]))
    if not engine:
        raise InspectorError("This is neither a llama.cpp nor a vLLM server. Check the address.")
    return engine(connection, name)


class Connection:
    def __init__(self, address: str) -> None:
        import httpx

        self._key = os.environ.get(API_KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InspectorError(f"{API_KEY_VARIABLE} holds a character that no header can. Set it again.")
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        base = address.rstrip("/").removesuffix("/v1")
        self._client = httpx.Client(base_url=base, headers=headers, timeout=SERVER_SECONDS)

    def ask(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        import httpx

        try:
            response = self._client.get(path) if body is None else self._client.post(path, json=body)
            answer = response.json() if response.is_success else None
        except httpx.TimeoutException:
            raise InspectorError(f"The server did not answer in {SERVER_SECONDS} s. Check its load.") from None
        except httpx.HTTPError:
            raise InspectorError("The server can't be reached. Check that it runs at this address.") from None
        except ValueError:
            answer = None
        if response.status_code in (401, 403):
            raise InspectorError(f"The server wants a valid API key. Set {API_KEY_VARIABLE} and start again.")
        if not isinstance(answer, dict):
            said = response.text.replace(self._key, "***") if self._key else response.text
            is_chat = bool(body and "messages" in body)
            remedy = "Check the messages against its template." if is_chat else _ADDRESS_REMEDY
            raise InspectorError(f"The server answered {path} with {response.status_code} {said[:400]!r}. {remedy}")
        return answer


class Server(Engine):
    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__()
        self._connection, self._model = connection, model
        self.notes.append(f"Serves {model}. A server tells neither offsets nor which tokens are special.")

    def _post(self, path: str, **fields: object) -> dict[str, Any]:
        return self._connection.ask(path, {"model": self._model, **fields})

    @abstractmethod
    def _tokenize(self, text: str, add_special: bool, parse_special: bool) -> Encoding: ...

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        encoding = self._tokenize(text, add_special, parse_special)
        plain = self._tokenize(text, False, parse_special) if add_special else encoding
        encoding.inserted = added_around(encoding.ids, plain.ids)
        return encoding


class LlamaServer(Server):
    library = "llama.cpp server"

    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__(connection, model)
        properties = connection.ask("/props")
        self.version = str(properties.get("build_info", "")) or None
        self.template_variables = {
            name: str(properties[name]) for name in ("bos_token", "eos_token") if name in properties
        }

    def render(self, chat: Chat) -> Rendering | None:
        if chat.template:  # a supplied template runs in our sandbox, and is never sent to a server
            return super().render(chat)
        # The server leaves out a start marker that it will add as it encodes the prompt.
        text = str(self._post("/apply-template", **chat.body)["prompt"])
        last = chat.messages[-1]
        is_open = last["role"] == "assistant" and isinstance(said := last.get("content"), str) and text.endswith(said)
        return Rendering(text, adds_markers=True, notes=[_LEFT_OPEN] if is_open else [])

    def render_each(self, chats: list[Chat]) -> list[str | Crashed | None]:
        """The server's text lacks the start marker, so a scan gives this side another side's text."""
        return [None] * len(chats)

    def _tokenize(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        switches = {"add_special": add_special, "parse_special": parse_special}
        tokens = self._post("/tokenize", content=text, with_pieces=True, **switches)["tokens"]
        # A piece is text, or a list of bytes where it isn't valid UTF-8.
        pieces = {token["id"]: token["piece"] for token in tokens}
        data = {each: piece.encode() if isinstance(piece, str) else bytes(piece) for each, piece in pieces.items()}
        entries = {each: Entry(plain_piece(value), value) for each, value in data.items()}
        return Encoding(as_ids([token["id"] for token in tokens]), entries=entries)

    def decode(self, ids: list[int]) -> str:
        return str(self._post("/detokenize", tokens=ids)["content"])


class VllmServer(Server):
    library = "vLLM server"

    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__(connection, model)
        self.version = str(connection.ask("/version").get("version", "")) or None
        self.notes.append("No switch for parsing special tokens: it always parses them.")
        self.notation = Notation.guess(self._ask("a few plain words, unsplittably", False).get("token_strs") or [])

    def _ask(self, text: str, add_special: bool) -> dict[str, Any]:
        return self._post("/tokenize", prompt=text, add_special_tokens=add_special, return_token_strs=True)

    def _tokenize(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        return self._encoding(self._ask(text, add_special))

    def render(self, chat: Chat) -> Rendering | None:
        if chat.template:
            return super().render(chat)
        # The server returns a chat's ids but not its text, so we decode the ids to get the text.
        encoding = self._encoding(self._post("/tokenize", **chat.body, return_token_strs=True))
        encoding.decoded = self.decode(list(encoding.ids))
        is_plain = self._tokenize(encoding.decoded, False, True).ids == encoding.ids
        return Rendering(encoding.decoded, encoding=None if is_plain else encoding)

    def _encoding(self, answer: dict[str, Any]) -> Encoding:
        ids, pieces = as_ids(answer["tokens"]), answer.get("token_strs")
        if pieces is None:  # older releases
            return Encoding(ids)
        return Encoding(ids, entries={each: self.notation.read(piece) for each, piece in zip(ids, pieces, strict=True)})

    def decode(self, ids: list[int]) -> str:
        return str(self._post("/detokenize", tokens=ids)["prompt"])


def locate(source: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+[^\s?#]*", source):
        raise InspectorError(f"{source} is not a server's address. Write it like server:http://localhost:8080.")
    return source


def script(call: Call) -> Code:
    base, model = call.spec.source.rstrip("/").removesuffix("/v1"), call.spec.option("model")
    if call.result.library == VllmServer.library:
        fields, decoded = f"'prompt': text, 'add_special_tokens': {call.add_special}", "prompt"
    else:
        switches = f"'add_special': {call.add_special}, 'parse_special': {call.parse_special}"
        fields, decoded = f"'content': text, {switches}", "content"
    served = "server.get('/v1/models').json()['data'][0]['id']"
    lines = [
        "import os, httpx",
        f"key = os.environ.get({API_KEY_VARIABLE!a}, '').strip()",
        f"server = httpx.Client(base_url={base!a}, headers={{'Authorization': 'Bearer ' + key}} if key else {{}})",
        f"model = {served if model is None else ascii(str(model))}",
        f"ids = server.post('/tokenize', json={{'model': model, {fields}}}).json()['tokens']",
    ]
    asked = "server.post('/detokenize', json={'model': model, 'tokens': ids})"
    return Code(lines, {"decoded": f"{asked}.json()[{decoded!a}]"}, ("httpx",))


ENTRY = EngineEntry(
    "server",
    load,
    risk="send the text, and any API key that is set, to a server",
    harmless_options=("model",),
    script=script,
    locate=locate,
)
