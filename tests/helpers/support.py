"""What several test files share."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hypothesis import strategies as st

import inspector
from inspector.comparison.side import new_sides
from inspector.engines.resolving import spec_of_upload
from inspector.model.codes import CAUSES
from inspector.runtime.jobs import Progress
from inspector.sources.trust import Access
from inspector.workflows.chat import ChatRequest, chat
from inspector.workflows.compare import CompareRequest, compare
from tests.helpers.harness import TOKINSPECT

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PAIR = ["tokenizers:sample:original", "tokenizers:sample:port"]
KEY = "s3cret-key"
DIVERGING = "Steps:\n\n1. Mix"
HOSTILE = '=1+1 </script><img src=x onerror="window.hacked=1"> ```` [x](y) \x1b[31m\u202e\r\n\0 🦊'

_FRAGMENTS = [
    *("the", " flour", "x", ".", "123", " ", "  ", "\n", "\r\n", "\t", "\xa0", "\u3000", "\0", "\x04", "\u200b"),
    *("é", "e\u0301", "İ", "ﬁ", "㍿", "¨", "ｶﾞ", "서울", "東京", "مرحبا", "नमस्ते", "🦊", "👩‍👩‍👧", "\ufeff", "\ufffd"),
    *("▁", "Ġ", "##", "<s>", "</s>", "<unk>", "[UNK]", "[SEP]", "<mask>", "<|endoftext|>", "<tool>"),
]
texts = st.lists(st.sampled_from(_FRAGMENTS) | st.characters(codec="utf-8"), max_size=12).map("".join)


def side(spec, text, **settings):
    return inspector.compare([spec], text, **settings).sides[0]


def causes(sides, text, **options):
    return {each.code: each for each in inspector.compare(sides, text, **options).findings if each.code in CAUSES}


def only_ids(tokenizer):
    return lambda text, add_special: tokenizer.encode(text, add_special_tokens=add_special).ids


def replayed(case, specs=None, **access):
    """Run a link or report again as a stranger's. Returns the sides and the report."""
    sides = new_sides(specs or case.specs, Access(trusted=False, **access))
    if case.chat:
        return sides, chat(ChatRequest(sides, case.chat, case.settings, case), Progress())
    return sides, compare(CompareRequest(sides, case.text, case.settings, case=case), Progress())


def upload(uploads, files):
    """Upload one tokenizer's files, and return its spec."""
    name = uploads.add(files)
    return spec_of_upload(name, uploads.paths[name])


def covered(spec, text, **settings):
    """The input under each token, or None for an inserted one."""
    result = side(spec, text, **settings)
    assert result.error is None
    return [each.span and text.encode()[slice(*each.span)].decode(errors="backslashreplace") for each in result.tokens]


def run(*arguments, stdin=b"", cwd=None, **environment):
    command = [TOKINSPECT, *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, env=os.environ | environment, check=False)
    assert b"Traceback" not in done.stderr
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def flags(*specs):
    return [word for spec in specs for word in ("-t", str(spec))]


@contextmanager
def answering(answer):
    """A loopback server. `answer(request, body)` returns a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        def do_HEAD(self):
            self.do_GET()

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def replying(routes):
    """A server with these routes. Each is a reply, or a function from the request's fields to one.

    A reply that is a tuple starts with its status.
    """

    def answer(request, body):
        if (route := routes.get(request.path)) is None:
            return 404, {}, b""
        reply = route(json.loads(body)) if callable(route) else route
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        return status, {}, json.dumps(reply).encode()

    return answering(answer)
