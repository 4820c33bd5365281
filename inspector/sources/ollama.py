"""The GGUF of a model that Ollama has pulled, found in its store on this machine."""

import json
import os
import re
from pathlib import Path, PurePosixPath

from inspector.model.errors import InspectorError, did_you_mean

MODEL_LAYER = "application/vnd.ollama.image.model"
STORES = ("~/.ollama/models", "/usr/share/ollama/.ollama/models")  # a user's own, and that of the Linux service
_DEFAULT_PLACE = ("registry.ollama.ai", "library")


def manifest_of(name: str) -> PurePosixPath:
    """Where a store keeps a model's manifest.

    >>> manifest_of("qwen3").parts[-3:], manifest_of("me/tuned:q4").parts[-3:]
    (('library', 'qwen3', 'latest'), ('me', 'tuned', 'q4'))
    """
    if not (found := re.fullmatch(r"((?:\w[\w.:-]*/){0,2})(\w[\w.-]*)(?::(\w[\w.-]*))?", name)):
        raise InspectorError(f"{name} is not the name of an Ollama model. Write it like ollama:llama3.2:3b.")
    place = found[1].split("/")[:-1]
    return PurePosixPath("manifests", *_DEFAULT_PLACE[: 2 - len(place)], *place, found[2], found[3] or "latest")


def model_file(name: str) -> Path:
    own = os.environ.get("OLLAMA_MODELS")
    stores = [Path(store).expanduser() for store in ([own] if own else STORES)]
    manifests = {
        str(path.relative_to(store)).lower(): (store, path)  # Ollama ignores the case of a name
        for store in reversed(stores)
        for path in store.glob("manifests/*/*/*/*")
    }
    if not (found := manifests.get(str(manifest_of(name)).lower())):
        hint = did_you_mean(name, (":".join(path.parts[-2:]) for _, path in manifests.values()))
        raise InspectorError(f"Ollama has no model {name} in {stores[0]}.{hint or ' Pull it, or set OLLAMA_MODELS.'}")
    store, manifest = found
    try:
        (digest, *_) = (
            layer["digest"]
            for layer in json.loads(manifest.read_bytes())["layers"] or ()
            if layer["mediaType"] == MODEL_LAYER
        )
        return (store / "blobs" / str(digest).replace(":", "-")).resolve(strict=True)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InspectorError(f"Ollama's store holds no GGUF for {name}. Pull a model that runs locally.") from None
