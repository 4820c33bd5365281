"""Where pinned environments and GGUF metadata are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("TOKINSPECT_CACHE") or user_cache_path("tokenizer-inspector")).resolve() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
