"""Live-state and posts while the server is busy with something large."""

import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import quantiles

from minutebook.common.clock import DAY, MINUTE, format_instant, format_minute, system_clock
from scripts.bench.tools import (
    LIVE_STATE,
    Connection,
    Folder,
    derive_hours,
    start_live_sessions,
    steadily,
    timed,
)
from scripts.harness import MINUTEBOOK, Sandbox

_EXPIRED = """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2499)
    INSERT INTO session_activity
    SELECT key, :first + key * 100 + n, 1 FROM (SELECT key FROM sessions LIMIT 2000) CROSS JOIN numbers
"""


def all_kinds(folder: Folder) -> None:
    for kinds in (["sync"], ["report"], ["sweep"], ["sync", "report", "sweep"]):
        home, totals = folder.corpus(2000, days=180)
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
                _measure(
                    kinds, server.url, lambda home=home, totals=totals: _sync(box, home, totals["sessions"])
                )


def _sync(box: Sandbox, home: Path, files: int) -> None:
    (box.home / ".claude").symlink_to(home / ".claude")
    with closing(sqlite3.connect(box.database)) as connection:
        while (
            connection.execute("SELECT count(*) FROM checkpoints WHERE machine != 'another'").fetchone()[0]
            < files
        ):
            time.sleep(0.2)


def _measure(kinds: list[str], url: str, sync: Callable[[], None]) -> None:
    def report() -> None:
        for route in ("totals", "timesheet") * 5:
            Connection(url).send(f"/reports/{route}?days=180")

    def sweep() -> None:
        while not Connection(url).json("/health")["last_sweep_at"]:
            time.sleep(0.5)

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
            took = max(
                pool.map(timed, [{"sync": sync, "report": report, "sweep": sweep}[each] for each in kinds])
            )
        finally:
            done.set()
    waits, stored = polls.result(), posts.result()
    print(f"During {' + '.join(kinds)}, {took:.1f} s:")
    print(f"  live-state p99 {quantiles(waits, n=100)[98] * 1000:.1f} ms, worst {max(waits) * 1000:.0f} ms")
    print(f"  all {len(stored)} posts stored, the slowest in {max(stored):.2f} s")
