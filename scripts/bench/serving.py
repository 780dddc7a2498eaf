"""History, posts and live-state over HTTP."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from urllib.parse import quote

from scripts.bench import tools
from scripts.bench.tools import Connection, Folder, in_turns, latency, rate, show_rates, show_times
from scripts.harness import MINUTEBOOK, Sandbox

_POSTS = str(Path(__file__).with_name("posts.lua"))
_FIRST = datetime(2010, 1, 1, tzinfo=UTC)


def history(folder: Folder) -> None:
    last = datetime.now(UTC).date().replace(day=1) - timedelta(1)
    own = f"/sessions/history?from={last.replace(day=1)}&to={last}&size=500"
    their = f"/api/v1/activity/report?preset=month&date={last}&timezone=UTC"
    with Sandbox(folder.corpus(500)[0], **tools.AGENTSVIEW) as box:
        box.run(MINUTEBOOK, "sync")
        box.run(peer := folder.peer("agentsview"), "sync", "--full")
        flags = ("--port", "{port}", "--no-sync", "--no-browser", "--no-update-check")
        with box.serve("--no-sync") as ours, box.listening(peer, "serve", *flags) as theirs:
            page = Connection(ours.url).json(own)
            assert page["entries"]
            assert not page["next_cursor"]
            times = in_turns(5, partial(latency, ours.url, own, 9), partial(latency, theirs.url, their, 1))
    show_times("A month of history", times[0], "agentsview", times[1])


def posts(folder: Folder) -> None:
    def ours(size: int) -> float:
        with Sandbox() as box, box.serve("--no-sync", "--retention-days", "0") as server:
            connection = Connection(server.url)
            for number in range(16):
                connection.send(
                    "/sessions", {"id": f"s{number}", "cwd": "/w", "created_at": _FIRST.isoformat()}
                )
            result = rate(server.url, _POSTS, "minutebook", str(size), str(_FIRST.timestamp()))
            stored = sum(Connection(server.url).json(f"/sessions/s{n}")["active_minutes"] for n in range(16))
            assert stored >= 4.9 * result * size, "the posts weren't all new minutes"
            return result

    def theirs(size: int) -> float:
        command = (folder.peer("aw-server"), "--host", "127.0.0.1", "--port", "{port}")
        with Sandbox() as box, box.listening(*command) as server:
            for number in range(16):
                bucket = {"client": "bench", "type": "work", "hostname": "bench"}
                Connection(server.url).send(f"/api/0/buckets/s{number}", bucket)
            return rate(server.url, _POSTS, "aw-server", str(size), str(_FIRST.timestamp()))

    for size in (1, 100):
        own, their = in_turns(3, partial(ours, size), partial(theirs, size))
        show_rates(f"Posts of {size}", own, "aw-server", their)


def live_state(folder: Folder) -> None:
    with Sandbox() as box:
        (workspace := box.home / "work").mkdir()
        their = f"/workspaces/{quote(str(workspace), safe='')}/sessions/live-state"
        with box.serve("--no-sync") as ours, folder.qwen(box, workspace) as theirs:
            tools.start_live_sessions(Connection(ours.url))
            own = "/workspaces/%2Fwork/sessions/live-state"
            assert len(Connection(ours.url).json(own)["sessions"]) == 32
            Connection(theirs.url).send(their)
            rates = in_turns(5, partial(rate, ours.url + own), partial(rate, theirs.url + their))
    show_rates("Live-state", rates[0], "qwen serve", rates[1])
