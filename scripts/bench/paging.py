"""Pages of the catalog."""

import json
import re
import sqlite3
import time
import uuid
from contextlib import ExitStack, closing
from functools import partial
from urllib.parse import quote

from minutebook.common import cursors
from minutebook.common.clock import format_instant, system_clock
from minutebook.common.folders import workspace_id
from scripts.bench.tools import Connection, Folder, derive_hours, in_turns, latency, show_times, timed
from scripts.harness import MINUTEBOOK, Sandbox

_GROUP = str(uuid.UUID(int=1))
_ALL, _ONE = "/workspaces/-/sessions?size=20", "/workspaces/%2Fw0/sessions?size=20"
_PAGES = [_ALL, _ONE, f"{_ONE}&view=organized&group={_GROUP}", f"{_ONE}&order=created"]
_PAGES += [
    f"{_ALL}&{query}"
    for query in (
        *("view=organized", "view=organized&group=pinned", "view=organized&group=ungrouped"),
        *("archiveState=archived", "order=created", "sourceType=app", "sourceType=default"),
        *("sourceType=app&sourceId=1", "parentSessionId=parent", "agent=codex"),
        *("parentSessionId=parent&order=created", "agent=codex&order=created"),
    )
]
# Of any number of rows, about 100 have each rare property, evenly spread.
_FILL = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :rows),
         kinds AS (SELECT n, n % (:rows / 100) AS kind FROM numbers)
    INSERT INTO sessions (
        id, workspace_id, cwd, agent, machine, person, project, title_rank, created_at, last_heartbeat_at,
        updated_at, had_activity, shelf, pinned_at, group_id, parent_session_id, source_type, source_id)
    SELECT lower(hex(randomblob(16))), iif(n % 2, :w1, :w0), '/w' || (n % 2),
           iif(kind = 1, 'codex', 'claude'), 'laptop', 'me', 'project', 0, n, n, n,
           1, kind = 2, iif(kind = 3, 1, NULL), iif(kind = 4, :group, NULL),
           iif(kind = 5, 'parent', NULL), iif(kind = 6, 'app', NULL), iif(kind = 6, '1', NULL)
    FROM kinds
"""


def write_qwen_sessions(box: Sandbox, cwd: str, count: int) -> None:
    chats = box.home / ".qwen/projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd) / "chats"
    chats.mkdir(parents=True)
    for number in range(count):
        name, at = str(uuid.uuid4()), format_instant(system_clock() - (number + 20) * 60_000)
        record = {"uuid": name, "parentUuid": None, "sessionId": name, "timestamp": at, "type": "user"}
        record |= {"cwd": cwd, "version": "0.24.4", "message": {"role": "user", "parts": [{"text": "Hello"}]}}
        (chats / f"{name}.jsonl").write_text(json.dumps(record) + "\n")


def beside_qwen(folder: Folder) -> None:
    def after_a_pause(url: str, path: str) -> float:
        time.sleep(3)  # qwen serve keeps a listing for two seconds
        return timed(Connection(url).send, path)

    with Sandbox() as box:
        (workspace := box.home / "work").mkdir()
        write_qwen_sessions(box, str(workspace), 10_000)
        box.run(MINUTEBOOK, "sync")
        with box.serve("--no-sync") as ours, folder.qwen(box, workspace) as theirs:
            for view in ("", "&view=organized"):
                path = f"/workspaces/{quote(str(workspace), safe='')}/sessions?size=20{view}"
                assert all(len(Connection(each.url).json(path)["sessions"]) == 20 for each in (ours, theirs))
                own, their = in_turns(7, *(partial(after_a_pause, each.url, path) for each in (ours, theirs)))
                show_times(f"A page among 10,000{view}", own, "qwen serve", their)
                own, their = (latency(each.url, path, 9) for each in (ours, theirs))
                show_times("  back to back", own, "qwen serve", their)


def million(_: Folder) -> None:
    with ExitStack() as stack:
        urls = {}
        for rows in (1000, 1_000_000):
            box = stack.enter_context(Sandbox())
            _fill(box, rows)
            urls[rows] = stack.enter_context(box.serve("--no-sync")).url
        ratios = []
        for page in _PAGES:
            for depth in (0, 0.5):
                small, large = in_turns(
                    9,
                    *(partial(latency, url, _deep(url, page, rows, depth), 15) for rows, url in urls.items()),
                )
                ratios.append(large / small)
                print(f"  {page} at {depth:.0%}: {small * 1000:.2f} ms, and {large * 1000:.2f} ms")
        print(f"A page among 1,000,000: at most {max(ratios):.2f} times as long as among 1,000")
        worst = latency(urls[1_000_000], f"{_ONE}&agent=nobody", 3)
        print(f"  two filters, of which the second matches nothing: {worst * 1000:.0f} ms")


def _fill(box: Sandbox, rows: int) -> None:
    box.run(MINUTEBOOK, "sync")
    names = {f"w{each}": workspace_id(f"/w{each}") for each in (0, 1)}
    with closing(sqlite3.connect(box.database)) as connection, connection:
        connection.execute("PRAGMA cache_size = -1000000")
        connection.executemany(
            "INSERT INTO workspaces VALUES (?, '/' || ?, 1)", [*zip(names.values(), names, strict=True)]
        )
        connection.execute(
            "INSERT INTO session_groups VALUES (?, ?, 'g', 'g', 'red', 0, 0, 0, '')", (_GROUP, names["w0"])
        )
        connection.execute(_FILL, {"rows": rows, "group": _GROUP, **names})
        connection.execute("INSERT INTO contexts VALUES (1, '', 'project', '/w0', '', 'post', 0, 0)")
        connection.execute(
            "INSERT INTO session_activity SELECT key, ?, 1 FROM sessions", (system_clock() // 60_000,)
        )
        derive_hours(connection)


def _deep(url: str, page: str, rows: int, depth: float) -> str:
    """The page that a walk comes to this far into the store. A row's time is its key."""
    if depth:
        cursor = cursors.decode(Connection(url).json(page)["nextCursor"], dict)
        page += "&cursor=" + cursors.encode(
            cursor | {"at": int(rows * (1 - depth)), "pinned": "pinned" in page}
        )
    assert len(Connection(url).json(page)["sessions"]) == 20, page
    return page
