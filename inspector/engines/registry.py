"""Every engine. Each module named here describes itself in an `ENTRY`."""

import re
from importlib import import_module

from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.model.errors import InspectorError, did_you_mean
from inspector.model.pasted_ids import holds_ids
from inspector.model.spec import Spec, parse_spec

_MODULES = [
    "inspector.engines.hf_loading",
    "inspector.engines.hf_tokenizers",
    "inspector.engines.google_sentencepiece",
    "inspector.engines.openai_tiktoken",
    "inspector.engines.mistral",
    "inspector.engines.llama",
    "inspector.engines.ollama",
    "inspector.engines.servers",
    "inspector.engines.command",
    "inspector.engines.own_code",
]
ENGINES: dict[str, EngineEntry] = {module.ENTRY.name: module.ENTRY for module in map(import_module, _MODULES)}


def load(plan: Plan) -> Engine:
    return ENGINES[plan.engine].load(plan)


def read_spec(written: str) -> Spec:
    """Parse a spec, and check its engine against the registry."""
    names = [*ENGINES, "ids"]
    starts = "|".join(map(re.escape, [*names, "sample", "upload", "hf", "http", "https"]))
    is_spec = re.match(rf"\s*(?:(?:{starts})(?:==|:)|[./~]|[\w./@-]+(?:\.py:|,\s*\w+=))", written, re.I)
    spec = parse_spec(f"ids:{written}" if not is_spec and holds_ids(written) else written)
    if spec.engine and spec.engine not in names:
        hint = did_you_mean(spec.engine, names) or f" The engines are {', '.join(names)}."
        raise InspectorError(f"There is no engine named {spec.engine}.{hint}")
    if spec.version and not (spec.engine in ENGINES and ENGINES[spec.engine].packages):
        raise InspectorError(f"{spec.engine} has no releases to choose from. Remove the ==VERSION.")
    return spec
