"""Load a tokenizer with `transformers`, and write the same call into a repro script."""

import inspect
import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path, PurePosixPath
from typing import Any

from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.hf_transformers import LOADER_OPTIONS, ROLES, TransformersEngine
from inspector.engines.mistral import HOW_TO_RUN, MistralEngine
from inspector.engines.scripting import Call, Code, arguments, find_local
from inspector.model.errors import InspectorError, did_you_mean

# These change how text is tokenized and nothing else, so a link may set them.
_HARMLESS_OPTIONS = {
    *("class", "use_fast", "from_slow", "legacy", "fix_mistral_regex", "add_prefix_space", "trim_offsets"),
    *("add_bos_token", "add_eos_token", "split_special_tokens", "clean_up_tokenization_spaces"),
    *("do_lower_case", "strip_accents", "tokenize_chinese_chars", "model_max_length"),
    *("padding_side", "truncation_side", *(f"{role}_token" for role in ROLES)),
}


def load(plan: Plan) -> Engine:
    import transformers

    # If trust_remote_code is unset, the library asks on the terminal.
    options = {"trust_remote_code": False, **dict(plan.options)}
    loader = _loader(transformers, str(options.pop("class", "AutoTokenizer")))
    if not options["trust_remote_code"]:
        _refuse_outside_files(Path(plan.source))
    try:
        with _logged_warnings() as warnings:
            tokenizer = _from_pretrained(loader, plan, options)
    except (ImportError, AttributeError):
        if not Path(plan.source, "tekken.json").is_file():
            raise
        raise InspectorError(f"transformers needs mistral-common to read a tekken.json. {HOW_TO_RUN}") from None
    except ValueError as error:
        if "trust_remote_code" not in str(error):
            raise
        raise InspectorError("It comes with code of its own. If you trust it, add ,trust_remote_code=true.") from None
    if len(tokenizer) <= len(tokenizer.get_added_vocab()) + 1:
        raise InspectorError(
            "transformers found no vocabulary, and would turn every text into nothing. "
            "Add the tokenizer's files (tokenizer.json, tokenizer.model or vocab.json) to the folder."
        )
    engine = engine_for(tokenizer)
    if isinstance(engine, TransformersEngine):
        engine.folder, engine.options = Path(plan.source, str(options.get("subfolder", ""))), list(options)
        engine.notes += _option_notes(tokenizer, options)
    said = (" ".join(record.getMessage().replace(plan.source, Path(plan.source).name).split()) for record in warnings)
    engine.notes += [f"transformers warns: {message}" for message in dict.fromkeys(said)]
    return engine


def engine_for(tokenizer: Any) -> Engine:
    if type(tokenizer).__name__ in ("MistralCommonBackend", "MistralCommonTokenizer"):
        engine = MistralEngine(tokenizer.tokenizer, wrapper=tokenizer)
        engine.notes.append(f"transformers loaded it as {type(tokenizer).__name__}.")
        return engine
    return TransformersEngine(tokenizer)


def _from_pretrained(loader: Any, plan: Plan, options: dict[str, Any]) -> Any:
    """A Hub model is loaded by its name, since the library picks the class for some models by that name."""
    origin, folder = plan.origin, str(options.get("subfolder", ""))
    if not origin or Path(origin.repo).exists():
        return loader.from_pretrained(plan.source, **options)
    # The files are in the cache, and asking the Hub again is slow. But the library must hear from it that a config is
    # absent, where a model's own code is, and whether the model derives from one of Mistral's.
    needs_hub = options["trust_remote_code"] or "fix_mistral_regex" in options
    is_cached = Path(plan.source, folder, "config.json").is_file() and not needs_hub
    place = {"subfolder": "/".join(filter(None, (origin.path, folder))), "local_files_only": is_cached}
    try:
        return loader.from_pretrained(origin.repo, revision=origin.revision, **options | place)
    except OSError:  # the Hub can't be reached
        return loader.from_pretrained(plan.source, **options)


