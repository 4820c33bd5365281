"""vLLM and SGLang, whose /tokenize takes a `prompt` or `messages`, and gives `tokens`."""

import re
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any

from inspector.engines.adapting import added_around, as_ids
from inspector.engines.scripting import Call, Code
from inspector.engines.servers import rewrites
from inspector.engines.servers.connection import Connection, NotUnderstood
from inspector.engines.servers.server import ALWAYS_PARSES, NO_TEMPLATE, QUESTION, Server, script_with_model
from inspector.engines.servers.wire import openai_body
from inspector.model.chat import REASONING_FIELDS, Chat, Rendering
from inspector.model.dialect import Dialect, Rewrite
from inspector.model.encoding import Encoding
from inspector.model.errors import OutOfBounds, TemplateFailed, TemplateRefused
from inspector.model.notation import Notation

_NEVER_PARSES = "No switch for parsing special tokens: it never parses them in a prompt, as with Mistral's tokenizers."
_PYTHON_ERROR = re.compile(
    r"has no (?:attribute|element)|is undefined|operand|concatenate|' object|must be str|mapping"
)
_COMMON_REWRITES = (
    rewrites.COMPLETES,
    rewrites.PARSES_ARGUMENTS,
    rewrites.MAKES_PARTS,
    rewrites.FILLS_CONTENT,
    rewrites.joins_parts("\n"),
    rewrites.DEVELOPER_AS_SYSTEM,
)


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

    def _render_body(self, body: dict[str, Any]) -> Rendering:
        # The server returns a chat's ids but not its text, so we decode the ids to get the text.
        encoding = self._encoding(self._post("/tokenize", **body, **self._fields()))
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

    def _render_own(self, chat: Chat) -> Rendering:
        # Its chat route renames reasoning_content, and /tokenize would drop it.
        return self._render_body(openai_body(chat, "reasoning"))

    def _template_fault(self, error: NotUnderstood) -> TemplateFailed | None:
        """It passes on a template's bare words. Its own refusals name a parameter, or come from pydantic."""
        is_bare = error.error.get("type") == "BadRequestError" and error.error.get("param", "") is None
        if not is_bare or "validation error" in error.said or NO_TEMPLATE.search(error.said):
            return None
        fault = TemplateFailed if _PYTHON_ERROR.search(error.said) else TemplateRefused
        return fault(f"vLLM says: {' '.join(error.said.split())[:400].rstrip('.')}.")

    def dialect(self) -> Dialect | None:
        """After its renderers/hf.py and renderers/chat_utils."""
        known = [
            *_COMMON_REWRITES,
            rewrites.renames_reasoning(*REASONING_FIELDS),
            rewrites.rebuilds_messages(("id", "function", "type"), ("arguments", "name")),
            rewrites.rebuilds_tools({"description": None, "parameters": None}, ("strict", "defer_loading")),
        ]
        return Dialect(known, gives_only_ids=True) if self._has_a_template() else None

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

    @cached_property
    def _has_jinja(self) -> bool:
        """With a template of any other kind, it refuses add_generation_prompt, and always adds that prompt."""
        try:
            self._post("/tokenize", messages=[QUESTION], add_generation_prompt=True)
        except NotUnderstood as error:
            return "only with a Jinja chat template" not in error.said
        return True

    def _render_own(self, chat: Chat) -> Rendering:
        body, continues = openai_body(chat, "reasoning_content"), _is_continued(chat)
        if self._has_jinja:  # it opens the turn that it continues with the generation prompt
            return self._render_body(body | {"add_generation_prompt": chat.add_generation_prompt or continues})
        if rewrites.ends_with_a_reply(chat) and not continues:
            raise OutOfBounds("This server would take a last reply for the user's. End the chat with a question.")
        return self._render_body({key: value for key, value in body.items() if key != "add_generation_prompt"})

    def dialect(self) -> Dialect | None:
        """After its serving_tokenize.py and serving_chat.py."""
        known = [
            *_COMMON_REWRITES,
            rewrites.joins_parts(" "),
            rewrites.renames_reasoning("reasoning_content"),
            Rewrite("adds fields of its own to each tool", None, None, concerns=attrgetter("tools")),
            replace(rewrites.APPENDS_REPLY, concerns=_is_continued),
            *([] if self._has_jinja else [rewrites.ALWAYS_PROMPTS]),
        ]
        return Dialect(known, not self._has_jinja, gives_only_ids=True) if self._has_a_template() else None

    @classmethod
    def script(cls, call: Call) -> Code:
        return script_with_model(call, _prompt_fields(call), "'tokens': ids, 'skip_special_tokens': False", "text")


def _is_continued(chat: Chat) -> bool:
    return bool(chat.options.get("continue_final_message"))


def _prompt_fields(call: Call) -> str:
    return f"'prompt': text, 'add_special_tokens': {call.add_special}"
