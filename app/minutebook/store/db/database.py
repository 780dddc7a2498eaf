"""An open store. Queries are plain functions of a connection, run through `read` or `write`."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection
from sqlalchemy.util import await_only, greenlet_spawn

from minutebook.errors import NotFound
from minutebook.store.db import files, formats, schema, sqlite_version
from minutebook.store.db.changes import Changes
from minutebook.store.db.engines import create_engine
from minutebook.store.db.location import Location
from minutebook.store.db.write_lock import WriteLock
from minutebook.store.db.writer import Writer

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")


class Store:
    def __init__(self, location: Location, patience: float) -> None:
        self.location = location
        self.read_engine = create_engine(location, writes=False, patience=patience)
        self.write_engine = create_engine(location, writes=True, patience=patience)
        self.write_lock = WriteLock(location, patience)
        self.writer = Writer(self.write_engine, location, self.write_lock, self._committed)
        self.listeners: list[Callable[[Changes], None]] = []

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query on one snapshot."""

        def run() -> T:
            with self.location.explained(), self.read_engine.connect() as connection:
                return query(connection, *args, **kwargs)

        return await greenlet_spawn(run)

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Make a change, and return once it is durable.

        It may run twice, so it must touch only the database.
        """
        result: T = await self.writer.submit(_each, lambda connection: change(connection, *args, **kwargs))
        return result

    async def write_among(self, step: Callable[[Connection, list[Item]], Sequence[T]], item: Item) -> T:
        """As `write`, for a step that takes all the items that are queued for it at once."""
        result: T = await self.writer.submit(step, item)
        return result

    async def write_alone(self, change: Callable[[Connection], T]) -> T:
        """Make a long change in its own transaction, which is rolled back if the caller is cancelled."""

        def run() -> T:
            with self.location.explained(), self.write_lock.held(), self.write_engine.begin() as connection:
                return change(connection)

        return await greenlet_spawn(run)

    async def empty_journal(self) -> None:
        """Empty SQLite's journal, where what was deleted stays while any process has the store open."""

        def run(path: Path) -> None:
            with self.location.explained(), self.write_lock.held():
                await_only(asyncio.to_thread(files.empty_journal, path))

        if self.location.path:
            await greenlet_spawn(run, self.location.path)

    def _committed(self, changes: Changes) -> None:
        for listener in self.listeners:
            listener(changes)


def _each(connection: Connection, changes: list[Callable[[Connection], Any]]) -> list[Any]:
    return [change(connection) for change in changes]


@asynccontextmanager
async def open_store(database: str, patience: float = 15) -> AsyncIterator[Store]:
    """Open a store, creating it or backing it up and migrating it first where needed."""
    async with _connected(Location.parse(database), patience) as store:
        with store.location.explained():
            store.location.create_file()
            await greenlet_spawn(
                schema.prepare, store.location, store.read_engine, store.write_lock, patience
            )
        yield store


@asynccontextmanager
async def open_source(database: str, patience: float = 15) -> AsyncIterator[Store]:
    """Open a store that must exist, and leave it as it is. For an older format, this is a migrated copy."""
    location = Location.parse(database)
    async with _connected(location, patience) as store:
        with location.explained():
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
            async with _connected(Location(scratch), patience) as copy:
                await greenlet_spawn(
                    schema.prepare, copy.location, copy.read_engine, copy.write_lock, patience, backs_up=False
                )
                yield copy


@asynccontextmanager
async def _connected(location: Location, patience: float) -> AsyncIterator[Store]:
    if location.path:
        sqlite_version.require_recent()
    store = Store(location, patience)
    try:
        yield store
    finally:
        await store.writer.finish()
        await greenlet_spawn(store.read_engine.dispose)
        await greenlet_spawn(store.write_engine.dispose)
        store.write_lock.close()
