"""What happens to every request before it is routed, and after it is answered."""

import asyncio
import re
import time
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from minutebook.errors import InvalidInput, MinutebookError, Unavailable
from minutebook.server import failures, guard
from minutebook.server.service import Service

# What the bodies of all the requests that are under way may add up to.
MAX_BODY_BYTES = 128 * 2**20
# A client that goes silent in mid-body, as a laptop that falls asleep does, must not keep its share.
SILENCE_SECONDS = 60

_ALWAYS = [(b"x-content-type-options", b"nosniff")]
_POLL_ROUTE = "/workspaces/{workspace}/sessions/live-state"
_POLL = re.compile(_POLL_ROUTE.format(workspace="([^/]+)").encode())


def wrap(inner: ASGIApp, service: Service) -> ASGIApp:
    held = 0

    async def edge(scope: Scope, receive: Receive, send: Send) -> None:
        if not await _answer_poll(service, scope, send):
            await route(scope, receive, send)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal held
        started, status, own, more = time.perf_counter(), 500, 0, True
        method, raw = str(scope.get("method", "GET")), scope["raw_path"].partition(b"?")[0]

        async def take() -> Any:
            nonlocal held, own, more
            try:
                async with asyncio.timeout(SILENCE_SECONDS if more else None):
                    message: Any = await receive()
            except TimeoutError:
                raise InvalidInput(
                    f"The client sent nothing for {SILENCE_SECONDS} seconds in mid-body."
                ) from None
            size, more = len(message.get("body", b"")), message.get("more_body", False)
            held, own = held + size, own + size
            if size and held > MAX_BODY_BYTES:
                raise Unavailable(
                    "The server is overloaded: too many large requests are under way.", "overloaded"
                )
            return message

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_ALWAYS]
            await send(message)

        if b"%" in raw:
            # A workspace's path is one segment, but the server has already decoded its slashes.
            segments = raw.decode("latin-1").split("/")
            scope["path"] = "/".join(quote(unquote(segment), safe=":") for segment in segments)
        try:
            guard.check(
                service.settings, method, scope["path"], dict(scope["headers"]), scope["query_string"]
            )
        except MinutebookError as error:
            await _refuse(error, answer)
        else:
            await inner(scope, take, answer)
        finally:
            held -= own
            template = scope.get("path_template") or "unrouted"
            service.metrics.answered(method, template, status, time.perf_counter() - started)

    return edge


async def _answer_poll(service: Service, scope: Any, send: Send) -> bool:
    """Routing would be most of a live-state poll's cost. One that fails is left for its route to refuse."""
    if not (scope.get("method") == "GET" and (poll := _POLL.fullmatch(scope["raw_path"]))):
        return False
    started = time.perf_counter()
    try:
        guard.check(service.settings, "GET", scope["path"], dict(scope["headers"]), b"")
        state = service.bridge.live_state(unquote(poll[1]))
    except MinutebookError:
        return False
    await _send_json(send, 200, state, [(b"cache-control", b"no-store"), *_ALWAYS])
    service.metrics.answered("GET", _POLL_ROUTE, 200, time.perf_counter() - started)
    return True


async def _refuse(error: MinutebookError, send: Send) -> None:
    body, headers = failures.shape(error)
    await _send_json(send, error.status, body, [(k.lower().encode(), v.encode()) for k, v in headers.items()])


async def _send_json(send: Any, status: int, body: object, headers: list[tuple[bytes, bytes]]) -> None:
    content = msgspec.json.encode(body)
    headers += (b"content-type", b"application/json"), (b"content-length", b"%d" % len(content))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": content})
