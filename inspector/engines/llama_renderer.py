"""Render a GGUF's chat template with llama.cpp's own engine, which only its server offers.

The server refuses a file with no tensors. So it is given the file's tokenizer and template in a tiny model of zeros.
"""

import os
import resource
import shutil
import socket
import struct
import subprocess
import tempfile
import time
import weakref
from contextlib import suppress
from http.client import HTTPConnection
from json import dumps, loads
from pathlib import Path

from inspector.engines.servers.llama_chats import llama_body, template_fault
from inspector.engines.servers.wire import has_other_parts
from inspector.model.chat import Chat
from inspector.model.errors import InspectorError, OutOfBounds, TemplateFailed, Unanswered
from inspector.model.limits import MAX_TEMPLATE_BYTES_IN_USE
from inspector.sources.gguf_metadata import Metadata, header_of, number, sized, string

SERVER_VARIABLE = "TOKINSPECT_LLAMA_SERVER"
_WIDTH = 32
_NORMS = ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")
_MATRICES = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
_SIZES = {"context_length": 128, "embedding_length": _WIDTH, "feed_forward_length": _WIDTH, "block_count": 1}
_FLAGS = ("--jinja", "--no-warmup", "--no-prefill-assistant", "--ctx-size", "128", "--threads", "1")


def server_program() -> str | None:
    """Set the variable to nothing to do without the server."""
    return os.environ.get(SERVER_VARIABLE, shutil.which("llama-server")) or None


class LlamaRenderer:
    """The server is a child of this worker, and listens on a socket file of its own, so it ends with the worker."""

    def __init__(self, program: str, metadata: Metadata, vocabulary_size: int) -> None:
        folder = Path(tempfile.mkdtemp(prefix="tokinspect-"))
        model, self._address = folder / "model.gguf", str(folder / "server.sock")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        _write_tiny_model(model, metadata, vocabulary_size)
        # Its own variables could give it another template, address or key.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
        with tempfile.TemporaryFile() as log:
            command = [program, "--model", str(model), "--host", self._address, *_FLAGS]
            self._server = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
            weakref.finalize(self, self._server.kill)
            while not self._is_ready():
                if self._server.poll() is not None:
                    log.seek(max(log.seek(0, os.SEEK_END) - 400, 0))
                    said = " ".join(log.read().decode(errors="replace").split())
                    raise TemplateFailed(f"llama-server won't start with this file's template. It said: …{said}")
                time.sleep(0.02)
        model.unlink()
        with suppress(AttributeError, OSError):  # only Linux can limit another process
            size = int(Path(f"/proc/{self._server.pid}/statm").read_text().split()[0]) * resource.getpagesize()
            resource.prlimit(self._server.pid, resource.RLIMIT_AS, (size + 4 * MAX_TEMPLATE_BYTES_IN_USE,) * 2)

    @property
    def is_running(self) -> bool:
        return self._server.poll() is None

    def _is_ready(self) -> bool:
        with suppress(OSError):
            return self._ask("/health")[0] == 200
        return False

    def _ask(self, path: str, body: object = None) -> tuple[int, str]:
        connection = HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(self._address)
            connection.request("GET" if body is None else "POST", path, None if body is None else dumps(body))
            response = connection.getresponse()
            return response.status, response.read().decode(errors="replace")

    def render(self, chat: Chat) -> str:
        """The text lacks any start marker that llama.cpp adds as it encodes."""
        try:
            status, answer = self._ask("/apply-template", llama_body(chat))
        except OSError:
            raise InspectorError("llama-server died on this chat. Check the template for a runaway loop.") from None
        if status == 200:
            return str(loads(answer)["prompt"])
        with suppress(ValueError, LookupError, TypeError):
            answer = loads(answer)["error"]["message"]
        refusal = OutOfBounds if has_other_parts(chat) else Unanswered
        raise template_fault(answer) or refusal(f"llama.cpp refuses the request: {' '.join(answer.split())[:400]}")


def _write_tiny_model(path: Path, metadata: Metadata, vocabulary_size: int) -> None:
    keys = {key: value for key, value in metadata.items() if key.startswith((b"tokenizer.", b"general.name"))}
    keys |= {f"llama.{name}".encode(): number(size) for name, size in (_SIZES | {"attention.head_count": 1}).items()}
    keys[b"general.architecture"] = string("llama")
    keys[b"llama.attention.layer_norm_rms_epsilon"] = struct.pack("<If", 6, 1e-5)
    shapes = {"token_embd": [_WIDTH, vocabulary_size]} | {name: [_WIDTH] for name in _NORMS}
    shapes |= {f"blk.0.{name}": [_WIDTH, _WIDTH] for name in _MATRICES}
    data, offset = header_of(keys, len(shapes)), 0
    for name, shape in shapes.items():  # each is a name, its dimensions, its type (0 is float32) and its offset
        data += sized(f"{name}.weight".encode()) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, offset)
        offset += 4 * _WIDTH * (shape[-1] if len(shape) > 1 else 1)
    path.write_bytes(data)
    os.truncate(path, len(data) + -len(data) % 32 + offset)
