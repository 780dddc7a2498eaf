"""The few statements that SQLite and PostgreSQL spell differently."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache, wraps
from typing import Any, NamedTuple, TypeVar

import msgspec
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Dialect,
    Executable,
    FunctionElement,
    Insert,
    Select,
    Table,
    Text,
    bindparam,
    cast,
    exists,
    func,
    insert,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from minutebook.common.ids import digest

T = TypeVar("T")
Value = TypeVar("Value", bound=NamedTuple)

KEYS: Any = bindparam("keys", expanding=True)
_CHUNK = 5000


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def upsert(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert or update rows. A stored row keeps the columns that aren't given."""
    if rows:
        connection.execute(_upsert(table, tuple(rows[0]), is_sqlite(connection)), rows)


@cache
def _upsert(table: Table, columns: tuple[str, ...], on_sqlite: bool) -> Insert:
    statement = dialect_insert(table, on_sqlite)
    changed = {name: statement.excluded[name] for name in columns if not table.c[name].primary_key}
    result: Insert = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changed)
    return result


def dialect_insert(table: Table, on_sqlite: bool) -> Any:
    if on_sqlite:
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql  # slow to import

    return postgresql.insert(table)


def chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Split a list, since both databases limit a statement to about 32,000 parameters."""
    for start in range(0, len(items), _CHUNK):
        yield items[start : start + _CHUNK]


def batches(connection: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    """All of a table's rows, without holding them all."""
    found = connection.execute(select(table).execution_options(yield_per=10_000))
    for rows in found.partitions():
        yield [row._asdict() for row in rows]


def find_or_add(
    connection: Connection, table: Table, wanted: Iterable[Value]
) -> tuple[dict[Value, int], list[Value]]:
    """The ids of these rows in a table that has an `id` and a `digest`, and the rows that were new."""
    by_digest = {digest(tuple(value)): value for value in sorted(set(wanted))}
    found = by_keys(connection, _find_by_digest(table), by_digest)
    ids = {by_digest[key]: row_id for key, row_id in found}
    new = {key: value for key, value in by_digest.items() if value not in ids}
    if new:
        rows = [{"digest": key, **value._asdict()} for key, value in new.items()]
        for key, row_id in connection.execute(insert(table).returning(table.c.digest, table.c.id), rows):
            ids[by_digest[key]] = row_id
    return ids, list(new.values())


@cache
def _find_by_digest(table: Table) -> Executable:
    return select(table.c.digest, table.c.id).where(table.c.digest.in_(KEYS))


def by_keys(connection: Connection, statement: Executable, keys: Iterable[Any]) -> Iterator[Any]:
    """The rows of a statement that takes a list of any length as `keys`."""
    for some in chunks(list(keys)):
        yield from connection.execute(statement, {"keys": some})


def has_row(connection: Connection, *conditions: ColumnElement[bool]) -> bool:
    return bool(connection.scalar(select(exists().where(*conditions))))


def distinct(connection: Connection, column: Column[str]) -> list[str]:
    """The values of a column that leads an index. Each takes one look-up, however many rows have it."""
    return list(connection.scalars(_distinct(column)))


@cache
def _distinct(column: Column[str]) -> Select[Any]:
    found = select(func.min(column).label("value")).cte(recursive=True)
    following = select(func.min(column)).where(column > found.c.value).scalar_subquery()
    found = found.union_all(select(following).where(found.c.value.is_not(None)))
    return select(found.c.value).where(found.c.value.is_not(None))


def is_of(person: ColumnElement[str], member: str | None) -> ColumnElement[bool]:
    """Everyone's rows, or only one person's."""
    return true() if member is None else person == member


def unindexed(column: ColumnElement[str]) -> ColumnElement[str]:
    """The same value, as an expression that the planner won't choose an index for."""
    return column.concat(literal_column("''"))


