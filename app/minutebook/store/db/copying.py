"""Copy a whole store into an empty one, on either database."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Table, delete, func, insert, select, text

from minutebook.common.cancellation import until_cancelled
from minutebook.errors import Conflict
from minutebook.store.db import tables
from minutebook.store.db.database import Store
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

    def fill(connection: Connection) -> Contents:
        if not (replaces or is_empty(connection)):
            raise Conflict(
                f"The store {target.location} already has data. It was left as it is.", "not_empty"
            )
        return _fill(connection, source)

    return await target.write_alone(fill)


def is_empty(connection: Connection) -> bool:
    telling = [table for table in tables.metadata.sorted_tables if not table.info.get("incidental")]
    return not any(connection.execute(select(table).limit(1)).first() for table in telling)


def _fill(connection: Connection, source: Store) -> Contents:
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


def _batches(source: Store) -> Generator[tuple[Table, list[dict[str, Any]]], None, None]:
    # It runs in the target's lane, so it needs a connection of its own.
    engine = source.new_reader()
    try:
        with source.location.explained(), engine.connect() as connection:
            for table in tables.metadata.sorted_tables:
                for rows in batches(connection, table):
                    yield table, rows
    finally:
        engine.dispose()
