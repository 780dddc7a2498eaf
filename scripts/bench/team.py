"""Reports on a team's server. Run as a module under `scripts/with-postgresql`, it measures PostgreSQL."""

import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import quantiles
from urllib.parse import urlsplit

import psutil

from minutebook.common.clock import format_instant, system_clock
from scripts.bench.team_stores import SIZES, copy_rows, store_of
from scripts.bench.tools import Connection, Folder, in_turns, latency, steadily, timed
from scripts.harness import MINUTEBOOK, Sandbox, Server

_FIRST_RELEASE = "cf9e7a7"
_FLAGS = ("--no-sync", "--retention-days", "0")
_MONTHS = {
    "A person's month": "/reports/days?days=30&person=p0",
    "A project's month": "/reports/days?days=30&project=client-0/service-0",
}
_EVERYONE = "/reports/days?days=180"
_HEATMAP = "/reports/heatmap?days=180"

Serving = Callable[[Path], AbstractContextManager[Server]]


def on_sqlite(folder: Folder) -> None:
    _measure(folder, _serve_sqlite)
    with _serve_first_release(store_of(folder.path, 50)) as server:
        print("The first release, with 50 people:")
        for name, path in {**_MONTHS, "Everyone's 180 days": _EVERYONE}.items():
            print(f"  {name}: {timed(Connection(server.url).send, path) * 1000:,.0f} ms")
        print(f"  at most {_peak_megabytes(server):.0f} MB")


def _measure(folder: Folder, serving: Serving) -> None:
    with serving(store_of(folder.path, 1)) as alone:
        for people in SIZES[1:]:
            with serving(store_of(folder.path, people)) as server:
                print(f"With {people} people:")
                _everyone(server)
                _months(server, alone)
                _cancelled(server)
                _calendars(server, people)


def _everyone(server: Server) -> None:
    days, heatmap = in_turns(3, *(partial(latency, server.url, path, 1) for path in (_EVERYONE, _HEATMAP)))
    print(f"  Everyone's 180 days: {days * 1000:,.0f} ms, and at most {_peak_megabytes(server):.0f} MB")
    print(f"  The heatmap: {heatmap * 1000:,.0f} ms")


def _months(server: Server, alone: Server) -> None:
    for name, path in _MONTHS.items():
        assert Connection(server.url).json(path) == Connection(alone.url).json(path)
        shared, own = in_turns(7, *(partial(latency, each.url, path, 5) for each in (server, alone)))
        print(f"  {name}: {shared * 1000:.1f} ms, {shared / own:.2f} times as long as alone")


def _cancelled(server: Server) -> None:
    address = urlsplit(server.url)
    tabs = [socket.create_connection((address.hostname, address.port)) for _ in range(10)]
    for tab in tabs:
        tab.sendall(f"GET {_EVERYONE} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    time.sleep(0.7)
    for tab in tabs:
        tab.close()
    closed_at = busy_at = time.perf_counter()
    process = psutil.Process(server.process.pid)
    while time.perf_counter() < busy_at + 1:
        if process.cpu_percent(0.1) > 30:
            busy_at = time.perf_counter()
    print(f"  Ten abandoned reports: the server is idle after {busy_at - closed_at:.1f} s")


def _calendars(server: Server, people: int) -> None:
    """Any refusal raises."""
    lister, poster, done = Connection(server.url), Connection(server.url), threading.Event()
    poster.send("/sessions", {"id": "posted", "cwd": "/work"})

    def fetch(number: int) -> None:
        Connection(server.url).send(f"/calendar.ics?person=p{number % 12 % people}")

    def post(_: int) -> None:
        poster.send("/sessions/posted/activity", {"events": [{"ts": format_instant(system_clock())}]})

    def twelve_at_once() -> None:
        list(pool.map(fetch, range(12)))

    with ThreadPoolExecutor(14) as pool:
        listings = pool.submit(steadily, 20, lambda _: lister.send("/workspaces/-/sessions"), done)
        posts = pool.submit(steadily, 2, post, done)
        try:
            slowest = max(timed(twelve_at_once) for _ in range(5))
        finally:
            done.set()
    p99 = quantiles(listings.result(), n=100, method="inclusive")[98]
    print(
        f"  Twelve calendars at once: all within {slowest:.1f} s, with listings' p99 at {p99 * 1000:.0f} ms"
    )
    print(f"    {len(listings.result())} listings and {len(posts.result())} posts, and none failed")


def _peak_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def _serve_sqlite(store: Path) -> Iterator[Server]:
    with Sandbox() as box:
        copy = shutil.copy(store, box.home)
        with box.serve(*_FLAGS, "--database", str(copy)) as server:
            yield server


@contextmanager
def _serve_postgresql(store: Path) -> Iterator[Server]:
    from tests.support.postgresql import execute, scratch_database

    with Sandbox() as box, scratch_database() as url:
        # No report reads the single minutes, and copying them is slow. Only the first person keeps theirs.
        copy = shutil.copy(store, box.home)
        with closing(sqlite3.connect(copy)) as connection, connection:
            connection.execute("DELETE FROM session_activity WHERE session_id > 720")
        box.run(MINUTEBOOK, "copy-to", url, "--database", copy)
        execute(url, "VACUUM ANALYZE")  # as autovacuum would have, within a minute
        with box.serve(*_FLAGS, "--database", url) as server:
            yield server


@contextmanager
def _serve_first_release(store: Path) -> Iterator[Server]:
    with Sandbox() as box:
        code = subprocess.check_output(
            ["git", "archive", _FIRST_RELEASE, "app"], cwd=Path(__file__).parents[2]
        )
        box.run("tar", "x", stdin=code)
        box.environment["PYTHONPATH"] = str(box.home / "app")
        command = (sys.executable, "-m", "minutebook")
        box.run(*command, "sync")
        copy_rows(store, box.database)
        with box.listening(*command, "serve", "--port", "{port}", *_FLAGS) as server:
            yield server


if __name__ == "__main__":
    _measure(Folder(Path(sys.argv[1])), _serve_postgresql)