class InBulk:
    """A query for thousands of rows of numbers and text.

    The database sends each column as one JSON array. The drivers take several times as long over single rows.
    """

    def __init__(self, rows: Select[Any]) -> None:
        self._rows = rows

    def rows(self, connection: Connection, **parameters: Any) -> list[tuple[Any, ...]]:
        """The query's rows, in no particular order."""
        arrays = connection.execute(_as_arrays(self._rows, is_sqlite(connection)), parameters).one()
        return list(zip(*(msgspec.json.decode(array or "[]") for array in arrays), strict=True))

    def by_keys(
        self, connection: Connection, keys: Iterable[int], **parameters: Any
    ) -> list[tuple[Any, ...]]:
        """The rows of a query that has `is_among_keys`."""
        return self.rows(connection, keys=key_list(keys), **parameters)


@cache
def _as_arrays(rows: Select[Any], on_sqlite: bool) -> Executable:
    columns = rows.subquery().c
    if on_sqlite:
        return select(*map(func.json_group_array, columns))
    return select(*(cast(func.json_agg(column), Text) for column in columns))


def key_list(keys: Iterable[int]) -> str:
    """The `keys` of a query that has `is_among_keys`."""
    return msgspec.json.encode(sorted(keys)).decode()


def is_among_keys(column: ColumnElement[int]) -> ColumnElement[bool]:
    """As `in_`, with the keys as one parameter. SQLAlchemy spends longer on each than the database does."""
    return _InJsonArray(column, bindparam("keys", type_=Text))


class _InJsonArray(FunctionElement[bool]):
    inherit_cache = True


@compiles(_InJsonArray)
def _in_json_array(element: _InJsonArray, compiler: SQLCompiler, **options: Any) -> str:
    column, array = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({array}))"
    return f"{column} = ANY (CAST(translate({array}, '[]', '{{}}') AS integer[]))"


def is_among(column: ColumnElement[int], few: Select[Any]) -> ColumnElement[bool]:
    """As `in_`, but the rows are looked up by this column. PostgreSQL would rather scan them all and join."""
    return _InSubquery(column, few.scalar_subquery())


class _InSubquery(FunctionElement[bool]):
    inherit_cache = True


@compiles(_InSubquery)
def _in_subquery(element: _InSubquery, compiler: SQLCompiler, **options: Any) -> str:
    column, few = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} IN {few}" if compiler.dialect.name == "sqlite" else f"{column} = ANY (ARRAY{few})"


def add_bits(connection: Connection, table: Table, rows: Sequence[tuple[int, ...]]) -> None:
    """Insert rows whose columns, besides the key, are bit masks. A stored row keeps its own bits too."""
    if rows:
        # A cold sync writes many of these, so they go to the driver as plain tuples.
        connection.exec_driver_sql(_add_bits(table, connection.dialect), list(rows))


@lru_cache(maxsize=8)
def _add_bits(table: Table, dialect: Dialect) -> str:
    statement = dialect_insert(table, dialect.name == "sqlite")
    masks = [column for column in table.c if not column.primary_key]
    united = {mask.name: mask.bitwise_or(statement.excluded[mask.name]) for mask in masks}
    statement = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=united)
    return str(statement.compile(dialect=dialect))


@contextmanager
def memory(connection: Connection, of_store: dict[object, Any]) -> Iterator[None]:
    info = connection.info
    info.update(of_store=of_store, of_read={})
    try:
        yield
    finally:
        info.pop("of_read", None)


def once_a_read(query: Callable[[Connection], T]) -> Callable[[Connection], T]:
    """Run this query once for each snapshot, and share its result. In a write, it runs each time."""

    @wraps(query)
    def remembering(connection: Connection) -> T:
        results: dict[object, T] = connection.info.get("of_read", {})
        if query not in results:
            results[query] = query(connection)
        return results[query]

    return remembering


def kept_by_store(connection: Connection, kind: type[T]) -> T:
    """The open store's one object of this class. All its readers share it, each from its own thread."""
    kept: T = connection.info["of_store"].setdefault(kind, kind())
    return kept