@contextmanager
def _logged_warnings() -> Iterator[list[logging.LogRecord]]:
    handler, logger = BufferingHandler(1_000), logging.getLogger("transformers")
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)


def _loader(transformers: Any, name: str) -> Any:
    found = getattr(transformers, name, None) if name.isidentifier() else None
    if name != "AutoTokenizer" and not (
        isinstance(found, type) and issubclass(found, transformers.PreTrainedTokenizerBase)
    ):
        hint = did_you_mean(name, (each for each in dir(transformers) if "Tokenizer" in each))
        raise InspectorError(f"transformers has no tokenizer class {name}.{hint or ' Try class=GPT2Tokenizer.'}")
    return found


def _refuse_outside_files(folder: Path) -> None:
    """A config is someone else's input, and some classes open whatever path it gives as their vocabulary."""
    for config in folder.glob("*config.json"):
        for key, value in json.loads(config.read_bytes()).items():
            is_vocabulary = config.name != "config.json" and key in ("vocab", "merges", "init_inputs")
            if (is_vocabulary and value) or (key.endswith("_files") and "/" in str(value)):
                raise InspectorError(f"{config.name} sets {key}, which can name any file. Remove that key.")


def _option_notes(tokenizer: Any, options: dict[str, Any]) -> list[str]:
    """Notes on options that may have no effect. The library accepts any keyword, even a misspelled one."""
    known = _HARMLESS_OPTIONS | LOADER_OPTIONS
    for base in type(tokenizer).__mro__[:-1]:
        known = known | set(inspect.signature(base).parameters)
    notes = [
        f"{type(tokenizer).__name__} names no option {key}, so it may have no effect.{did_you_mean(key, known)}"
        for key in options
        if key not in known
    ]
    if not options.get("use_fast", True) and tokenizer.is_fast:
        notes.append("This release ignores use_fast. For the slow tokenizer, use transformers==4.57.")
    return notes


def script_switches(call: Call) -> str:
    return f"add_special_tokens={call.add_special}" + ("" if call.parse_special else ", split_special_tokens=True")


SCRIPT_SHOWS = {"decoded": "tokenizer.decode(ids)", "pieces": "tokenizer.convert_ids_to_tokens(ids)"}


def script(call: Call) -> Code | None:
    options = dict(call.spec.loader_options)
    loader, switches = str(options.pop("class", "AutoTokenizer")), script_switches(call)
    if not re.fullmatch(r"(?:[A-Z]\w*)?Tokenizer\w*|[A-Z]\w*Backend", loader, re.A):
        return None
    if source := call.hub_source:
        if source.path:
            options["subfolder"] = str(PurePosixPath(source.path, str(options.get("subfolder", ""))))
        lines, place = [], ascii(source.repo) + arguments(options | {"revision": source.revision})
    else:
        lines, place = find_local(call.spec.source), "path" + arguments(options)
    lines += [
        f"from transformers import {loader}",
        f"tokenizer = {loader}.from_pretrained({place})",
        f"ids = tokenizer.encode({call.argument}, {switches})",
    ]
    offsets = f"tokenizer(text, {switches}, return_offsets_mapping=True)['offset_mapping']"
    stages = "('normalizer', 'pre_tokenizer', 'post_processor', 'decoder')"
    pipeline = f"{{stage: repr(getattr(tokenizer.backend_tokenizer, stage)) for stage in {stages}}}"
    type_ids = f"tokenizer(*text, {switches}).get('token_type_ids')"
    return Code(lines, SCRIPT_SHOWS | {"offsets": offsets, "pipeline": pipeline, "token_type_ids": type_ids})


ENTRY = EngineEntry(
    "transformers",
    load,
    risk=None,
    harmless_options=_HARMLESS_OPTIONS,
    packages=("transformers", "sentencepiece", "protobuf", "jinja2", "tiktoken"),
    script=script,
    reads_folder=True,
)
