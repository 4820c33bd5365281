"""Edited copies of a loaded `tokenizers.Tokenizer`, which last for one experiment."""

import json
from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from typing import Any

from inspector.model.edits import Edit, Json

_NO_MODEL = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
_KEPT_COPIES = 16


class Editor:
    """A large model takes a second to load, so a copy shares the original's unless an edit changes it."""

    def __init__(self, tokenizer: Any, pipeline: Json) -> None:
        self._tokenizer, self._pipeline = tokenizer, pipeline
        self._last: tuple[list[Edit], Any] | None = None  # some edits to the model, and the model that they gave
        self._with_parts = lru_cache(_KEPT_COPIES)(
            lambda parts: self._built(pipeline | json.loads(parts), tokenizer.model)
        )

    def with_parts(self, parts: Json) -> Any:
        """With other values for some keys, which are not the model. A search asks for the same few many times."""
        return self._with_parts(json.dumps(parts))

    def copy_with(self, edits: Sequence[Edit]) -> Any:
        pipeline = deepcopy(self._pipeline)
        for edit in edits:
            if edit.keys[0] != "model":
                edit.applied_to(pipeline)
        return self._built(pipeline, self._model_with([edit for edit in edits if edit.keys[0] == "model"]))

    def _built(self, pipeline: Json, model: Any) -> Any:
        from tokenizers import AddedToken

        copy = self._loaded(pipeline | {"model": _NO_MODEL})
        copy.model = model
        # As when a file is loaded, the library gives these their ids, whichever ones the list names.
        listed = [{key: value for key, value in token.items() if key != "id"} for token in pipeline["added_tokens"]]
        copy.add_tokens([AddedToken(**token) for token in listed])
        return copy

    def _model_with(self, edits: list[Edit]) -> Any:
        if not edits:
            return self._tokenizer.model
        if not self._last or self._last[0] != edits:
            saved = json.loads(self._tokenizer.to_str())
            for edit in edits:
                edit.applied_to(saved)
            self._last = edits, self._loaded(saved).model
        return self._last[1]

    def _loaded(self, saved: Json) -> Any:
        return self._tokenizer.from_str(json.dumps(saved | {"added_tokens": []}))
