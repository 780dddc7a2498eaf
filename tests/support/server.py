import asyncio
import os
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import closing, contextmanager

import httpx
from msgspec.structs import replace

from minutebook.server import run
from minutebook.server.service import Service
from minutebook.store.db.database import open_store

COMMAND = [sys.executable, "-m", "minutebook"]


def eventually(check, seconds=20):
    """Wait for something that happens in the background. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def connect(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, timeout=30, verify=False)


@contextmanager
def running_server(settings, clock, syncs=False, demo=False, port=0, patience=run.PATIENCE, **changes):
    """A real server in a thread. The client that it yields has the server's `service`."""
    settings, started = replace(settings, **changes), Future()

    async def main():
        try:
            async with open_store(settings.database, patience) as store:
                server = run.Server(Service(settings, store, clock, syncs=syncs, demo=demo))
                started.set_result((server, asyncio.get_running_loop()))
                await server.serve([listener])
        except Exception as error:
            started.set_exception(error)

    with closing(run.listen(settings, "127.0.0.1", port)) as listener:
        url = run.address(listener)
        thread = threading.Thread(target=asyncio.run, args=(main(),))
        thread.start()
        server, loop = started.result()
        try:
            with connect(url, settings.token) as client:
                client.url, client.server, client.service, client.loop = url, server, server.service, loop
                yield client
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def server_process(*arguments, port=0, command=COMMAND, **environment):
    """`minutebook serve` as a process. The client that it yields has the `process`."""
    words = [*command, "serve", "--port", str(port), *map(str, arguments)]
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
