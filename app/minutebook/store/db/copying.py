"""Copy a whole store into an empty one, on either database."""

import tempfile
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Table, delete, func, insert, select, text

from minutebook.common.cancellation import until_cancelled
from minutebook.errors import Conflict
from minutebook.store.db import schema, tables
from minutebook.store.db.database import Store
from minutebook.store.db.engines import plain_engine
from minutebook.store.db.location import Location
from minutebook.store.db.sql import batches, is_sqlite


class Contents(Struct):
    sessions: int
    minutes: int


def contents(connection: Connection) -> Contents:
    return Contents(sessions=_count(connection, tables.sessions), minutes=_count(connection, tables.activity))


def _count(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.count()).select_from(table)) or 0


async def copy(source: Store, target: Store, *, replaces: bool = False) -> Contents:
    """Write one snapshot of the source in one transaction, so that the target gets all of it or nothing."""

    def fill(file: Path, connection: Connection) -> Contents:
        if not (replaces or is_empty(connection)):
            raise Conflict(
                f"The store {target.location} already has data. It was left as it is.", "not_empty"
            )
        return _fill(connection, Location(file))

    if source.location.path:
        return await target.write_alone(partial(fill, source.location.path))
    # The target's thread can read a file by itself, but not PostgreSQL.
    with tempfile.TemporaryDirectory(prefix="minutebook-") as folder:
        scratch = Path(folder, "copy.db")
        await source.read(schema.copy_as_it_is, source.location, scratch)
        return await target.write_alone(partial(fill, scratch))


def is_empty(connection: Connection) -> bool:
    telling = [table for table in tables.metadata.sorted_tables if not table.info.get("incidental")]
    return not any(connection.execute(select(table).limit(1)).first() for table in telling)


def _fill(connection: Connection, source: Location) -> Contents:
    every_table = tables.metadata.sorted_tables
    for table in reversed(every_table):
        connection.execute(delete(table))
    with closing(_batches(source)) as everything:
        for table, rows in until_cancelled(everything):
            connection.execute(insert(table), rows)
    if not is_sqlite(connection):
        for table in every_table:
            _advance_sequence(connection, table)
            connection.execute(text(f"ANALYZE {table.name}"))
    return contents(connection)


def _advance_sequence(connection: Connection, table: Table) -> None:
    """Move a table's sequence past its keys. PostgreSQL doesn't notice that rows came with their own."""
    key = table.autoincrement_column
    if key is not None:
        sequence = func.pg_get_serial_sequence(table.name, key.name)
        connection.execute(select(func.setval(sequence, func.max(key))))


def _batches(source: Location) -> Generator[tuple[Table, list[dict[str, Any]]], None, None]:
    engine = plain_engine(source, "read", timeout=15)
    try:
        with source.explained(), engine.connect() as connection:
            for table in tables.metadata.sorted_tables:
                for rows in batches(connection, table):
                    yield table, rows
    finally:
        engine.dispose()
