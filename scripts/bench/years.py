"""Billing in a store of three years, beside one of a tenth of that."""

from functools import partial

import psutil

from scripts.bench.tools import Connection, Folder, Request, in_turns, seconds_until_idle
from scripts.bench.years_stores import OWN_PROJECT, TERM_DAYS, client_name, days_ago, store_of
from scripts.harness import Server


def requests(terms: int) -> dict[str, Request]:
    month = {"from": str(days_ago(30)), "to": str(days_ago(1))}
    return {
        "One month's timesheet": Request(f"/reports/timesheet?from={month['from']}&to={month['to']}"),
        "The whole timesheet": Request(f"/reports/timesheet?days={terms * TERM_DAYS + 1}"),
        "A preview of ignoring one project": Request(
            "/corrections/preview", {"kind": "ignore", "project": OWN_PROJECT}
        ),
        "/projects": Request("/projects"),
        "One closing": Request("/statements", {"client": client_name(0, 0), "strict": False, **month}),
    }


def ten_times(folder: Folder) -> None:
    with (
        folder.serving(store_of(folder.path, 1)) as small,
        folder.serving(store_of(folder.path, 10)) as large,
    ):
        for server in (small, large):
            _cpu_seconds(server, requests(1)["One closing"])  # for the imports
            _cpu_seconds(server, requests(1)["One month's timesheet"])
        for (name, in_small), in_large in zip(requests(1).items(), requests(10).values(), strict=True):
            measures = partial(_cpu_seconds, small, in_small), partial(_cpu_seconds, large, in_large)
            once, tenfold = in_turns(3 if _is_long(name) else 9, *measures)
            print(f"{name}: {once:.2f} and {tenfold:.2f} CPU seconds, {tenfold / once:.2f} times")
            print(f"  stops {_seconds_to_stop(large, in_large, tenfold):.1f} s after its caller")


def _is_long(name: str) -> bool:
    return not name.startswith("One")


def _cpu_seconds(server: Server, request: Request) -> float:
    """The server's own. A PostgreSQL server's are not in it."""
    process, connection = psutil.Process(server.process.pid), Connection(server.url)
    before = sum(process.cpu_times()[:2])
    connection.send(*request)
    used = sum(process.cpu_times()[:2]) - before
    void_the_closing(connection)
    return used


def void_the_closing(connection: Connection) -> None:
    latest = connection.json("/statements")["statements"][0]
    if latest["to"] == str(days_ago(1)) and latest["status"] != "void":
        connection.send(f"/statements/{latest['id']}/void", method="POST")


def _seconds_to_stop(server: Server, request: Request, took: float) -> float:
    """The longest for callers who hang up after a tenth, four tenths and eight tenths of its time."""
    waits = []
    for tenths in (1, 4, 8):
        waits.append(seconds_until_idle(server, [request], took * tenths / 10))
        void_the_closing(Connection(server.url))
    return max(waits)
