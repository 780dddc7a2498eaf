"""Scratch databases on the PostgreSQL server that `TEST_POSTGRESQL` names."""

import asyncio
import os
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import asyncpg
import pytest

from tests.support.needs import need

SERVER = os.environ.get("TEST_POSTGRESQL")

# The mark that is closest to a test decides what its `database` fixture is.
on_both_databases = pytest.mark.databases("sqlite", "postgresql")
on_postgresql = pytest.mark.databases("postgresql")
on_sqlite = pytest.mark.databases("sqlite")


def execute(url, statement):
    """Run SQL on either database. PostgreSQL gets a thread, so that async tests can call this too."""
    if "://" not in url:
        with closing(sqlite3.connect(url)) as connection, connection:
            return connection.execute(statement).fetchall()

    async def main():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetch(statement)
        finally:
            await connection.close()

    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, main()).result()


@contextmanager
def scratch_database():
    need(SERVER, "a PostgreSQL server in TEST_POSTGRESQL")
    name = f"minutebook_test_{uuid.uuid4().hex}"
    # English sorts `a` before `B`, so a query that depends on the server's collation fails its test.
    execute(SERVER, f"CREATE DATABASE {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    try:
        yield urlsplit(SERVER)._replace(path=name).geturl()
    finally:
        execute(SERVER, f"DROP DATABASE {name} WITH (FORCE)")
