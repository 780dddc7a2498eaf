"""Reports on a team's server."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import quantiles

from minutebook.common.clock import format_instant, system_clock
from scripts.bench.team_stores import SIZES, store_of
from scripts.bench.tools import (
    Connection,
    Folder,
    Request,
    in_turns,
    latency,
    seconds_until_idle,
    steadily,
    timed,
)
from scripts.harness import Server

_MONTHS = {
    "A person's month": "/reports/days?days=30&person=p0",
    "A project's month": "/reports/days?days=30&project=client-0/service-0",
}
_EVERYONE = "/reports/days?days=180"
_HEATMAP = "/reports/heatmap?days=180"


def of_each_size(folder: Folder) -> None:
    with folder.serving(store_of(folder.path, 1)) as alone:
        for people in SIZES[1:]:
            with folder.serving(store_of(folder.path, people)) as server:
                print(f"With {people} people:")
                _everyone(server)
                _months(server, alone)
                idle = seconds_until_idle(server, [Request(_EVERYONE)] * 10, 0.7)
                print(f"  Ten abandoned reports: the server is idle after {idle:.1f} s")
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
