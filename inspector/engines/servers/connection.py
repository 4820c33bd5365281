"""Requests to a server, with a message for each way in which they fail."""

import os
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from inspector.model.errors import InspectorError
from inspector.model.limits import SERVER_SECONDS

if TYPE_CHECKING:
    import httpx

API_KEY_VARIABLE = "TOKINSPECT_API_KEY"
_ADDRESS_REMEDY = "Give the base address of a llama.cpp, vLLM, SGLang, TGI or TEI server."
_POLL_SECONDS = 0.25


class NotUnderstood(InspectorError):
    """The server has no such route, or refused the request."""


class Connection:
    def __init__(self, address: str) -> None:
        import httpx

        self._key = os.environ.get(API_KEY_VARIABLE, "").strip()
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
            said = response.text.replace(self._key, "***") if self._key else response.text
            is_chat = bool(body and "messages" in body)
            remedy = "Check the messages against its template." if is_chat else "" if body else _ADDRESS_REMEDY
            raise NotUnderstood(
                f"The server answered {path} with {response.status_code} {said[:400]!r}. {remedy}".strip()
            )
        return answer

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
