"""What the engines of all servers share."""

import re
from abc import abstractmethod
from typing import Any

from inspector.engines.adapting import added_around
from inspector.engines.base import Engine
from inspector.engines.scripting import Call, Code
from inspector.engines.servers.connection import Connection, NotUnderstood
from inspector.engines.servers.wire import has_other_parts
from inspector.model.chat import Chat, Rendering
from inspector.model.encoding import Encoding
from inspector.model.errors import OutOfBounds, TemplateFailed, encodable

ALWAYS_PARSES = "No switch for parsing special tokens: it always parses them."
QUESTION = {"role": "user", "content": "Hi"}
NO_TEMPLATE = re.compile("must provide a chat template|chat_template is not set|template not found", re.IGNORECASE)


class Server(Engine):
    def __init__(self, connection: Connection, model: str) -> None:
        super().__init__()
        self._connection, self._model = connection, model
        self.notes.append(f"Serves {encodable(model)}. A server's offsets and special tokens are not checked.")

    def _read_version(self, answer: dict[str, Any], field: str) -> None:
        self.version = encodable(str(answer.get(field, ""))) or None

    def _post(self, path: str, **fields: object) -> Any:
        return self._connection.ask(path, {"model": self._model, **fields})

    @abstractmethod
    def _tokenize(self, text: str, add_special: bool, parse_special: bool) -> Encoding: ...

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        encoding = self._tokenize(text, add_special, parse_special)
        plain = self._tokenize(text, False, parse_special) if add_special else encoding
        encoding.inserted = added_around(encoding.ids, plain.ids)
        return encoding

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        return [list(self._tokenize(text, add_special, parse_special).ids) for text in texts]

    def render(self, chat: Chat) -> Rendering | None:
        """A supplied template runs in our sandbox, and is never sent to a server."""
        if chat.template:
            return super().render(chat)
        try:
            return self._render_own(chat)
        except NotUnderstood as error:
            if has_other_parts(chat):
                raise OutOfBounds(f"The server takes no such parts. {error}") from None
            raise self._template_fault(error) or error from None

    def _render_own(self, chat: Chat) -> Rendering | None:
        return None

    def _template_fault(self, error: NotUnderstood) -> TemplateFailed | None:
        """The fault, if a refusal is known to come from the template."""
        return None

    def _has_a_template(self) -> bool:
        try:
            return bool(self._render_own(Chat([QUESTION], add_generation_prompt=True)))
        except NotUnderstood as error:
            return not NO_TEMPLATE.search(error.said)

    def _rendering(self, text: str, encoding: Encoding) -> Rendering:
        """The chat's own ids are kept only if encoding its text would give others."""
        return Rendering(text, encoding=None if self._tokenize(text, False, True).ids == encoding.ids else encoding)

    @classmethod
    @abstractmethod
    def script(cls, call: Call) -> Code:
        """Its lines of a repro script, in which `server` is an httpx client."""


def script_with_model(call: Call, fields: str, decoding_fields: str, decoded: str) -> Code:
    """For a server whose /tokenize and /detokenize take a model's name."""
    model = call.spec.option("model")
    served = "server.get('/v1/models').json()['data'][0]['id']"
    lines = [
        f"model = {served if model is None else ascii(str(model))}",
        f"ids = server.post('/tokenize', json={{'model': model, {fields}}}).json()['tokens']",
    ]
    asked = f"server.post('/detokenize', json={{'model': model, {decoding_fields}}})"
    return Code(lines, {"decoded": f"{asked}.json()[{decoded!a}]"})
