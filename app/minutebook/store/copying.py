"""Copy a whole store into an empty one, on either database."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Table, delete, func, insert, select, text

from minutebook.errors import Conflict
from minutebook.store import tables
from minutebook.store.database import Store
from minutebook.store.sql import is_sqlite

_ROWS_AT_ONCE = 10_000
# The other tables only describe these, or say when a job last ran.
_DATA = (tables.sessions, tables.groups, tables.purges)


class Contents(Struct):
    sessions: int
    minutes: int


def contents(connection: Connection) -> Contents:
    counts = (select(func.count()).select_from(table) for table in (tables.sessions, tables.activity))
    return Contents(*(connection.scalar(count) or 0 for count in counts))


async def copy(source: Store, target: Store) -> Contents:
    """Write one snapshot of the source in one transaction, so that the target gets all of it or nothing."""
    return await target.write_alone(lambda connection: _fill(connection, source, str(target.location)))


def _fill(connection: Connection, source: Store, name: str) -> Contents:
    if any(connection.execute(select(table).limit(1)).first() for table in _DATA):
        raise Conflict(f"The store {name} already has data. It was left as it is.", "not_empty")
    for table in reversed(tables.metadata.sorted_tables):
        connection.execute(delete(table))
    with closing(_batches(source)) as batches:
        for table, rows in batches:
            connection.execute(insert(table), rows)
    if not is_sqlite(connection):
        for key in (tables.sessions.c.key, tables.contexts.c.id):
            sequence = func.pg_get_serial_sequence(key.table.name, key.name)
            connection.execute(select(func.setval(sequence, func.max(key))))
        connection.execute(text(f"ANALYZE {', '.join(tables.metadata.tables)}"))
    return contents(connection)


def _batches(source: Store) -> Generator[tuple[Table, list[dict[str, Any]]], None, None]:
    with source.location.explained(), source.read_engine.connect() as connection:
        for table in tables.metadata.sorted_tables:
            found = connection.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
            for rows in found.partitions():
                yield table, [row._asdict() for row in rows]
