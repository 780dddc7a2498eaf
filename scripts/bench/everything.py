"""Every command, every route that reads, each MCP tool and each view, in a store and in ten times that."""

import asyncio
import json
import re
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters, stdio_client

from minutebook.cli.main import COMMANDS
from scripts.bench.tools import Connection, Folder, timed
from scripts.bench.years_stores import OWN_PROJECT, client_name, days_ago, store_of
from scripts.harness import MINUTEBOOK, Sandbox
from tests.support.browser import chromium, wait_until_loaded

_MONTH = "--from", str(days_ago(30)), "--to", str(days_ago(1))
# The arguments of each command that has any. SESSION stands for a session's id, and FILE for a new file.
_ARGUMENTS = {
    "status": [["--line"]],
    "session": [["SESSION"]],
    "sessions": [[], ["--search", "task 7"]],
    "usage": [["--days", "30"]],
    "client": [["list"], ["set", "New", "--rate", "50"]],
    "timesheet": [[*_MONTH]],
    "correct": [["list"], ["ignore", "--project", OWN_PROJECT, "--dry-run"]],
    "statement": [["list"], ["show", "1"], ["close", "--client", client_name(0, 0), *_MONTH, "--dry-run"]],
    "hooks": [["uninstall"]],
    "hook": [["claude"]],
    "token": [["list"]],
    "person": [["list"]],
    "backup": [["FILE"]],
    "copy-to": [["FILE"]],
    "sweep": [["--dry-run"]],
    "purge": [["--project", "none", "--yes"]],
}
# These run until they are stopped, or need the system's services or a stopped server.
_UNTIMED = {"serve", "mcp", "setup", "service", "restore"}
_VIEWS = "now timeline sessions timesheet usage clients corrections statements people"
_QUERIES = {"/statements/preview": f"?client={client_name(0, 0)}&from={days_ago(30)}&to={days_ago(1)}"}

Times = Iterator[tuple[str, float]]


def in_two_stores(folder: Folder) -> None:
    # A new seed each day, so that nothing is tuned to it.
    seed = int(time.strftime("%j"))
    small, large = (dict(_in_store(store_of(folder.path, terms, seed))) for terms in (1, 10))
    print(f"{'Small':>9} {'Large':>9} {'Ratio':>6}")
    for name in sorted(large, key=large.__getitem__, reverse=True):
        once, tenfold = small[name] * 1000, large[name] * 1000
        print(f"{once:6,.0f} ms {tenfold:6,.0f} ms {tenfold / once:6.1f}  {name}")


def _in_store(store: Path) -> Times:
    with Sandbox(MINUTEBOOK_RETENTION_DAYS="0") as box:
        box.database.parent.mkdir(parents=True)
        shutil.copy(store, box.database)
        with box.serve() as server:
            box.environment["MINUTEBOOK_URL"] = server.url
            connection = Connection(server.url)
            session = connection.json("/workspaces/-/sessions")["sessions"][0]["sessionId"]
            yield from _routes(connection, session)
            yield from _views(box, server.url)
            yield from asyncio.run(_tools(box))
            yield from _commands(box, session)


def _typical(work: partial[object]) -> float:
    """The median of three runs, or one run of what takes over two seconds."""
    first = timed(work)
    return first if first > 2 else median([first, timed(work), timed(work)])


def _routes(connection: Connection, session: str) -> Times:
    start_live = {"cwd": "/work", "sessionId": "live"}
    connection.send("/session", start_live)
    for route, operations in connection.json("/schema/openapi.json")["paths"].items():
        if "get" in operations and not re.search("events|wait|supplement|checkpoints", route):
            live = "live" if route.endswith("status") else session
            path = route.format(session_id=live, workspace="-", statement_id=1) + _QUERIES.get(route, "")
            yield f"GET {route}", _typical(partial(connection.send, path.replace(" ", "%20")))


def _views(box: Sandbox, url: str) -> Times:
    def load(view: str) -> None:
        page.goto(f"{url}/?view={view}")
        wait_until_loaded(page)

    with chromium(box.home) as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        for view in _VIEWS.split():
            yield f"The view {view}", _typical(partial(load, view))


async def _tools(box: Sandbox) -> list[tuple[str, float]]:
    arguments = {"note": {"client": client_name(0, 0), "date": str(days_ago(1)), "note": "Review"}}
    server = StdioServerParameters(command=str(MINUTEBOOK), args=["mcp"], env=box.environment)
    found = []
    async with Client(stdio_client(server)) as client:
        for tool in (await client.list_tools()).tools:
            started = time.perf_counter()
            answer = await client.call_tool(tool.name, arguments.get(tool.name, {}))
            assert not answer.is_error, answer
            found.append((f"The MCP tool {tool.name}", time.perf_counter() - started))
    return found


def _commands(box: Sandbox, session: str) -> Times:
    def run(words: list[str]) -> None:
        (box.home / "new.db").unlink(missing_ok=True)
        shutil.rmtree(box.home / "new.db-backups", ignore_errors=True)
        stand_ins = {"SESSION": session, "FILE": "new.db"}
        event = json.dumps({"session_id": "live", "hook_event_name": "PostToolUse"}).encode()
        box.run(MINUTEBOOK, *(stand_ins.get(word, word) for word in words), stdin=event)

    for command in [name for name in COMMANDS if name not in _UNTIMED]:
        for arguments in _ARGUMENTS.get(command, [[]]):
            words = [command, *arguments]
            yield "minutebook " + " ".join(words[:3]), _typical(partial(run, words))
