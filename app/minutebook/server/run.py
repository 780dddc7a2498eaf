"""Listen, serve, and stop cleanly."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn
from uvicorn.loops.auto import auto_loop_factory
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from minutebook.common.network import is_loopback
from minutebook.config.settings import Settings
from minutebook.errors import BadSetting, InvalidInput, MinutebookError
from minutebook.server import background
from minutebook.server.access.peers import Peer
from minutebook.server.edge import Edge
from minutebook.server.service import Service

log = logging.getLogger(__name__)

# Seconds that a write waits for another process's lock before it gets a 503.
LOCK_TIMEOUT = 5


def listen(settings: Settings, host: str, port: int) -> socket.socket:
    if not (settings.needs_token or is_loopback(host)):
        raise BadSetting(
            f"Set `token` before serving on {host!r}: without one, Minutebook is for loopback only."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        # `os.strerror` doesn't know the numbers of Windows' sockets.
        cause = getattr(error, "strerror", "").partition(" (while")[0] if number > 0 else "no such address"
        raise MinutebookError(f"Can't listen on {host}:{port}: {cause}.", "cannot_listen") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Connection(HttpToolsProtocol):
    """A connection whose requests all find the same `peer` in their state."""

    def __init__(self, **given: Any) -> None:
        given["app_state"] = {"peer": Peer()}
        super().__init__(**given)


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            Edge(service),
            http=_Connection,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            # Clients drop an idle connection after 5 s. If we did too, a request could cross our close.
            timeout_keep_alive=15,
            timeout_graceful_shutdown=LOCK_TIMEOUT + 3,
        )
        self._stopping = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        super().__init__(config)
        self.service = service
        service.connection_limit.connections = self.server_state.connections

    @property
    def should_exit(self) -> bool:
        return self._should_exit

    @should_exit.setter
    def should_exit(self, value: bool) -> None:
        self._should_exit = value
        if value and self._loop:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._stopping.set)

    async def main_loop(self) -> None:
        """Wait to be stopped. Uvicorn's own loop looks ten times a second, which an idle server feels."""
        self._loop = asyncio.get_running_loop()
        while not await self.on_tick(0):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), 1)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Event streams and long polls would hold the stop up, as would a client that has stopped reading.
        self.service.bridge.shut_down()
        self.service.waits.release_all()
        for connection in self.server_state.connections:
            if connection.transport.get_write_buffer_size():
                asyncio.get_running_loop().call_later(1, connection.transport.abort)
        await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        # uvicorn raises the signal again once it has stopped, which would kill us before the store closes.
        yield


async def serve(service: Service, listener: socket.socket) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests that are under way."""
    server = Server(service)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    # While a report is worked out in a thread, the loop waits this long for the GIL after each system call.
    sys.setswitchinterval(0.0002)
    # Collections stop every thread, so keep them short, and away from what start-up made.
    gc.freeze()
    gc.set_threshold(20_000)
    log.info("Minutebook is at %s, with its store in %s", address(listener), service.store.location)
    try:
        service.settings.zone()
    except InvalidInput as error:
        # Live state, posts and reports that name their `tz` work without it.
        log.warning("The dashboard can't open. %s", error)
    async with background.running(service):
        await server.serve([listener])


def loop_factory() -> Callable[[], asyncio.AbstractEventLoop]:
    """uvloop, on the platforms that have it."""
    return auto_loop_factory()
