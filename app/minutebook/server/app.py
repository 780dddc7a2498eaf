"""The Litestar app, and what happens to every request before it is routed and after it is answered."""

import asyncio
import pkgutil
import time
from functools import cache, lru_cache
from importlib import import_module
from typing import Any
from urllib.parse import quote, unquote

from litestar import Litestar
from litestar.config.cors import CORSConfig
from litestar.types import Message, Receive, Scope, Send

from minutebook.errors import InvalidInput, Unavailable
from minutebook.server import openapi, requests, routes, static_files
from minutebook.server.access import guard
from minutebook.server.requests import MAX_BODY, JsonRequest
from minutebook.server.service import Service


@cache
def routed_app(allowed_origins: tuple[str, ...]) -> Litestar:
    """The routes. They hold no state, so every service in a process shares them. `Edge` goes in front."""
    names = [module.name for module in pkgutil.iter_modules(routes.__path__)]
    routers = [import_module(f"{routes.__name__}.{name}").router for name in names]
    return Litestar(
        route_handlers=[static_files.router, *routers],
        cors_config=_for_other_pages(allowed_origins) if allowed_origins else None,
        middleware=[guard.guarded],
        request_class=JsonRequest,
        request_max_body_size=MAX_BODY,
        exception_handlers={Exception: requests.failure_response},
        openapi_config=openapi.config(),
        logging_config=None,
    )


def _for_other_pages(origins: tuple[str, ...]) -> CORSConfig:
    exposed = ["Content-Disposition", "ETag", "Minutebook-Notice", "Retry-After"]
    return CORSConfig(allow_origins=list(origins), expose_headers=exposed)


# What the bodies of all the requests that are under way may add up to.
MAX_BODY_BYTES = 128 * 2**20
# A client that goes silent in mid-body, as a laptop that falls asleep does, must not keep its share.
SILENCE_SECONDS = 60

_NO_SNIFFING = (b"x-content-type-options", b"nosniff")


class Edge:
    """The routes of one service. It finds out who is asking, bounds the bodies, and keeps the metrics."""

    def __init__(self, service: Service) -> None:
        self._app = routed_app(service.settings.allowed_origins)
        self.service = service
        self.held_body_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        scope["state"]["service"] = self.service
        scope["user"] = await self.service.callers.identify(scope)
        scope["path"] = _in_one_spelling(scope["path"])
        exchange = _Exchange(self, receive, send)
        self.service.connection_limit.under_way += 1
        try:
            await self._app(scope, exchange.receive, exchange.send)
        finally:
            self.service.connection_limit.under_way -= 1
            self.held_body_bytes -= exchange.body_bytes
            method = str(scope.get("method", "GET"))
            route = scope.get("path_template") or "unrouted"
            self.service.metrics.answered(method, route, exchange.status, time.perf_counter() - started)


class _Exchange:
    """One request's messages, on their way between the server and the app."""

    def __init__(self, edge: Edge, receive: Receive, send: Send) -> None:
        self._edge = edge
        self._receive = receive
        self._send = send
        self._expects_body = True
        self.body_bytes = 0
        self.status = 500

    async def receive(self) -> Any:
        try:
            async with asyncio.timeout(SILENCE_SECONDS if self._expects_body else None):
                message: Any = await self._receive()
        except TimeoutError:
            raise InvalidInput(
                f"The client sent nothing for {SILENCE_SECONDS} seconds in mid-body."
            ) from None
        self._expects_body = message.get("more_body", False)
        size = len(message.get("body", b""))
        self.body_bytes += size
        self._edge.held_body_bytes += size
        if size and self._edge.held_body_bytes > MAX_BODY_BYTES:
            raise Unavailable(
                "The server is overloaded: too many large requests are under way.", "overloaded"
            )
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], _NO_SNIFFING]
        await self._send(message)


@lru_cache
def _in_one_spelling(path: str) -> str:
    """Encode each segment in one way. A workspace's path is one segment, so its slashes stay encoded."""
    if "%" not in path:
        return path
    return "/".join(quote(unquote(segment), safe=":") for segment in path.split("/"))
