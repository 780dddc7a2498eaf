"""Connections to the store. A writer holds the store's one write lock from the start of its transaction.

That makes every read-then-write safe against other processes, and on PostgreSQL against other servers.
Under that lock it checks the format, since a newer release may have migrated the store meanwhile.
"""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from sqlalchemy import URL, Connection, Dialect, Engine, NullPool, create_engine, event
from sqlalchemy.exc import DisconnectionError

from minutebook.common.cancellation import cancellable, is_cancelled
from minutebook.errors import BadSetting, Unavailable
from minutebook.store.db import formats, permissions, tables
from minutebook.store.db.location import Location

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine


# PostgreSQL's advisory lock, which is per database.
_WRITE_LOCK = int.from_bytes(b"minutebk")
_FORMAT = "SELECT version_num FROM alembic_version"


Purpose = Literal["read", "write", "migrate"]

_ONE_CONNECTION = {
    "pool_size": 1,
    "max_overflow": 0,
    "pool_timeout": 10,
    # Errors are logged, and a title or a path has no place in a log.
    "hide_parameters": True,
}
# How often SQLite asks whether anybody still waits for a statement: about every 10 ms.
_STEPS_BETWEEN_LOOKS = 500_000


def engine_for_backup(path: Path) -> Engine:
    """Connections to a SQLite file that no other process uses. It has no lock, and may be of any format."""
    return create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool, hide_parameters=True)


def plain_engine(location: Location, purpose: Purpose, timeout: float) -> Engine:
    """One connection to a SQLite store, for a thread. It waits `timeout` seconds for another's lock."""
    engine = create_engine(URL.create("sqlite", database=str(location.path)), **_ONE_CONNECTION)
    _set_up_sqlite(engine, location, purpose, timeout)

    @event.listens_for(engine, "connect")
    def stop_when_cancelled(connection: sqlite3.Connection, _record: object) -> None:
        connection.set_progress_handler(is_cancelled, _STEPS_BETWEEN_LOOKS)

    return engine


def async_engine(location: Location, purpose: Purpose, timeout: float) -> "AsyncEngine":
    """One connection to either database, for an event loop. It waits `timeout` seconds for another's lock."""
    # This loads the whole ORM, which would add a sixth to a command's start-up.
    from sqlalchemy.ext.asyncio import create_async_engine

    if location.path:
        url = URL.create("sqlite+aiosqlite", database=str(location.path))
        engine = create_async_engine(url, **_ONE_CONNECTION)
        _set_up_sqlite(engine.sync_engine, location, purpose, timeout)
    else:
        # A writer must see what was committed while it waited for the lock. A reader keeps one snapshot.
        isolation = "REPEATABLE READ" if purpose == "read" else "READ COMMITTED"
        engine = create_async_engine("postgresql+asyncpg://", isolation_level=isolation, **_ONE_CONNECTION)
        _set_up_postgresql(engine.sync_engine, location, purpose, timeout)
    return engine


def require_same_format(connection: Connection, location: Location) -> None:
    formats.require_latest(location, connection.exec_driver_sql(_FORMAT).scalar_one())


def _set_up_sqlite(engine: Engine, location: Location, purpose: Purpose, timeout: float) -> None:
    path = Path(str(location.path))

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Dialect, record: Any, _arguments: object, options: dict[str, Any]) -> Any:
        record.info["file"] = _identity(location, path)
        if purpose != "read":
            permissions.require_writable(path)
        record.info["frozen_at"] = permissions.frozen_at(path)
        address = permissions.address_to_read(path)
        return dialect.connect(address, uri=True, timeout=timeout, isolation_level=None, **options)

    @event.listens_for(engine, "checkout")
    def reconnect_if_replaced_or_thawed(_connection: object, record: Any, _proxy: object) -> None:
        if record.info["file"] != _identity(location, path):
            raise DisconnectionError
        frozen_at = record.info["frozen_at"]
        if frozen_at is not None and frozen_at != permissions.frozen_at(path):
            raise DisconnectionError

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        migrates = purpose == "migrate"
        cursor = connection.cursor()
        # Once an agent deletes a transcript this is the only copy, hence FULL.
        # A migration's batch mode drops and recreates a table, which foreign keys would cascade.
        # Without secure_delete, what was purged would stay in the file's free pages.
        writing = (
            "synchronous=FULL",
            # On a Mac, only this empties the drive's own cache. Other systems ignore it.
            "fullfsync=ON",
            f"foreign_keys={not migrates}",
            "secure_delete=ON",
            # Each upsert keeps a journal of its own, which would otherwise be a file.
            f"temp_store={'DEFAULT' if migrates else 'MEMORY'}",
            "cache_size=-16000",
        )
        pragmas = ("query_only=ON",) if purpose == "read" else writing
        for pragma in pragmas:
            cursor.execute(f"PRAGMA {pragma}")
        cursor.close()

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN" if purpose == "read" else "BEGIN IMMEDIATE")
        if purpose == "write":
            require_same_format(connection, location)


