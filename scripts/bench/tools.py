"""What the benchmarks share: the peers, the corpora, and ways to measure."""

import http.client
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import psutil
from sqlalchemy.dialects import sqlite

from minutebook.store.ledger.hours import FROM_MINUTES
from scripts.harness import MINUTEBOOK, Sandbox, Server
from tests.support import postgresql

AGENTSVIEW = {
    "AGENTSVIEW_ARCHIVE_CONTENT": "usage",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
}
LIVE_STATE = "/workspaces/-/sessions/live-state"


@dataclass
class Folder:
    path: Path

    def peer(self, name: str) -> Path:
        place = {"agentsview": "av/bin", "aw-server": "aw/bin"}.get(name, "node_modules/.bin")
        return self.path / place / name

    def corpus(self, megabytes: int, days: int = 90) -> tuple[Path, dict[str, int]]:
        """A home folder, and its right totals. Its dates follow today's, so it lasts a day."""
        home = self.path / f"corpus-{megabytes}-{days}-{time.strftime('%F', time.gmtime())}"
        if not (totals := home / "totals.json").exists():
            script = Path(__file__).parents[1] / "make_corpus.py"
            command = [sys.executable, script, home, f"--megabytes={megabytes}", f"--days={days}"]
            totals.write_bytes(subprocess.check_output(command))
        return home, json.loads(totals.read_text())

    def empty_database(self, box: Sandbox) -> AbstractContextManager[str]:
        return postgresql.scratch_database() if postgresql.SERVER else nullcontext(str(box.home / "store.db"))

    @contextmanager
    def serving(self, store: Path, **environment: str) -> Iterator[Server]:
        """Serve a copy of a store, whatever its age."""
        with (
            Sandbox(MINUTEBOOK_RETENTION_DAYS="0", **environment) as box,
            self.empty_database(box) as database,
        ):
            if postgresql.SERVER:
                _copy_to_postgresql(box, store, database)
            else:
                shutil.copy(store, database)
            os.sync()  # or the server's first commits wait for the copy
            with box.serve("--database", database) as server:
                yield server

    def qwen(self, box: Sandbox, workspace: Path) -> Any:
        quiet = {"general": {"enableAutoUpdate": False}, "privacy": {"usageStatisticsEnabled": False}}
        (box.home / ".qwen").mkdir(exist_ok=True)
        (box.home / ".qwen/settings.json").write_text(json.dumps(quiet))
        flags = ["--no-telemetry", "--no-web", "--port", "{port}", "--workspace", workspace]
        return box.listening(self.peer("qwen"), "serve", *flags)


def _copy_to_postgresql(box: Sandbox, store: Path, url: str) -> None:
    # Reports read only the first of each session's single minutes, and copying them all is slow.
    copy = str(shutil.copy(store, box.home))
    with closing(sqlite3.connect(copy)) as connection, connection:
        connection.execute("""
            DELETE FROM session_activity AS each_one WHERE session_id > 720 AND minute_bucket >
                (SELECT min(minute_bucket) FROM session_activity WHERE session_id = each_one.session_id)
        """)
    box.run(MINUTEBOOK, "copy-to", url, "--database", copy)
    postgresql.execute(url, "VACUUM ANALYZE")  # as autovacuum would have, within a minute


class Request(NamedTuple):
    path: str
    body: object = None


class Connection:
    """Kept alive, and far lighter than httpx, which would take longer than the server."""

    def __init__(self, url: str, token: str = "") -> None:
        self._http = http.client.HTTPConnection(urlsplit(url).netloc, timeout=300)
        self._headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}

    def begin(self, path: str, body: object = None, method: str | None = None) -> None:
        content = None if body is None else json.dumps(body)
        self._http.request(method or ("POST" if content else "GET"), path, content, self._headers)

    def close(self) -> None:
        self._http.close()

    def send(self, path: str, body: object = None, method: str | None = None) -> bytes:
        self.begin(path, body, method)
        answer = self._http.getresponse()
        if answer.status >= 300:
            raise RuntimeError(f"{path}: {answer.status} {answer.read()[:300]!r}")
        return answer.read()

    def json(self, path: str, body: object = None, method: str | None = None) -> Any:
        return json.loads(self.send(path, body, method))


def timed(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def latency(url: str, path: str, requests: int) -> float:
    """The median, after one request that isn't counted."""
    connection = Connection(url)
    connection.send(path)
    return median(timed(connection.send, path) for _ in range(requests))


def in_turns(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """Each one's median. They take turns, since a shared machine's speed drifts."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [median(own) for own in zip(*results, strict=True)]


def rate(url: str, *script: str) -> float:
    """Answers a second, for 16 clients. `script` is a Lua file for wrk, and its arguments."""
    lua = ["-s", script[0], url, "--", *script[1:]] if script else [url]
    said = subprocess.check_output(["wrk", "-t1", "-c16", "-d5s", "--timeout=30s", *lua], text=True)
    failed = re.search(r"Non-2xx or 3xx responses: (\d+)", said)
    count, per_second = re.findall(r"(\d+) requests in.*Requests/sec:\s+([\d.]+)", said, re.DOTALL)[0]
    if failed:
        print(f"  {failed[1]} of {count} requests to {url} failed, and aren't counted")
    return float(per_second) * (1 - int(failed[1] if failed else 0) / int(count))


def start_live_sessions(connection: Connection, count: int = 32) -> None:
    """Each has finished one turn, and runs another."""
    for number in range(count):
        connection.send("/session", {"cwd": "/work", "sessionId": (name := f"{number:036}")})
        for prompt, state in (("a", "running"), ("a", "completed"), ("b", "running")):
            connection.send(f"/session/{name}/prompts/{prompt}", {"state": state}, "PUT")


def show_times(work: str, ours: float, peer: str, theirs: float) -> None:
    print(
        f"{work}: {ours * 1000:,.2f} ms; {peer} {theirs * 1000:,.2f} ms; {theirs / ours:,.2f} times as fast"
    )


def show_rates(work: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{work}: {ours:,.0f}/s; {peer} {theirs:,.0f}/s; {ours / theirs:,.1f} times as many")


def steadily(per_second: int, send: Callable[[int], object], done: threading.Event) -> list[float]:
    """Each wait counts from when its request was due, so a stall counts for every request that it delays."""
    started, waits = time.perf_counter(), list[float]()
    while not done.wait((due := started + len(waits) / per_second) - time.perf_counter()):
        send(len(waits))
        waits.append(time.perf_counter() - due)
    return waits


def seconds_until_idle(server: Server, requests: Iterable[Request], timeout: float) -> float:
    """Send these, hang up after `timeout` seconds, and see how long the server stays busy."""
    tabs = []
    for request in requests:
        tabs.append(Connection(server.url))
        tabs[-1].begin(*request)
    time.sleep(timeout)
    for tab in tabs:
        tab.close()
    closed_at = busy_at = time.perf_counter()
    process = psutil.Process(server.process.pid)
    while time.perf_counter() < busy_at + 1:
        if process.cpu_percent(0.1) > 30:
            busy_at = time.perf_counter()
    return busy_at - closed_at


def derive_hours(connection: sqlite3.Connection) -> None:
    """For a store whose minutes were put in by SQL."""
    connection.execute("DELETE FROM activity_hours")
    connection.execute(f"INSERT INTO activity_hours {FROM_MINUTES.compile(dialect=sqlite.dialect())}")
