"""A model that Ollama has pulled, read from its store on this machine."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from inspector.model.errors import InspectorError, did_you_mean

_LAYER = "application/vnd.ollama.image."
MODEL_LAYER = f"{_LAYER}model"
STORES = ("~/.ollama/models", "/usr/share/ollama/.ollama/models")  # a user's own, and that of the Linux service
_DEFAULT_PLACE = ("registry.ollama.ai", "library")


@dataclass(frozen=True)
class OllamaModel:
    """What its layers and its config say."""

    name: str
    digest: str  # of its manifest, by which a running Ollama lists it
    gguf: Path
    prompt_maker: str | None  # in words; None if it has neither a template nor a renderer
    system: str
    messages: list[dict[str, Any]]
    stops: list[str]


def manifest_of(name: str) -> PurePosixPath:
    """Where a store keeps a model's manifest.

    >>> manifest_of("qwen3").parts[-3:], manifest_of("me/tuned:q4").parts[-3:]
    (('library', 'qwen3', 'latest'), ('me', 'tuned', 'q4'))
    """
    if not (found := re.fullmatch(r"((?:\w[\w.:-]*/){0,2})(\w[\w.-]*)(?::(\w[\w.-]*))?", name)):
        raise InspectorError(f"{name} is not the name of an Ollama model. Write it like ollama:llama3.2:3b.")
    place = found[1].split("/")[:-1]
    return PurePosixPath("manifests", *_DEFAULT_PLACE[: 2 - len(place)], *place, found[2], found[3] or "latest")


def manifest_file(name: str) -> Path:
    own = os.environ.get("OLLAMA_MODELS")
    stores = [Path(store).expanduser() for store in ([own] if own else STORES)]
    manifests = {
        str(path.relative_to(store)).lower(): path  # Ollama ignores the case of a name
        for store in reversed(stores)
        for path in store.glob("manifests/*/*/*/*")
    }
    if not (found := manifests.get(str(manifest_of(name)).lower())):
        hint = did_you_mean(name, (":".join(path.parts[-2:]) for path in manifests.values()))
        raise InspectorError(f"Ollama has no model {name} in {stores[0]}.{hint or ' Pull it, or set OLLAMA_MODELS.'}")
    return found.absolute()


def read_model(manifest: Path) -> OllamaModel:
    host, owner, model, tag = manifest.parts[-4:]
    name = f"{model}:{tag}" if (host, owner) == _DEFAULT_PLACE else f"{host}/{owner}/{model}:{tag}"

    def blob(layer: dict[str, str]) -> Path:
        return (manifest.parents[4] / "blobs" / layer["digest"].replace(":", "-")).resolve(strict=True)

    def text(kind: str) -> str:
        return blob(layers[kind]).read_text(errors="replace") if kind in layers else ""

    try:
        listing = json.loads(data := manifest.read_bytes())
        layers = {layer["mediaType"].removeprefix(_LAYER): layer for layer in listing["layers"] or ()}
        if "model" not in layers:
            raise InspectorError(f"Ollama's store holds no GGUF for {name}. Pull a model that runs locally.")
        layers |= {"config": listing["config"]} if listing.get("config") else {}
        renderer = json.loads(text("config") or "{}").get("renderer")
        template = "its TEMPLATE" if text("template") or text("prompt") else None
        return OllamaModel(
            name,
            hashlib.sha256(data).hexdigest(),
            blob(layers["model"]),
            f"the renderer {renderer}" if renderer else template,
            text("system"),
            [{"role": each["role"], "content": each["content"]} for each in json.loads(text("messages") or "[]")],
            [str(stop) for stop in json.loads(text("params") or "{}").get("stop") or () if stop],
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InspectorError(f"The files of {name} in Ollama's store can't be read. Pull or create it again.") from None
