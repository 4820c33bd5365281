"""A model as Ollama serves it. Ollama has no route that tokenizes, so its GGUF runs in llama.cpp.

Its prompt comes from a Go template or from Ollama's own code, and never from ours: a running Ollama renders each chat.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from inspector.engines import llama
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.ollama_chats import ollama_body, ollama_dialect
from inspector.engines.scripting import Call, Code
from inspector.engines.servers.connection import Connection, NotUnderstood
from inspector.model.chat import Chat, Rendering
from inspector.model.dialect import Dialect
from inspector.model.errors import InspectorError, TemplateFailed, TemplateRefused, Unanswered
from inspector.model.roles import OLLAMA, Named, Roles
from inspector.model.spec import without_secrets
from inspector.sources.ollama import OllamaModel, manifest_file, read_model

# A release that doesn't know the first field would generate instead, so that is cut short.
_ONLY_RENDER = {"_debug_render_only": True, "stream": False, "truncate": False, "options": {"num_predict": 1}}


def address_of(host: str) -> str:
    """OLLAMA_HOST, as Ollama's own client reads it.

    >>> address_of(""), address_of("0.0.0.0"), address_of(":8000"), address_of("https://models.example/a")
    ('http://127.0.0.1:11434', 'http://0.0.0.0:11434', 'http://127.0.0.1:8000', 'https://models.example/a')
    """
    if "://" in (host := host.strip().strip("\"'")):
        return host
    parts = urlsplit(f"http://{'' if host and host[0] != ':' else '127.0.0.1'}{host}")
    return parts._replace(netloc=parts.netloc if parts.port else f"{parts.netloc}:11434").geturl()


class OllamaEngine(llama.LlamaEngine):
    def __init__(self, model: OllamaModel, pre: str | None) -> None:
        super().__init__(str(model.gguf), pre)
        self._served = model
        self._connection: Connection | None = None
        # Where the vocabulary puts a space before a text, joining the pieces is no decoder.
        self.has_decoder = self.decode(self._tokenize(b"a", False, False)) == "a"
        self.renders_chats = bool(model.prompt_maker or super().own_template(Chat([])))
        self.notes.append(
            f"Its ids come from llama.cpp. Ollama renders its chats, with {model.prompt_maker or 'no TEMPLATE'}."
        )

    def decode(self, ids: list[int]) -> str | None:
        """Ollama only joins the pieces."""
        data = b"".join(entry.data for each in ids if (entry := self.entry(each)))
        return data.decode(errors="replace") if self.has_decoder else None

    def own_template(self, chat: Chat) -> None:
        """The GGUF's is not the one in use."""

    def dialect(self) -> Dialect | None:
        return ollama_dialect(self._served) if self.renders_chats else None

    def render(self, chat: Chat) -> Rendering | None:
        if chat.template or not self.renders_chats:
            return super().render(chat)
        body = {"model": self._served.name, **ollama_body(chat), **_ONLY_RENDER}
        try:
            answer = self._ask(body)
        except NotUnderstood as error:
            if "does not support thinking" in error.said and chat.variables:  # its template has no such switch
                return self.render(replace(chat, variables={}))
            if "does not support" in error.said:
                raise TemplateRefused(f"Ollama says: {error.said[:400]}.") from None
            if error.said.startswith("template:"):
                raise TemplateFailed(f"Ollama can't render it: {error.said[:400]}.") from None
            raise
        if "_debug_info" not in answer:
            raise Unanswered("This release of Ollama does not show its prompt. Upgrade it.")
        text = str(answer["_debug_info"].get("rendered_template", ""))
        return Rendering(text, adds_markers=True, notes=["Rendered by the running Ollama."])

    def _ask(self, body: dict[str, Any]) -> Any:
        """Only an Ollama that holds this very model is sent a chat."""
        host = os.environ.get("OLLAMA_HOST", "")
        try:
            self._connection = self._connection or Connection(address_of(host), sends_key=False)
            listed = self._connection.ask("/api/tags").get("models") or ()
        except (InspectorError, ValueError):
            where = f"OLLAMA_HOST, which is {without_secrets(host)}" if host else "its usual address"
            raise Unanswered(
                f"Only Ollama can render its chats, and none answers at {where}. Start it with ollama serve."
            ) from None
        if all(each.get("digest") != self._served.digest for each in listed):
            raise Unanswered(
                f"The running Ollama does not hold the {self._served.name} that is in this store. "
                "Set OLLAMA_MODELS and OLLAMA_HOST to those of one Ollama."
            )
        try:
            return self._connection.ask("/api/chat", body)
        except NotUnderstood:
            raise
        except InspectorError as error:
            raise Unanswered(
                f"{error} Ollama loads a model to render a chat: do that first, with ollama run."
            ) from None

    def _special_roles(self) -> Roles:
        """Ollama also stops on its stop strings, in a text that keeps special tokens."""
        roles, stops = super()._special_roles(), list[Named]()
        for stop in self._served.stops:
            ids = self._tokenize(stop.encode(errors="replace"), False, True)
            stops.append(Named(ids[0] if len(ids) == 1 else None, stop))
        return replace(roles, stops={OLLAMA: list(dict.fromkeys([*roles.stops["llama.cpp"], *stops]))})


def load(plan: Plan) -> Engine:
    return OllamaEngine(read_model(Path(plan.source)), llama.pre_tokenizer_of(plan))


def script(call: Call) -> Code:
    code = llama.script(
        replace(call, spec=replace(call.spec, source=f"ollama:{call.spec.source}"), needs_decoded=False)
    )
    return Code(code.lines, packages=llama.ENTRY.packages)


def locate(name: str) -> str:
    return str(manifest_file(name))


ENTRY = EngineEntry(
    "ollama",
    load,
    risk="read Ollama's store, and send any chat to the running Ollama",
    harmless_options=("pre",),
    script=script,
    locate=locate,
)
