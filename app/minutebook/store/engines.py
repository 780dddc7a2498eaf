"""Connections to the store, and what its failures mean to a user."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from minutebook.errors import BadSetting, Unavailable

_BUSY = ("store_busy", "is locked by another process")
_FULL = ("store_full", "can't grow: its disk is full")
_READ_ONLY = ("store_read_only", "is read-only")
_SQLITE_FAULTS = {
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_LOCKED: _BUSY,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_IOERR: ("store_io_error", "can't be read or written: its disk is full or failing"),
    sqlite3.SQLITE_CANTOPEN: ("store_unavailable", "can't be opened: check its path and permissions"),
    sqlite3.SQLITE_CORRUPT: ("store_corrupt", "is corrupt; restore it from a backup"),
    sqlite3.SQLITE_NOTADB: ("store_corrupt", "is corrupt, or is not a SQLite database"),
}


@dataclass(frozen=True)
class Location:
    """Where a store is. `path` is set for SQLite."""

    url: URL
    path: Path | None

    @classmethod
    def parse(cls, database: str) -> "Location":
        if "://" in database:
            raise BadSetting("`database` must be a file path.")
        path = Path(os.path.expanduser(database)).absolute()
        return cls(URL.create("sqlite+aiosqlite", database=str(path)), path)

    def __str__(self) -> str:
        return str(self.path)

    def create_file(self) -> None:
        """Make the file before SQLite does, so that it and its journals are the owner's alone."""
        if self.path and not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a fault of the store into a message. A fault of our own SQL stays as it is."""
        try:
            yield
        except PoolTimeout as error:
            raise Unavailable("The store has too many readers waiting.", "overloaded") from error
        except OSError as error:
            cause = error.strerror or str(error) or "timed out"
            raise Unavailable(f"The store {self} can't be opened: {cause}.", "store_unavailable") from error
        except (DBAPIError, sqlite3.Error) as error:
            code = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0)
            if (fault := _SQLITE_FAULTS.get(code & 0xFF)) is None:
                raise
            raise Unavailable(f"The store {self} {fault[1]}.", fault[0]) from error


def create_engine(location: Location, *, writes: bool, patience: float) -> AsyncEngine:
    """`patience` is how many seconds to wait for another process's lock."""
    engine = create_async_engine(
        location.url,
        pool_size=1 if writes else 8,
        max_overflow=0,
        pool_timeout=10,
        connect_args={"timeout": patience},
        # Errors are logged, and a title or a path has no place in a log.
        hide_parameters=True,
    )

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None
        cursor = connection.cursor()
        # Once an agent deletes a transcript this is the only copy, hence FULL.
        for pragma in ("synchronous=FULL", "foreign_keys=ON") if writes else ("query_only=ON",):
            cursor.execute(f"PRAGMA {pragma}")
        cursor.close()

    @event.listens_for(engine.sync_engine, "begin")
    def begin(connection: Connection) -> None:
        # Taking the lock first makes every read-then-write safe against other processes.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine
