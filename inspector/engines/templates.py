"""Chat templates in Jinja's sandbox, for the libraries that have no renderer of their own."""

import json
import uuid
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from inspector.model.chat import Chat, Rendering

# Put around the contents of a generation tag, so that they can be found even after macros and filters.
_FENCE = str(uuid.uuid4().int)


def render_template(source: str, chat: Chat, variables: Mapping[str, str]) -> Rendering:
    """`variables` are those that the tokenizer supplies, such as bos_token."""
    given = {"messages": chat.messages, "tools": chat.tools, "add_generation_prompt": chat.add_generation_prompt}
    parts = _compiled(source).render({"documents": None, **variables, **chat.variables, **given}).split(_FENCE)
    generated, at = [], 0
    for number, part in enumerate(parts):
        if number % 2:
            generated.append((at, at + len(part)))
        at += len(part)
    missing_variables = [
        name for name in ("bos_token", "eos_token") if name in source and name not in {*variables, *chat.variables}
    ]
    return Rendering("".join(parts), generated=generated or None, missing_variables=missing_variables)


@lru_cache(maxsize=8)
def _compiled(source: str) -> Template:
    """With the settings and helpers that templates are written for, which are those of transformers."""
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
    )
    sandbox.filters["tojson"] = _to_json
    sandbox.globals.update(raise_exception=raise_exception, strftime_now=lambda form: datetime.now().strftime(form))
    return sandbox.from_string(source)


class _Generation(Extension):
    tags = {"generation"}  # noqa: RUF012 (as Jinja declares it)

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_fenced"), [], [], body).set_lineno(line)

    def _fenced(self, caller: Any) -> str:
        return f"{_FENCE}{caller()}{_FENCE}"


def _to_json(value: object, ensure_ascii: bool = False, indent: int | None = None, **options: Any) -> str:
    """Jinja's own filter escapes HTML and sorts keys."""
    kept = {key: options[key] for key in ("separators", "sort_keys") if key in options}
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **kept)


def raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)
