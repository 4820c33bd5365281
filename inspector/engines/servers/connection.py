"""Requests to a server, with a message for each way in which they fail."""

import json
import os
import re
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from inspector.model.errors import InspectorError, OutOfBounds, Unanswered
from inspector.model.limits import SERVER_SECONDS

if TYPE_CHECKING:
    import httpx

API_KEY_VARIABLE = "TOKINSPECT_API_KEY"
_ADDRESS_REMEDY = "Give the base address of a llama.cpp, vLLM, SGLang, TGI or TEI server."
_POLL_SECONDS = 0.25
_TOO_LONG = re.compile("maximum context length|must have less than")  # as vLLM and TEI say it


class NotUnderstood(Unanswered):
    """The server has no such route, or refused the request."""

    def __init__(self, message: str, status: int = 0, error: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status, self.error = status, error or {}

    @property
    def said(self) -> str:
        return str(self.error.get("message", ""))


def _error_in(text: str) -> dict[str, Any]:
    """Each server has a form of its own for an error. This gives OpenAI's.

    >>> _error_in('{"error": "No."}'), _error_in("Bad gateway")
    ({'message': 'No.'}, {'message': 'Bad gateway'})
    """
    with suppress(ValueError, AttributeError, RecursionError):
        error = (answer := json.loads(text)).get("error", answer)
        return {"message": text, **error} if isinstance(error, dict) else {"message": str(error)}
    return {"message": text}


class Connection:
    def __init__(self, address: str, *, sends_key: bool = True) -> None:
        import httpx

        self._key = os.environ.get(API_KEY_VARIABLE, "").strip() if sends_key else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise InspectorError(f"{API_KEY_VARIABLE} holds a character that no header can. Set it again.")
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        base = address.rstrip("/").removesuffix("/v1")
        self._client = httpx.Client(base_url=base, headers=headers, timeout=SERVER_SECONDS)

    def ask(self, path: str, body: dict[str, Any] | None = None, *, expect: type = dict) -> Any:
        """GET, or POST if there is a body. `expect` is the type of the JSON that should come back."""
        response = self._once_loaded(path, body)
        if response.status_code in (401, 403):
            raise InspectorError(f"The server wants a valid API key. Set {API_KEY_VARIABLE} and start again.")
        try:
            answer = response.json() if response.is_success else None
        except ValueError:
            answer = None
        if not isinstance(answer, expect):
            raise self._refusal(path, body, response)
        return answer

    def _refusal(self, path: str, body: dict[str, Any] | None, response: "httpx.Response") -> InspectorError:
        status, error = response.status_code, _error_in(response.text.replace(self._key or "***", "***"))
        said = " ".join(str(error["message"]).split())
        message = f"The server answered {path} with {status} {said[:400]!r}."
        if body and (status == 413 or _TOO_LONG.search(said)):
            return OutOfBounds(f"That is more than the server takes. {message} Try less at once.")
        if body and "messages" not in body and not response.is_client_error:  # it failed on a text
            return InspectorError(message)
        return NotUnderstood(message if body else f"{message} {_ADDRESS_REMEDY}", status, error)

    def ask_if_known(self, path: str) -> dict[str, Any]:
        """An empty answer if the server lacks the route."""
        try:
            return dict(self.ask(path))
        except NotUnderstood:
            return {}

    def _once_loaded(self, path: str, body: dict[str, Any] | None) -> "httpx.Response":
        """A server answers 503 while it loads its model, so wait a little for that."""
        import httpx

        deadline = time.monotonic() + SERVER_SECONDS / 3
        while True:
            try:
                response = self._send(path, body)
            except httpx.TimeoutException:
                raise InspectorError(f"The server did not answer in {SERVER_SECONDS} s. Check its load.") from None
            except httpx.HTTPError:
                raise InspectorError("The server can't be reached. Check that it runs at this address.") from None
            if response.status_code != 503:
                return response
            if time.monotonic() > deadline:
                raise InspectorError("The server answered 503: it is still loading its model. Try again when it is up.")
            time.sleep(_POLL_SECONDS)

    def _send(self, path: str, body: dict[str, Any] | None) -> "httpx.Response":
        """A server may close a kept connection just as it is used again, as llama-server's router does."""
        import httpx

        send = partial(self._client.request, "GET" if body is None else "POST", path, json=body)
        with suppress(httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
            return send()
        return send()
