"""Bring a store's schema up to date, or refuse the store."""

import asyncio
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.ext.asyncio import AsyncEngine

from minutebook.errors import Unavailable
from minutebook.store.location import Location
from minutebook.store.sql import is_sqlite

# Oldest first. Knowing them here saves importing Alembic to open a store that is up to date.
REVISIONS = ("0001",)


async def prepare(location: Location, reader: AsyncEngine, writer: AsyncEngine, patience: float) -> None:
    async with reader.connect() as connection:
        revision = await connection.run_sync(_revision, location)
    if location.path:
        await asyncio.to_thread(_use_wal, location.path, patience)
    if revision != REVISIONS[-1]:
        async with writer.connect() as connection:
            await connection.run_sync(_upgrade, location)
        await writer.dispose()  # its connection has foreign keys off


def _revision(connection: Connection, location: Location) -> str | None:
    tables = inspect(connection).get_table_names()
    if not tables:
        return None
    if "alembic_version" not in tables:
        raise Unavailable(f"{location} is another program's database. It was left as it is.", "not_a_store")
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in REVISIONS:
        raise Unavailable(
            f"The store {location} was written by a newer version of Minutebook (format {revision}). "
            "It was left as it is; upgrade Minutebook to open it.",
            "store_too_new",
        )
    return revision


def _use_wal(path: Path, patience: float) -> None:
    # SQLite's own busy timeout doesn't cover a change of journal mode.
    deadline = time.monotonic() + patience
    with closing(sqlite3.connect(path, timeout=patience)) as connection:
        while True:
            try:
                connection.execute("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                if (code := error.sqlite_errorcode & 0xFF) == sqlite3.SQLITE_READONLY:
                    return  # a backup may be, and it can still be read
                if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)


def _upgrade(connection: Connection, location: Location) -> None:
    from alembic import command
    from alembic.config import Config

    if is_sqlite(connection):
        # Batch mode drops and recreates a table, which would cascade. This only works outside a transaction.
        connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
    with connection.begin():
        # Look again under the write lock: another process may have got here first.
        if _revision(connection, location) != REVISIONS[-1]:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "minutebook_migrations:.")
            command.upgrade(config, "head")
