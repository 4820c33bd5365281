"""The worker process: one tokenizer, answering pickled calls until its parent goes.

It is started by its path, perhaps by another environment's Python, and needs only the standard library. Given a
module's name, it imports that and becomes the fork server.
"""

import gc
import importlib.util
import os
import pickle
import resource
import sys
from pathlib import Path
from typing import Any


def serve() -> None:
    # Move the pipes to new descriptors, so that nothing that a tokenizer prints or reads can disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # segfaults are expected here

    from inspector.engines.registry import load
    from inspector.model.errors import Crashed, user_message

    engine = None
    while requests.peek(1):
        method, arguments = pickle.load(requests)
        reply: tuple[Any, Crashed | None]
        try:
            if method == "load":
                plan, folder, environment = arguments
                if not engine:
                    _move_to(folder, environment)
                engine = load(plan)
                reply = engine.info(), None
            elif method == "run":
                function, *given = arguments
                reply = function(*given), None
            else:
                reply = getattr(engine, method)(*arguments), None
        except BaseException as error:  # a Rust panic is not an Exception
            kind = type(error) if isinstance(error, Crashed) else Crashed
            reply = None, kind(user_message(error, loading=method == "load"))
        replies.write(pickle.dumps(reply))
        replies.flush()


def _move_to(folder: str, environment: dict[str, str]) -> None:
    """A forked worker begins with the folder and the variables that the fork server was started with."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


def _import_own_package() -> None:
    """Import this package alone: its parent folder may be a site-packages with other releases of the libraries."""
    spec = importlib.util.spec_from_file_location("inspector", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["inspector"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["inspector"])


if __name__ == "__main__":
    gc.set_threshold(100_000)  # at the default, garbage collection doubles the time to list a vocabulary
    _import_own_package()
    if sys.argv[1:]:
        from inspector.runtime.fork_server import fork_workers

        fork_workers("inspector.engines.registry", *sys.argv[1:])
    serve()
