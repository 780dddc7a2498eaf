"""What happens to every request before it is routed, and after it is answered."""

import time
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from minutebook.errors import MinutebookError
from minutebook.server import failures, guard
from minutebook.server.service import Service

_ALWAYS = [(b"x-content-type-options", b"nosniff")]


def wrap(inner: ASGIApp, service: Service) -> ASGIApp:
    async def edge(scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500
        method = str(scope.get("method", "GET"))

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
            await inner(scope, receive, answer)
        finally:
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
