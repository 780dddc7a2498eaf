"""Live-state and posts while the server is busy with something large."""

import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import quantiles

from minutebook.common.clock import DAY, MINUTE, format_instant, format_minute, system_clock
from scripts.bench import years
from scripts.bench.tools import (
    LIVE_STATE,
    Connection,
    Folder,
    Request,
    derive_hours,
    start_live_sessions,
    steadily,
    timed,
)
from scripts.bench.years_stores import store_of
from scripts.harness import MINUTEBOOK, Sandbox

_EXPIRED = """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2499)
    INSERT INTO session_activity
    SELECT key, :first + key * 100 + n, 1 FROM (SELECT key FROM sessions LIMIT 2000) CROSS JOIN numbers
"""


def all_kinds(folder: Folder) -> None:
    for kinds in (["sync"], ["report"], ["sweep"], ["sync", "report", "sweep"]):
        home, _ = folder.corpus(2000, days=180)
        with Sandbox(CLAUDE_CONFIG_DIR=str(home / ".claude")) as box:
            if kinds != ["sync"]:
                box.run(MINUTEBOOK, "sync", "--machine", "another")
            if "sweep" in kinds:
                with closing(sqlite3.connect(box.database)) as connection, connection:
                    added = connection.execute(_EXPIRED, {"first": (system_clock() - 400 * DAY) // MINUTE})
                    assert added.connection.total_changes == 5_000_000
                    derive_hours(connection)
            del box.environment["CLAUDE_CONFIG_DIR"]
            with box.serve() as server:
                loads = {
                    "sync": partial(_sync, server.url, box.home / ".claude", home, threading.Event()),
                    "report": partial(_report, server.url),
                    "sweep": partial(_sweep, server.url),
                }
                measure(server.url, {kind: loads[kind] for kind in kinds})


def in_three_years(folder: Folder) -> None:
    """Each of the `years` requests, again and again for as long as a cold sync of 2 GB lasts."""
    home, _ = folder.corpus(2000)
    for name, request in years.requests(10).items():
        with Sandbox() as box:
            transcripts = box.home / ".claude"
            with folder.serving(store_of(folder.path, 10), CLAUDE_CONFIG_DIR=str(transcripts)) as server:
                is_synced = threading.Event()
                ask = partial(_ask_until, is_synced, server.url, request)
                measure(
                    server.url, {name: ask, "sync": partial(_sync, server.url, transcripts, home, is_synced)}
                )


def _ask_until(done: threading.Event, url: str, request: Request) -> None:
    while not done.is_set():
        Connection(url).send(*request)
        years.void_the_closing(Connection(url))


def _sync(url: str, link: Path, home: Path, done: threading.Event) -> None:
    """Give a server that has found no transcripts those of a home folder, and wait until it has read them."""
    while (before := Connection(url).json("/health"))["syncing"]:
        time.sleep(0.1)
    link.symlink_to(home / ".claude")
    while Connection(url).json("/health")["last_sync_at"] == before["last_sync_at"]:
        time.sleep(0.2)
    done.set()


def _report(url: str) -> None:
    for route in ("totals", "timesheet") * 5:
        Connection(url).send(f"/reports/{route}?days=180")


def _sweep(url: str) -> None:
    while not Connection(url).json("/health")["last_sweep_at"]:
        time.sleep(0.5)


def measure(url: str, loads: Mapping[str, Callable[[], None]]) -> None:
    poller, poster, done = Connection(url), Connection(url), threading.Event()
    start_live_sessions(poller)
    first = system_clock() - 30 * DAY
    poster.send("/sessions", {"id": "posted", "cwd": "/work", "created_at": format_instant(first - MINUTE)})

    def post(number: int) -> None:
        event = {"ts": format_minute(first // MINUTE + number)}
        assert poster.json("/sessions/posted/activity", {"events": [event]})["recorded"] == 1

    with ThreadPoolExecutor(5) as pool:
        polls = pool.submit(steadily, 100, lambda _: poller.send(LIVE_STATE), done)
        posts = pool.submit(steadily, 5, post, done)
        try:
            took = max(pool.map(timed, loads.values()))
        finally:
            done.set()
    waits, stored = polls.result(), posts.result()
    print(f"During {' + '.join(loads)}, {took:.1f} s:")
    print(f"  live-state p99 {quantiles(waits, n=100)[98] * 1000:.1f} ms, worst {max(waits) * 1000:.0f} ms")
    print(f"  all {len(stored)} posts stored, the slowest in {max(stored):.2f} s")
