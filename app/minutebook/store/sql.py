"""The few statements that SQLite and PostgreSQL spell differently."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection, Insert, Table
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def upsert(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(_upsert(table, is_sqlite(connection)), rows)


@cache
def _upsert(table: Table, on_sqlite: bool) -> Insert:
    statement = dialect_insert(table, on_sqlite)
    changed = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    result: Insert = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changed)
    return result


def dialect_insert(table: Table, on_sqlite: bool) -> Any:
    return sqlite.insert(table) if on_sqlite else postgresql.insert(table)


def digest(value: object) -> str:
    """A short key for a value that may be too long for a PostgreSQL index."""
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=16).hexdigest()


def chunks(items: Sequence[T], size: int = 5000) -> Iterator[Sequence[T]]:
    """Both databases limit a statement to about 32,000 parameters."""
    for start in range(0, len(items), size):
        yield items[start : start + size]
