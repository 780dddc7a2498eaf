"""Put the service into a Litestar app: its routes under a path, and its store and jobs into the lifespan."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from urllib.parse import quote

from litestar import HttpMethod, Litestar, asgi, route
from litestar.config.app import AppConfig
from litestar.exceptions import NotFoundException, ServiceUnavailableException
from litestar.plugins import InitPlugin
from litestar.response.redirect import ASGIRedirectResponse
from litestar.types import ASGIApp, Receive, Scope, Send

from minutebook.common.clock import Clock
from minutebook.config.settings import Settings
from minutebook.server import background
from minutebook.server.app import Edge
from minutebook.server.service import Service
from minutebook.store.db.database import open_store

# Seconds that a write waits for another process's lock before it gets a 503.
LOCK_TIMEOUT = 5
# What the service takes over from a request. The rest is the host's own, such as its user and its state.
_FROM_THE_SERVER = ("type", "asgi", "http_version", "method", "scheme", "query_string", "headers")


class Mount(InitPlugin):
    """One service in one app."""

    def __init__(
        self,
        path: str,
        settings: Settings,
        clock: Clock,
        *,
        syncs: bool,
        demo: bool = False,
        lock_timeout: float = LOCK_TIMEOUT,
    ) -> None:
        self._path = path.rstrip("/")
        self._settings = settings
        self._clock = clock
        self._syncs = syncs
        self._demo = demo
        self._lock_timeout = lock_timeout
        self._edge: Edge | None = None

    async def at_the_root(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The service as an ASGI app with no lifespan, for a caller that enters `running` itself."""
        await self._answer("", scope, receive, send)

    def as_app(self) -> Litestar:
        """An app that has nothing else, so that every request is the service's."""

        @asgi("/", is_mount=True, copy_scope=False)
        async def minutebook(scope: Scope, receive: Receive, send: Send) -> None:
            await self.at_the_root(scope, receive, send)

        lifespan = [lambda _: self.running()]
        return Litestar([minutebook], lifespan=lifespan, openapi_config=None, logging_config=None)

    def on_app_init(self, app_config: AppConfig) -> AppConfig:
        paths = [self._path or "/", f"{self._path}/{{rest:path}}"]

        # No mount, since that matches by prefix, and would also take the host's `/activity-log/7`.
        @route(paths, http_method=list(HttpMethod), include_in_schema=False)
        async def minutebook(scope: Scope) -> ASGIApp:
            return partial(self._answer, scope["path_template"].removesuffix("{rest}").rstrip("/"))

        app_config.route_handlers.append(minutebook)
        app_config.lifespan.append(lambda _: self.running())
        return app_config

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Service]:
        """The app's lifespan: open the store, and run the background jobs."""
        async with open_store(self._settings.database, self._lock_timeout) as store:
            service = Service(self._settings, store, self._clock, syncs=self._syncs, demo=self._demo)
            async with background.running(service):
                self._edge = Edge(service)
                try:
                    yield service
                finally:
                    self._edge = None
                    service.end_waits()

    async def _answer(self, mounted: str, scope: Any, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            raise NotFoundException
        if self._edge is None:
            raise ServiceUnavailableException("Minutebook isn't running. It needs the app's lifespan.")
        prefix, rest = _divide(mounted, scope)
        if not rest:
            # The dashboard's addresses are relative to its folder.
            query = scope["query_string"].decode("latin-1")
            await ASGIRedirectResponse(f"{prefix}/?{query}".removesuffix("?"))(scope, receive, send)
            return
        own: Any = {name: scope[name] for name in _FROM_THE_SERVER if name in scope}
        own |= {"client": scope.get("client"), "server": scope.get("server")}
        own |= {"path": rest, "raw_path": rest.encode("latin-1"), "state": {"prefix": prefix}}
        await self._edge(own, receive, send)


def _divide(mounted: str, scope: Any) -> tuple[str, str]:
    """The path at which the service is, and the rest of a request's path, which is still percent-encoded."""
    root = scope.get("root_path", "").rstrip("/")
    raw = (scope.get("raw_path") or quote(scope["path"]).encode()).partition(b"?")[0].decode("latin-1")
    segments = raw.removeprefix(root).split("/")
    return root + mounted, "/".join(["", *segments[mounted.count("/") + 1 :]])
