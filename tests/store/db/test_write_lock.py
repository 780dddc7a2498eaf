import asyncio
import sqlite3
from contextlib import closing

import pytest

from minutebook.errors import Unavailable
from minutebook.store.db import formats
from minutebook.store.db.database import open_store
from minutebook.store.ledger import jobs


@pytest.fixture
def with_the_bug(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 40, 1))


@pytest.mark.parametrize(
    ("version", "has_bug"),
    [
        *((each, True) for each in [(3, 40, 1), (3, 44, 5), (3, 45, 7), (3, 50, 6), (3, 51, 2)]),
        *((each, False) for each in [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]),
    ],
)
def test_the_releases_that_have_the_wal_reset_bug(monkeypatch, version, has_bug):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    assert formats.has_wal_reset_bug() == has_bug


@pytest.mark.anyio
@pytest.mark.parametrize(
    "act",
    [
        lambda store: store.write(jobs.finished, "sync", 1),
        lambda store: store.write_alone(jobs.last_runs),
        lambda store: store.empty_journal(),
    ],
)
async def test_nothing_is_written_or_checkpointed_while_another_has_the_lock(with_the_bug, database, act):
    async with open_store(database, timeout=0.2) as store:
        with closing(sqlite3.connect(f"{database}-lock", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(Unavailable, match="locked by another process"):
                await act(store)
            waiting = asyncio.create_task(act(store))
            assert await store.read(jobs.last_runs) == {}
        await waiting


@pytest.mark.anyio
async def test_a_fixed_sqlite_takes_no_turns(monkeypatch, sqlite_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 51, 3))
    async with open_store(str(sqlite_path)) as store:
        with closing(sqlite3.connect(f"{sqlite_path}-lock")) as other:
            other.execute("BEGIN IMMEDIATE")
            await store.write(jobs.finished, "sync", 1)
        assert await store.read(jobs.last_runs) == {"sync": 1}


def test_doctor_has_no_warning_about_sqlite(with_the_bug, cli):
    cli("sync")
