"""Searching the catalog."""

import asyncio
import random
import uuid
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from minutebook.common.clock import DAY, MINUTE, system_clock
from minutebook.store.db.database import open_store
from minutebook.store.ledger.rows import Rows, SessionRow
from scripts.bench.tools import Connection as Client, Folder, latency, timed
from scripts.harness import Sandbox

_WORDS = [
    "fix",
    "add",
    "remove",
    "the",
    "login",
    "build",
    "test",
    "cache",
    "parser",
    "Größe",
    "refund",
    "webhook",
    "migration",
    "flaky",
    "report",
]


def among_100_000(folder: Folder) -> None:
    with Sandbox() as box, folder.empty_database(box) as database:
        _measure(box, database)


def _measure(box: Sandbox, database: str) -> None:
    asyncio.run(_fill(database))
    long_ago = datetime.now(UTC).date() - timedelta(170)
    searches = [
        *(
            "q=fix",
            "q=GR%C3%96SSE+refund+flaky",
            "q=customer-7/service-3",
            "q=fix+add+remove",
            "q=nothing",
            "q=fix+nothing",
        ),
        *("q=e+a+nothing", "q=nothing&agent=claude", "q=nothing&view=organized", "project=nothing"),
        *("project=customer-7/service-3", f"from={long_ago}&to={long_ago}", "to=2020-01-01"),
    ]
    with box.serve("--no-sync", "--database", database) as server:
        first = timed(Client(server.url).send, "/workspaces/-/sessions?q=first")
        times = [latency(server.url, f"/workspaces/-/sessions?size=30&{each}", 21) for each in searches]
    for search, seconds in zip(searches, times, strict=True):
        print(f"  {search}: {seconds * 1000:.1f} ms")
    print(f"  the server's first search: {first * 1000:.0f} ms")
    print(f"A page of a search among 100,000: at most {max(times) * 1000:.1f} ms")


async def _fill(database: str) -> None:
    dice = random.Random(1)
    now = system_clock()

    def add(connection: Connection) -> None:
        rows = Rows(connection)
        for _ in range(10_000):
            project = f"customer-{dice.randrange(20)}/service-{dice.randrange(10)}"
            session_id = str(uuid.UUID(int=dice.getrandbits(128), version=4))
            began = now - dice.randrange(180 * DAY)
            row = rows.add(SessionRow.new(session_id, f"/work/{project}", "claude", "laptop", "me", began))
            row.project = project
            row.branch = "feature/" + "-".join(dice.choices(_WORDS, k=2))
            row.rename(" ".join(dice.choices(_WORDS, k=6)))
            row.worked(began + (3 * DAY if dice.random() < 0.05 else 30 * MINUTE))
        rows.save()

    async with open_store(database) as store:
        for _ in range(10):
            await store.write(add)
        if not store.location.path:
            # As autovacuum would have, within a minute.
            await store.write(lambda connection: connection.exec_driver_sql("ANALYZE").close())
