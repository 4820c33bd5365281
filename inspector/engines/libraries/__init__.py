"""One module per library. All of this runs inside workers, so it needs only the standard library and that library."""

from importlib import import_module

from inspector.engines.libraries.base import Engine, Plan

_MODULES = {
    "transformers": "hf_transformers",
    "tokenizers": "hf_tokenizers",
    "tiktoken": "openai_tiktoken",
    "sentencepiece": "google_sentencepiece",
    "llama.cpp": "llama",
    "server": "server",
    "python": "own_code",
}


def load(plan: Plan) -> Engine:
    engine: Engine = import_module(f"{__name__}.{_MODULES[plan.engine]}").load(plan)
    return engine
