import sqlite3
from contextlib import closing

import aiosqlite
import pytest
from sqlalchemy import text

from minutebook.store.db.database import open_store

pytestmark = pytest.mark.anyio

NUMBERS = """
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3000)
    SELECT n FROM numbers, alembic_version WHERE n <= :count
"""


@pytest.fixture
async def store(sqlite_path):
    async with open_store(str(sqlite_path)) as opened:
        yield opened


@pytest.mark.parametrize("count", [0, 1, 999, 1000, 1001, 2500])
@pytest.mark.parametrize("options", [{}, {"yield_per": 1}, {"yield_per": 700}, {"yield_per": 10_000}])
async def test_every_row_comes_once_whether_it_is_fetched_whole_or_in_parts(store, count, options):
    def numbers(connection):
        return list(connection.scalars(text(NUMBERS), {"count": count}, execution_options=options))

    assert await store.read(numbers) == list(range(1, count + 1))


async def test_a_statement_takes_one_trip(store, monkeypatch):
    trips = []
    take_trip = aiosqlite.Connection._execute

    def counted(*arguments):
        trips.append(arguments)
        return take_trip(*arguments)

    def count_trips(connection):
        connection.begin()
        with monkeypatch.context() as patch:
            patch.setattr(aiosqlite.Connection, "_execute", counted)
            return len(connection.execute(text(NUMBERS), {"count": 20}).all()), len(trips)

    assert await store.read(count_trips) == (20, 1)


async def test_a_statement_that_is_closed_half_read_keeps_no_snapshot(store, sqlite_path):
    def read_a_little(connection):
        with connection.execute(text(NUMBERS), {"count": 2500}, execution_options={"yield_per": 5}) as rows:
            cursor = rows.cursor._cursor
            rows.fetchone()
        return cursor  # so that it isn't simply collected

    kept = await store.read(read_a_little)
    with closing(sqlite3.connect(sqlite_path, timeout=0)) as other:
        other.execute("PRAGMA user_version = 1")
        is_busy, *_ = other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    assert kept
    assert not is_busy