def _identity(location: Location, path: Path) -> int:
    """SQLite goes on writing to a file that was deleted, and all of that would be lost."""
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        raise Unavailable(
            f"The store {location} was deleted while it was open. "
            "Stop the server, and run `minutebook restore`.",
            "store_missing",
        ) from None


def _set_up_postgresql(engine: Engine, location: Location, purpose: Purpose, timeout: float) -> None:
    import asyncpg

    tables.declare_for_postgresql()
    # PgBouncer refuses these as start-up parameters.
    settings = f"SET lock_timeout = {round(timeout * 1000)}; SET jit = off"
    if purpose != "read":
        # A server that freezes or loses its network must not keep the lock from the others.
        settings += "; SET idle_in_transaction_session_timeout = '60s'"

    # A database that has gone silent would otherwise hold every request, and the stop, for good.
    limits = {"timeout": timeout + 2, "command_timeout": None if purpose == "migrate" else 6 * timeout}

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Dialect, *_: object) -> Any:
        try:
            return dialect.connect(
                dsn=location.url, server_settings={"application_name": "minutebook"}, **limits
            )
        except Exception as error:
            cause = error.__cause__ or error  # SQLAlchemy wraps some
            if isinstance(cause, asyncpg.InterfaceError | asyncpg.InternalClientError):
                raise BadSetting(f"Can't connect to the store {location}: {cause}") from None
            if isinstance(error, ValueError | IndexError | OverflowError) and not isinstance(error, OSError):
                advice = "check its port, and percent-encode its password"  # which the error may quote
                raise BadSetting(f"The URL of the store {location} is invalid: {advice}.") from None
            raise

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.run_async(lambda driver: driver.execute(settings))

    def lock(connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
        if purpose == "write":
            require_same_format(connection, location)

    if purpose != "read":
        event.listen(engine, "begin", lock)


T = TypeVar("T")
Job = Callable[[Connection], T]

_LONGEST_WAIT_SECONDS = 10
_LOOK_SECONDS = 0.1


class _ToSqlite:
    def __init__(self, location: Location, purpose: Purpose, timeout: float) -> None:
        self._engine = plain_engine(location, purpose, timeout)

    def run(self, job: Job[T]) -> T:
        with self._engine.connect() as connection:
            return job(connection)

    def close(self) -> None:
        self._engine.dispose()


class _ToPostgresql:
    """The driver is async, and a connection belongs to the loop that opened it. So each has its own loop."""

    def __init__(self, location: Location, purpose: Purpose, timeout: float) -> None:
        self._engine = async_engine(location, purpose, timeout)
        self._loop = asyncio.new_event_loop()

    def run(self, job: Job[T]) -> T:
        return self._loop.run_until_complete(self._run_until_cancelled(job))

    async def _run_until_cancelled(self, job: Job[T]) -> T:
        running = asyncio.create_task(self._run(job))
        while not running.done():
            await asyncio.wait([running], timeout=_LOOK_SECONDS)
            if is_cancelled():
                running.cancel()
                break
        return await running

    async def _run(self, job: Job[T]) -> T:
        async with self._engine.connect() as connection:
            return await connection.run_sync(job)

    def close(self) -> None:
        self._loop.run_until_complete(self._engine.dispose())
        self._loop.close()


class Threads:
    """Up to `most` threads, each with a connection. Another is opened only when all are busy."""

    def __init__(self, location: Location, purpose: Purpose, timeout: float, most: int = 1) -> None:
        self._location = location
        kind: type[_ToSqlite | _ToPostgresql] = _ToSqlite if location.path else _ToPostgresql
        self._connect = partial(kind, location, purpose, timeout)
        self._executor = ThreadPoolExecutor(most, "store")
        self._idle: list[_ToSqlite | _ToPostgresql] = []

    async def run(self, job: Job[T]) -> T:
        """Run a job. If the caller is cancelled, it doesn't wait, and the job stops soon after."""
        with cancellable():
            queued = self._executor.submit(copy_context().run, self._run, job)
            answer = asyncio.wrap_future(queued)
            try:
                await asyncio.wait([answer], timeout=_LONGEST_WAIT_SECONDS)
                # Only a job that hasn't begun can be taken back.
                if queued.cancel():
                    raise Unavailable("The store has too many requests waiting.", "overloaded")
                return await answer
            finally:
                answer.cancel()

    def _run(self, job: Job[T]) -> T:
        with self._location.explained():
            try:
                # The one that was used last has its statements compiled.
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                return connection.run(job)
            finally:
                self._idle.append(connection)

    async def close(self) -> None:
        await asyncio.to_thread(self._close)

    def _close(self) -> None:
        self._executor.shutdown()
        while self._idle:
            self._idle.pop().close()
