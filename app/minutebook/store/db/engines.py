"""Connections to the store. A writer holds the store's one write lock from the start of its transaction.

That makes every read-then-write safe against other processes, and on PostgreSQL against other servers.
Under that lock it checks the format, since a newer release may have migrated the store meanwhile.
"""

from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy import URL, Connection, Dialect, Engine, event
from sqlalchemy.exc import DisconnectionError

from minutebook.errors import BadSetting, Unavailable
from minutebook.store.db import formats, permissions, tables
from minutebook.store.db.location import Location
from minutebook.store.db.one_trip import OneTripCursor

# PostgreSQL's advisory lock, which is per database.
_WRITE_LOCK = int.from_bytes(b"minutebk")
_FORMAT = "SELECT version_num FROM alembic_version"


def create_engine(location: Location, *, writes: bool, patience: float, migrates: bool = False) -> Engine:
    """One connection, to read or to write. `patience` is how many seconds to wait for another's lock."""
    if location.path:
        return _sqlite(location, location.path, writes, patience, migrates)
    return _postgresql(location, writes, patience, migrates)


def require_same_format(connection: Connection, location: Location) -> None:
    formats.require_latest(location, connection.exec_driver_sql(_FORMAT).scalar_one())


def _engine(url: URL, **options: Any) -> Engine:
    return sqlalchemy.create_engine(
        url,
        pool_size=1,
        max_overflow=0,
        # Errors are logged, and a title or a path has no place in a log.
        hide_parameters=True,
        **options,
    )


def _sqlite(location: Location, path: Path, writes: bool, patience: float, migrates: bool) -> Engine:
    url = URL.create("sqlite+aiosqlite", database=str(path))
    engine = _engine(url, connect_args={"timeout": patience, "uri": True})

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Dialect, record: Any, _arguments: object, options: dict[str, Any]) -> Any:
        record.info["file"] = _identity(location, path)
        if writes:
            permissions.require_writable(path)
        record.info["frozen_at"] = permissions.frozen_at(path)
        return dialect.connect(permissions.address_to_read(path), **options)

    @event.listens_for(engine, "checkout")
    def reconnect_if_replaced_or_thawed(_connection: object, record: Any, _proxy: object) -> None:
        if record.info["file"] != _identity(location, path):
            raise DisconnectionError
        frozen_at = record.info["frozen_at"]
        if frozen_at is not None and frozen_at != permissions.frozen_at(path):
            raise DisconnectionError

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None
        connection.driver_connection.cursor = partial(OneTripCursor, connection.driver_connection)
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
        pragmas = writing if writes else ("query_only=ON",)
        for pragma in pragmas:
            cursor.execute(f"PRAGMA {pragma}")
        cursor.close()

    @event.listens_for(engine, "begin")
    def begin(connection: Any) -> None:
        statement = "BEGIN IMMEDIATE" if writes else "BEGIN"
        connection.connection.run_async(lambda driver: driver.execute_fetchall(statement))
        if writes and not migrates:
            ((revision,),) = connection.connection.run_async(lambda driver: driver.execute_fetchall(_FORMAT))
            formats.require_latest(location, revision)

    return engine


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


def _postgresql(location: Location, writes: bool, patience: float, migrates: bool) -> Engine:
    import asyncpg

    tables.declare_for_postgresql()
    # PgBouncer refuses these as start-up parameters.
    settings = f"SET lock_timeout = {round(patience * 1000)}; SET jit = off"
    if writes:
        # A server that freezes or loses its network must not keep the lock from the others.
        settings += "; SET idle_in_transaction_session_timeout = '60s'"

    # A database that has gone silent would otherwise hold every request, and the stop, for good.
    limits = {"timeout": patience + 2, "command_timeout": None if migrates else 6 * patience}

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

    engine = _engine(
        URL.create("postgresql+asyncpg"),
        # A writer must see what was committed while it waited for the lock. A reader keeps one snapshot.
        isolation_level="READ COMMITTED" if writes else "REPEATABLE READ",
    )
    event.listen(engine, "do_connect", connect)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.run_async(lambda driver: driver.execute(settings))

    def lock(connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
        if not migrates:
            require_same_format(connection, location)

    if writes:
        event.listen(engine, "begin", lock)
    return engine
