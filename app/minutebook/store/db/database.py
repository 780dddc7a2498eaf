"""An open store. Queries are plain functions of a connection, which `read` and `write` run in a thread."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, OperationalError, ProgrammingError, TimeoutError as PoolTimeout

from minutebook.common.cancellation import stop_if_cancelled
from minutebook.errors import NotFound, Unavailable
from minutebook.store.db import files, formats, schema, write_lock
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.db.changes import Changes
from minutebook.store.db.engines import Threads, async_engine, require_same_format
from minutebook.store.db.location import Location
from minutebook.store.db.sql import memory
from minutebook.store.db.write_lock import WriteLock
from minutebook.store.db.writer import Writer

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")

_MOST_READERS = 8


class Store:
    def __init__(self, location: Location, timeout: float) -> None:
        self.location = location
        self._timeout = timeout
        self._readers = Threads(location, "read", timeout, _MOST_READERS)
        self._writers = Threads(location, "write", timeout)
        self._on_loop: AsyncEngine | None = None
        self._write_lock = WriteLock(location, timeout)
        self._kept: dict[object, Any] = {}
        self.writer = Writer(self._writers, location, self._write_lock, self._committed)
        self.listeners: list[Callable[[Changes], None]] = []

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query on one snapshot, in a thread."""
        return await self._readers.run(lambda connection: self._read(connection, query, *args, **kwargs))

    async def read_on_loop(self, query: Callable[[Connection], T]) -> T:
        """Run a short query on the caller's event loop. It waits for no thread, however many reports run."""
        self._on_loop = self._on_loop or async_engine(self.location, "read", self._timeout)
        try:
            with self.location.explained():
                async with self._on_loop.connect() as connection:
                    return await connection.run_sync(self._read, query)
        except PoolTimeout:
            raise Unavailable(f"The store {self.location} doesn't answer.", "store_unavailable") from None

    def _read(self, connection: Connection, query: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        try:
            with memory(connection, self._kept):
                return query(connection, *args, **kwargs)
        except (OperationalError, ProgrammingError):
            # A newer release may have changed the tables under us.
            connection.rollback()
            with suppress(DBAPIError):
                require_same_format(connection, self.location)
            raise

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Make a change, and return once it is durable.

        It may run twice, so it must touch only the database.
        """
        result: T = await self.writer.submit(_each, lambda connection: change(connection, *args, **kwargs))
        return result

    async def write_among(self, step: Callable[[Connection, list[Item]], Sequence[T]], item: Item) -> T:
        """Queue an item for a step, and return once it is durable. The step takes all its items at once."""
        result: T = await self.writer.submit(step, item)
        return result

    async def write_alone(self, change: Callable[[Connection], T]) -> T:
        """Make a long change in its own transaction, which is rolled back if the caller is cancelled."""

        def run(connection: Connection) -> T:
            with self._write_lock.held(), connection.begin():
                result = change(connection)
                stop_if_cancelled()
                return result

        return await self._writers.run(run)

    async def empty_journal(self) -> None:
        """Empty SQLite's journal, where what was deleted stays while any process has the store open."""

        def run(path: Path, _: Connection) -> None:
            with self._write_lock.held():
                files.empty_journal(path)

        if self.location.path:
            await self._writers.run(partial(run, self.location.path))

    async def prepare(self, *, backs_up: bool = True) -> None:
        """Create its tables, or bring them to the latest format."""
        revision = await self.read(schema.revision_of, self.location)
        await asyncio.to_thread(schema.use_wal, self.location, self._timeout)
        if revision == formats.LATEST:
            return

        def upgrade(connection: Connection) -> None:
            with self._write_lock.held(), connection.begin():
                schema.upgrade(connection, self.location, backs_up)

        migrating = Threads(self.location, "migrate", self._timeout)
        try:
            await migrating.run(upgrade)
        finally:
            await migrating.close()

    async def close(self) -> None:
        await self.writer.finish()
        if self._on_loop:
            await self._on_loop.dispose()
        await self._readers.close()
        await self._writers.close()
        self._write_lock.close()

    def _committed(self, changes: Changes) -> None:
        for listener in self.listeners:
            listener(changes)


def _each(connection: Connection, changes: list[Callable[[Connection], Any]]) -> list[Any]:
    return [change(connection) for change in changes]


@asynccontextmanager
async def open_store(
    database: str, timeout: float = 15, *, is_a_target: bool = False
) -> AsyncIterator[Store]:
    """Open a store, creating it or backing it up and migrating it first where needed.

    One that `is_a_target` is about to be filled, so it may be new although it has backups.
    """
    location = Location.parse(database)
    async with connected(location, timeout) as store:
        with ExitStack() as in_use:
            with location.explained():
                if not is_a_target:
                    _refuse_if_lost(location)
                location.create_file()
                in_use.enter_context(write_lock.keeping_open(location, timeout))
                await store.prepare()
            yield store


def _refuse_if_lost(location: Location) -> None:
    """With backups, a store that is missing or empty is a loss and no beginning."""
    # SQLite takes a file of one byte for an empty one too.
    if location.path is None or (location.path.exists() and location.path.stat().st_size > 1):
        return
    folder = BackupFolder(location)
    if folder.backups():
        raise Unavailable(
            f"The store {location} is missing or empty, but it has backups. "
            f"`minutebook restore` brings the newest back. To start afresh, move {folder.path} away.",
            "store_missing",
        )


@asynccontextmanager
async def open_source(database: str, timeout: float = 15) -> AsyncIterator[Store]:
    """Open a store that must exist, and leave it as it is. For an older format, this is a migrated copy."""
    location = Location.parse(database)
    async with connected(location, timeout) as store:
        with location.explained():
            _refuse_if_lost(location)
            if location.path and not location.path.exists():
                raise NotFound(f"There is no store at {location}.")
            location.create_file()
        revision = await store.read(schema.revision_of, location)
        if revision is None:
            raise NotFound(f"There is no store at {location}.")
        if revision == formats.LATEST:
            yield store
            return
        with tempfile.TemporaryDirectory(prefix="minutebook-") as folder:
            scratch = Path(folder, "copy.db")
            await store.read(schema.copy_as_it_is, location, scratch)
            async with connected(Location(scratch), timeout) as copy:
                await copy.prepare(backs_up=False)
                yield copy


@asynccontextmanager
async def connected(location: Location, timeout: float) -> AsyncIterator[Store]:
    """A store as it is, with no look at its format."""
    if location.path:
        formats.require_recent_sqlite()
    store = Store(location, timeout)
    try:
        yield store
    finally:
        await store.close()
