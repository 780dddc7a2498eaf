"""What happens to every request before it is routed, and after it is answered."""

import asyncio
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


def wrap(inner: ASGIApp, service: Service) -> ASGIApp:
    held = 0

    async def edge(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal held
        started, status, own, more = time.perf_counter(), 500, 0, True
        method = str(scope.get("method", "GET"))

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

        if b"%" in (raw := scope["raw_path"].partition(b"?")[0]):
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
            route = scope.get("path_template") or "unrouted"
            service.metrics.answered(method, route, status, time.perf_counter() - started)

    return edge


async def _refuse(error: MinutebookError, send: Any) -> None:
    body, extra = failures.shape(error)
    content = msgspec.json.encode(body)
    headers = {"content-type": "application/json", "content-length": str(len(content)), **extra}
    encoded = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": error.status, "headers": encoded})
    await send({"type": "http.response.body", "body": content})
