"""Keep two of our processes from writing or checkpointing at once, where SQLite has the WAL-reset bug.

SQLite's own write lock isn't enough: a commit lets go of it before it checkpoints. This lock is held
throughout. It is the write lock of an empty database beside the store, so it works wherever SQLite does, and
ends with its process.

Whoever has the store open also keeps a read lock on that database. It holds up no writer, only a restore.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from minutebook.common.cancellation import stop_if_cancelled
from minutebook.errors import Unavailable
from minutebook.store.db import formats, permissions
from minutebook.store.db.location import Location

_POLL_SECONDS = 0.002


def execute_when_free(connection: sqlite3.Connection, statement: str, timeout: float) -> None:
    """Wait while SQLite is busy. Its own timeout can't be cancelled, and doesn't cover a switch to WAL."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            connection.execute(statement)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        stop_if_cancelled()
        time.sleep(_POLL_SECONDS)


class WriteLock:
    def __init__(self, location: Location, timeout: float) -> None:
        self._store = location.path if formats.has_wal_reset_bug() else None
        self._timeout = timeout
        self._idle: list[sqlite3.Connection] = []

    @contextmanager
    def held(self) -> Iterator[None]:
        if self._store is None:
            yield
            return
        connection = self._idle.pop() if self._idle else _connect(self._store)
        try:
            execute_when_free(connection, "BEGIN IMMEDIATE", self._timeout)
            yield
        finally:
            connection.rollback()
            self._idle.append(connection)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


@contextmanager
def keeping_open(location: Location, timeout: float) -> Iterator[None]:
    """Keep a restore from replacing a SQLite store. One that can't be written can't be replaced either."""
    with ExitStack() as stack:
        if location.path:
            with suppress(Unavailable, OSError):
                connection = stack.enter_context(closing(_connect(location.path, timeout)))
                connection.executescript("BEGIN; SELECT * FROM sqlite_master")
        yield


@contextmanager
def keeping_others_out(store: Path, timeout: float) -> Iterator[None]:
    """Raises SQLITE_BUSY if another process has the store open."""
    with closing(_connect(store, timeout)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


def _connect(store: Path, timeout: float = 0) -> sqlite3.Connection:
    permissions.require_writable(store)
    path = Path(f"{os.path.realpath(store)}-lock")
    if not path.exists():
        path.touch(mode=0o600)
    # Whoever can write the store must be able to take the lock, even if root made it.
    with suppress(OSError):
        permissions.copy_access(store, path)
    connection = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA journal_mode=MEMORY")
    return connection
