"""For each engine, the lines that make the same calls as its module in engines/libraries. Tests hold them to it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from inspector.engines.libraries.server import API_KEY_VARIABLE
from inspector.model.report import Side
from inspector.model.spec import SIDE_OPTIONS, Spec
from inspector.reports.script.places import find_file, find_local, on_hub
from inspector.reports.script.quoting import arguments
from inspector.reports.script.rank_tables import load_tiktoken


@dataclass(frozen=True)
class Call:
    spec: Spec
    side: Side
    text: str
    add_special: bool
    parse_special: bool
    decodes: bool


@dataclass(frozen=True)
class Code:
    """`lines` turn `text` into `ids`. `shows` has an expression for each other thing that the library can tell."""

    lines: list[str]
    shows: dict[str, str] = field(default_factory=dict)


def code_for(call: Call) -> Code | None:
    """None for a side that no script can run again, such as pasted ids or a live object."""
    write = _WRITERS.get(str(call.spec.engine))
    return write(call) if write else None


_SHOWS = {
    "transformers": {"decoded": "tokenizer.decode(ids)", "pieces": "tokenizer.convert_ids_to_tokens(ids)"},
    "tokenizers": {
        "decoded": "tokenizer.decode(ids, skip_special_tokens=False)",
        "pieces": "[tokenizer.id_to_token(each) for each in ids]",
    },
    "tiktoken": {"decoded": "tokenizer.decode(ids)"},
    "sentencepiece": {
        "decoded": "tokenizer.decode(ids)",
        "pieces": "[tokenizer.id_to_piece(each) for each in ids]",
    },
}


def _transformers(call: Call) -> Code | None:
    options = {key: value for key, value in call.spec.options if key not in SIDE_OPTIONS}
    loader = str(options.pop("class", "AutoTokenizer"))
    if not re.fullmatch(r"(?:[A-Z]\w*)?Tokenizer\w*|[A-Z]\w*Backend", loader, re.A):
        return None
    if source := on_hub(call.spec, call.side):
        folder = (
            {"subfolder": str(PurePosixPath(source.path, str(options.get("subfolder", ""))))} if source.path else {}
        )
        lines, place = [], ascii(source.repo) + arguments(options | folder | {"revision": source.revision})
    else:
        lines, place = find_local(call.spec), "path" + arguments(options)
    switches = f"add_special_tokens={call.add_special}" + ("" if call.parse_special else ", split_special_tokens=True")
    lines += [
        f"from transformers import {loader}",
        f"tokenizer = {loader}.from_pretrained({place})",
        f"ids = tokenizer.encode(text, {switches})",
    ]
    offsets = f"tokenizer(text, {switches}, return_offsets_mapping=True)['offset_mapping']"
    stages = "('normalizer', 'pre_tokenizer', 'post_processor', 'decoder')"
    pipeline = f"{{stage: repr(getattr(tokenizer.backend_tokenizer, stage)) for stage in {stages}}}"
    return Code(lines, _SHOWS["transformers"] | {"offsets": offsets, "pipeline": pipeline})


def _tokenizers(call: Call) -> Code:
    lines = [
        *find_file(call.spec, call.side),
        "from tokenizers import Tokenizer",
        "tokenizer = Tokenizer.from_str(path.read_text('utf-8-sig'))",
        *([] if call.parse_special else ["tokenizer.encode_special_tokens = True"]),
        f"encoding = tokenizer.encode(text, add_special_tokens={call.add_special})",
        "ids = encoding.ids",
    ]
    return Code(lines, _SHOWS["tokenizers"] | {"offsets": "encoding.offsets"})


def _tiktoken(call: Call) -> Code:
    switch = "allowed_special='all'" if call.parse_special else "disallowed_special=()"
    lines = [*load_tiktoken(call.spec, call.side, call.text), f"ids = tokenizer.encode(text, {switch})"]
    return Code(lines, _SHOWS["tiktoken"])


def _sentencepiece(call: Call) -> Code:
    markers = {key: bool(value) for key, value in call.spec.options if key in ("add_bos", "add_eos")}
    lines = [
        *find_file(call.spec, call.side),
        "from sentencepiece import SentencePieceProcessor",
        "tokenizer = SentencePieceProcessor(model_file=str(path))",
        f"ids = tokenizer.encode(text{arguments(markers)})",
    ]
    start_marker = "[(0, 0)] + " if markers.get("add_bos") else ""
    offsets = start_marker + "list(tokenizer.encode(text, return_type='offset_mapping')['offsets'])"
    return Code(lines, _SHOWS["sentencepiece"] | {"offsets": offsets})


def _llama(call: Call) -> Code:
    pre = call.spec.option("pre")
    override = [
        "overrides = parameters.kv_overrides = (llama.llama_model_kv_override * 2)()",
        "overrides[0].tag, overrides[0].key = llama.LLAMA_KV_OVERRIDE_TYPE_STR, b'tokenizer.ggml.pre'",
        f"overrides[0].value.val_str = {str(pre).encode()[:127]!a}",
    ]
    lines = [
        *find_file(call.spec, call.side),
        "import ctypes, llama_cpp as llama",
        "parameters = llama.llama_model_default_params()",
        "parameters.vocab_only = True",
        *([] if pre is None else override),
        "vocab = llama.llama_model_get_vocab(llama.llama_model_load_from_file(bytes(path), parameters))",
        "data = text.encode()",
        f"add_special, parse_special = {call.add_special}, {call.parse_special}",
        "size = -llama.llama_tokenize(vocab, data, len(data), None, 0, add_special, parse_special)",
        "tokens = (llama.llama_token * size)()",
        "llama.llama_tokenize(vocab, data, len(data), tokens, size, add_special, parse_special)",
        "ids = list(tokens)",
    ]
    decoding = [
        "room = ctypes.create_string_buffer(4 * len(data) + 256 * size)",
        "length = llama.llama_detokenize(vocab, tokens, size, room, len(room), False, True)",
    ]
    return Code(lines + decoding * call.decodes, {"decoded": "room.raw[:length].decode(errors='replace')"})


def _server(call: Call) -> Code:
    base, model = call.spec.source.rstrip("/").removesuffix("/v1"), call.spec.option("model")
    if call.side.library == "vLLM server":
        fields, decoded = f"'prompt': text, 'add_special_tokens': {call.add_special}", "prompt"
    else:
        switches = f"'add_special': {call.add_special}, 'parse_special': {call.parse_special}"
        fields, decoded = f"'content': text, {switches}", "content"
    served = "server.get('/v1/models').json()['data'][0]['id']"
    lines = [
        "import os, httpx",
        f"key = os.environ.get({API_KEY_VARIABLE!a}, '').strip()",
        f"server = httpx.Client(base_url={base!a}, headers={{'Authorization': 'Bearer ' + key}} if key else {{}})",
        f"model = {served if model is None else ascii(str(model))}",
        f"ids = server.post('/tokenize', json={{'model': model, {fields}}}).json()['tokens']",
    ]
    asked = "server.post('/detokenize', json={'model': model, 'tokens': ids})"
    return Code(lines, {"decoded": f"{asked}.json()[{decoded!a}]"})


def _python(call: Call) -> Code | None:
    place, _, name = call.spec.source.rpartition(":")
    if not place or place.startswith("<live "):
        return None
    lines = ["import importlib.util, inspect, operator, sys"]
    if place.endswith(".py"):
        lines += [
            *find_local(replace(call.spec, source=place)),
            "sys.path.insert(0, str(path.parent))",
            "found = importlib.util.spec_from_file_location('own_code', path)",
            "module = sys.modules['own_code'] = importlib.util.module_from_spec(found)",
            "found.loader.exec_module(module)",
        ]
    else:
        lines += ["sys.path.insert(0, '')", f"module = importlib.import_module({place!a})"]
    lines += [f"tokenizer = operator.attrgetter({name!a})(module)", "encode = getattr(tokenizer, 'encode', tokenizer)"]
    add, parse, library = call.add_special, call.parse_special, str(call.side.library)
    switches = {
        "transformers": f"add_special_tokens={add}" + ("" if parse else ", split_special_tokens=True"),
        "tokenizers": f"add_special_tokens={add}",
        "tiktoken": "allowed_special='all'" if parse else "disallowed_special=()",
        "sentencepiece": "",
    }.get(library, f"add_special={add}, add_special_tokens={add}, bos={add}, eos=False, parse_special={parse}")
    if library == "tokenizers" and not parse:
        lines.append("getattr(tokenizer, '_tokenizer', tokenizer).encode_special_tokens = True")
    takes_any = " or any(each.kind is each.VAR_KEYWORD for each in named.values())" if library in _SHOWS else ""
    lines += [
        f"switches, named = dict({switches}), inspect.signature(encode).parameters",
        f"result = encode(text, **{{key: switches[key] for key in switches if key in named{takes_any}}})",
        "ids = result['input_ids'] if hasattr(result, 'keys') else getattr(result, 'ids', result)",
        "ids = ids.tolist() if hasattr(ids, 'tolist') else list(ids)",
        "ids = [int(each) for each in (ids[0] if ids and isinstance(ids[0], list) else ids)]",
    ]
    offsets = {
        "tokenizers": "result.offsets",
        "transformers": "tokenizer(text, **switches, return_offsets_mapping=True)['offset_mapping']",
    }
    shows = _SHOWS.get(library, {"decoded": "tokenizer.decode(ids) if hasattr(tokenizer, 'decode') else None"})
    return Code(lines, shows | ({"offsets": offsets[library]} if library in offsets else {}))


_WRITERS: dict[str, Callable[[Call], Code | None]] = {
    "transformers": _transformers,
    "tokenizers": _tokenizers,
    "tiktoken": _tiktoken,
    "sentencepiece": _sentencepiece,
    "llama.cpp": _llama,
    "server": _server,
    "python": _python,
}
