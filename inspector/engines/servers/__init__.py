"""A running inference server. Each has /tokenize, with its own fields and defaults."""

import re

from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.scripting import Call, Code
from inspector.engines.servers.connection import API_KEY_VARIABLE, Connection, NotUnderstood
from inspector.engines.servers.hugging_face import TeiServer, TgiServer
from inspector.engines.servers.llama_server import LlamaServer
from inspector.engines.servers.openai_style import SglangServer, VllmServer
from inspector.engines.servers.server import Server
from inspector.model.errors import InspectorError

_BY_OWNER: dict[str, type[Server]] = {"llamacpp": LlamaServer, "vllm": VllmServer, "sglang": SglangServer}
_SERVERS: list[type[Server]] = [*_BY_OWNER.values(), TgiServer, TeiServer]
_BY_LIBRARY = {server.library: server for server in _SERVERS}


def load(plan: Plan) -> Engine:
    wanted = plan.checked_options("model").get("model")
    connection = Connection(plan.source)
    try:
        listed, problem = connection.ask("/v1/models").get("data") or [], None
    except NotUnderstood as error:
        listed, problem = [], error
    served = {str(model.get("id")): _BY_OWNER.get(model.get("owned_by")) for model in listed}
    if not any(served.values()):
        served = _hugging_face_models(connection) or _refuse(connection, list(served), problem)
    if wanted is None and len(served) > 1:
        raise InspectorError(f"The server has several models: {', '.join(served)}. Choose one with ,model=.")
    name = next(iter(served)) if wanted is None else str(wanted)
    if not (server := served.get(name)):
        raise InspectorError(f"The server has no model {name}. It has {', '.join(served)}.")
    return server(connection, name)


def _hugging_face_models(connection: Connection) -> dict[str, type[Server] | None]:
    about = connection.ask_if_known("/info")
    if "model_id" not in about:
        return {}
    return {str(about["model_id"]): TeiServer if "model_type" in about else TgiServer}


def _refuse(
    connection: Connection, models: list[str], problem: InspectorError | None
) -> dict[str, type[Server] | None]:
    if "version" in connection.ask_if_known("/api/version") and "models" in connection.ask_if_known("/api/tags"):
        raise InspectorError(
            "This is Ollama, which has no route that tokenizes. On the machine where it runs, name a model from its "
            f"store instead, as in ollama:{models[0] if models else 'llama3.2'}."
        )
    raise problem or InspectorError("This is not a llama.cpp, vLLM, SGLang, TGI or TEI server. Check the address.")


def locate(source: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+[^\s?#]*", source):
        raise InspectorError(f"{source} is not a server's address. Write it like server:http://localhost:8080.")
    return source


def script(call: Call) -> Code:
    base = call.spec.source.rstrip("/").removesuffix("/v1")
    code = _BY_LIBRARY.get(str(call.result.library), LlamaServer).script(call)
    lines = [
        "import os, httpx",
        f"key = os.environ.get({API_KEY_VARIABLE!a}, '').strip()",
        f"server = httpx.Client(base_url={base!a}, headers={{'Authorization': 'Bearer ' + key}} if key else {{}})",
    ]
    return Code([*lines, *code.lines], code.shows, ("httpx",))


ENTRY = EngineEntry(
    "server",
    load,
    risk="send the text, and any API key that is set, to a server",
    harmless_options=("model",),
    script=script,
    locate=locate,
)
