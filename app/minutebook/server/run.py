"""Listen, serve, and stop cleanly."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import uvicorn
from litestar.types import ASGIApp

from minutebook.agents import AGENTS
from minutebook.common.network import is_loopback
from minutebook.config.announcement import Announcement, announced, signature
from minutebook.config.settings import Settings
from minutebook.errors import BadSetting, InvalidInput, MinutebookError
from minutebook.server import garbage
from minutebook.server.mounting import LOCK_TIMEOUT, Mount
from minutebook.server.service import Service

log = logging.getLogger(__name__)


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


def new_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        # `serve` enters it, so that a store that can't be opened gives one sentence and no traceback.
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        # Clients drop an idle connection after 5 s. If we did too, a request could cross our close.
        timeout_keep_alive=15,
        timeout_graceful_shutdown=LOCK_TIMEOUT + 3,
    )
    return uvicorn.Server(config)


async def run_until_stopped(server: uvicorn.Server, service: Service, listener: socket.socket) -> None:
    """Uvicorn waits for the requests that are under way, so this ends the streams and the long polls."""
    serving = asyncio.create_task(server.serve([listener]))
    while not (server.should_exit or serving.done()):
        await asyncio.wait([serving], timeout=0.25)
    service.end_waits()
    await serving


async def serve(mount: Mount, listener: socket.socket) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests that are under way."""
    server = new_server(mount.at_the_root)
    async with mount.running() as service:
        # Uvicorn raises the signal again once it has stopped. That must not kill us before the store closes.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        log.info("Minutebook is at %s, with its store in %s", address(listener), service.store.location)
        try:
            service.settings.zone()
        except InvalidInput as error:
            # Live state, posts and reports that name their `tz` work without it.
            log.warning("The dashboard can't open. %s", error)
        with _tuned_process(service), _announced(service, listener):
            await run_until_stopped(server, service, listener)


@contextmanager
def _tuned_process(service: Service) -> Iterator[None]:
    """Keep the routes quick while reports run. This changes the whole process, so no host gets it."""
    # While a report is worked out in a thread, the loop waits this long for the GIL after each system call.
    sys.setswitchinterval(0.0002)
    # A collection stops every thread. So keep the young ones short, and away from what start-up made.
    gc.freeze()
    gc.set_threshold(20_000)
    putting_off = asyncio.create_task(garbage.put_off_during_reports(service.backend.limiter))
    try:
        yield
    finally:
        putting_off.cancel()


def _announced(service: Service, listener: socket.socket) -> AbstractContextManager[None]:
    """Let this user's commands find the server, if they can reach it on loopback."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    if service.demo or not is_loopback(host):
        return nullcontext()
    variables = [name for agent in AGENTS.values() for name in agent.folder_variables]
    key, same = service.callers.key_for_commands, signature(service.settings, variables)
    return announced(service.settings, Announcement(host, port, key, service.proof, variables, same))


def loop_factory() -> Callable[[], asyncio.AbstractEventLoop] | None:
    """uvloop, on the platforms that have it."""
    return uvicorn.Config("", log_config=None).get_loop_factory()
