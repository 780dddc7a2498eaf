import asyncio
import os
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

import httpx
import uvicorn
from msgspec.structs import replace

from minutebook.server import run
from minutebook.server.mounting import LOCK_TIMEOUT, Mount

COMMAND = [sys.executable, "-m", "minutebook"]


def eventually(check, seconds=20):
    """Wait for something that happens in the background. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def _bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def connect(url, token=None):
    return httpx.Client(base_url=url, headers=_bearer(token), timeout=30, verify=False)


class _OnLoop(httpx.BaseTransport):
    """Hands each request to the app on the service's own event loop."""

    def __init__(self, app, loop):
        self._app = httpx.ASGITransport(app)
        self._loop = loop

    def handle_request(self, request):
        request.read()
        return asyncio.run_coroutine_threadsafe(self._answer(request), self._loop).result()

    async def _answer(self, request):
        answer = await self._app.handle_async_request(request)
        return httpx.Response(answer.status_code, headers=answer.headers, content=await answer.aread())


class _Caller(httpx.Client):
    """An HTTP client that needs no socket, except for an answer that never ends."""

    def __init__(self, api, token):
        super().__init__(
            base_url="http://127.0.0.1", headers=_bearer(token), transport=_OnLoop(api.app, api.loop)
        )
        self._api = api

    @contextmanager
    def stream(self, method, path, **options):
        with connect(self._api.url) as client:
            client.headers = self.headers
            with client.stream(method, path, **options) as answer:
                yield answer


class Api(_Caller):
    """An admin's client for a `service` on `loop`. Asking for `url` or `server` starts a real server."""

    def __init__(self, app, service, loop, port=0):
        self.app, self.service, self.loop, self._port = app, service, loop, port
        self._stack = ExitStack()
        super().__init__(self, service.settings.token)

    def as_holder_of(self, token):
        return _Caller(self, token)

    @cached_property
    def server(self):
        listener = self._stack.enter_context(
            closing(run.listen(self.service.settings, "127.0.0.1", self._port))
        )
        server = run.new_server(self.app)
        server.address = run.address(listener)
        serving = asyncio.run_coroutine_threadsafe(
            run.run_until_stopped(server, self.service, listener), self.loop
        )
        self._stack.callback(serving.result)
        self._stack.callback(setattr, server, "should_exit", True)
        return server

    @property
    def url(self):
        return self.server.address

    @property
    def port(self):
        return httpx.URL(self.url).port

    def stop(self):
        self._stack.close()


@contextmanager
def running_server(settings, clock, syncs=False, demo=False, port=0, timeout=LOCK_TIMEOUT, **changes):
    """A service with its background jobs, in a thread. Yields an `Api` for it."""
    settings, started, stopped = replace(settings, **changes), Future(), Future()

    async def main():
        try:
            mount = Mount("/", settings, clock, syncs=syncs, demo=demo, lock_timeout=timeout)
            async with mount.running() as service:
                started.set_result(Api(mount.at_the_root, service, asyncio.get_running_loop(), port))
                await asyncio.wrap_future(stopped)
        except Exception as error:
            started.set_exception(error)

    thread = threading.Thread(target=asyncio.run, args=(main(),))
    thread.start()
    api = started.result()
    try:
        if port:
            assert api.url
        yield api
    finally:
        api.stop()
        stopped.set_result(None)
        thread.join()


@contextmanager
def server_process(*arguments, port=0, command=COMMAND, **environment):
    """`minutebook serve` as a process. The client that it yields has the `process`."""
    port_flag = [] if port is None else ["--port", str(port)]
    words = [*command, "serve", *port_flag, *map(str, arguments)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            first = process.stderr.readline()
            address = re.search(r"http://[\d.:]+", first)
            assert address, first + process.stderr.read()
            with connect(address[0]) as client:
                client.url, client.process = address[0], process
                yield client
        finally:
            process.kill()


def unused_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return run.address(listener)


@contextmanager
def uvicorn_process(*arguments):
    """Plain uvicorn as a process, on a free port. Yields its address."""
    words = [sys.executable, "-m", "uvicorn", *arguments, "--port", "0", "--no-access-log"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.:]+", line)))
        finally:
            process.kill()


@contextmanager
def under_uvicorn(app, **options):
    """Plain uvicorn in a thread, with the app's own lifespan. Yields its address."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, loop="asyncio", port=0, **options))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        eventually(lambda: server.started or not thread.is_alive())
        yield None if "uds" in options else run.address(server.servers[0].sockets[0])
    finally:
        server.should_exit = True
        thread.join()
