"""The WebSocket that each tab holds open. Streamlit's checks cover only its own socket, so this one has its own."""

import asyncio
import json
from contextlib import suppress
from urllib.parse import urlsplit

from starlette import status
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from inspector.model.limits import MAX_MESSAGE_CHARACTERS
from inspector.ui import tabs
from inspector.ui.conversation import Conversation
from inspector.ui.messages import Hello, Request

_HELLO_SECONDS = 10
_TICK_SECONDS = 0.05  # between looks at work in the background
_CLOSING_TICKS = 20
_MOST_WAITING = 32


class _Refusal(Exception):
    """Its arguments are the socket's closing code and the reason."""


async def serve(socket: WebSocket) -> None:
    host = socket.headers.get("host", "")
    if not host or urlsplit(socket.headers.get("origin", "")).netloc != host:
        await socket.close(status.WS_1008_POLICY_VIOLATION)
        return
    await socket.accept()
    with suppress(WebSocketDisconnect, TimeoutError):
        try:
            hello = Hello.model_validate(await asyncio.wait_for(_receive(socket), _HELLO_SECONDS))
            await _until_closed(hello)
            if not (tab := tabs.claim(hello, host)):
                raise _Refusal(status.WS_1008_POLICY_VIOLATION, "No tab has that ticket.")
            await _converse(socket, tab)
        except _Refusal as refusal:
            await socket.close(*refusal.args)
        except ValueError:
            await socket.close(status.WS_1007_INVALID_FRAME_PAYLOAD_DATA, "That is not a message of this app.")


async def _until_closed(hello: Hello) -> None:
    """A tab's earlier socket may still be closing. If it stays open, this tab is a duplicate."""
    for _ in range(_CLOSING_TICKS):
        earlier = tabs.workspace_of(hello.earlier or "")
        if hello.earlier == hello.ticket or not (earlier and earlier.wake):
            return
        await asyncio.sleep(_TICK_SECONDS)


async def _receive(socket: WebSocket) -> object:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if len(text := message.get("text") or "") > MAX_MESSAGE_CHARACTERS:
        raise _Refusal(status.WS_1009_MESSAGE_TOO_BIG, f"A message is over {MAX_MESSAGE_CHARACTERS:,} characters.")
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


async def _converse(socket: WebSocket, tab: tabs.Tab) -> None:
    """Keys that come while one is being answered are answered together."""
    inbox: asyncio.Queue[Request] = asyncio.Queue(_MOST_WAITING)
    news, loop, conversation = asyncio.Event(), asyncio.get_running_loop(), Conversation(tab.workspace)

    async def listen() -> None:
        while True:
            await inbox.put(Request.model_validate(await _receive(socket)))
            news.set()

    listening = asyncio.create_task(listen())
    listening.add_done_callback(lambda _: news.set())
    try:
        with tab.connected(lambda: loop.call_soon_threadsafe(news.set)) as is_connected:
            while is_connected() and not (listening.done() and inbox.empty()):
                news.clear()
                requests = [inbox.get_nowait() for _ in range(inbox.qsize())]
                if (update := await run_in_threadpool(conversation.answer, requests)) and not listening.done():
                    await socket.send_text(update)
                if not listening.done():
                    with suppress(TimeoutError):
                        await asyncio.wait_for(news.wait(), _TICK_SECONDS if conversation.is_busy else None)
        if listening.done():
            listening.result()
        raise _Refusal(status.WS_1000_NORMAL_CLOSURE, "This tab has connected again.")
    finally:
        listening.cancel()
