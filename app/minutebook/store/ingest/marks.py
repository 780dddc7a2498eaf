"""Marks: what kind of minute each one was, as each file or post tells it."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, Dialect, delete, select

from minutebook.store.db.sql import dialect_insert
from minutebook.store.db.tables import Driver, marks
from minutebook.store.ledger.hours import hour_bits, hour_minutes

_c = marks.c
_BIT_COLUMNS = ("worked", "acts", "running")


class Marking(NamedTuple):
    session_key: int
    file_key: int
    context_id: int
    driver: Driver
    worked: Collection[int]
    acts: Collection[int] = ()
    running: Collection[int] = ()


def add(connection: Connection, markings: Iterable[Marking]) -> None:
    # A cold sync writes many of these, so they go to the driver as plain tuples.
    rows = []
    for each in markings:
        worked, acts, running = hour_bits(each.worked), hour_bits(each.acts), hour_bits(each.running)
        source = each.file_key, each.context_id, int(each.driver)
        for hour in {*worked, *acts, *running}:
            rows.append((each.session_key, hour, *source, worked[hour], acts[hour], running[hour]))
    if rows:
        connection.exec_driver_sql(_add_bits(connection.dialect), rows)


@lru_cache(maxsize=4)
def _add_bits(dialect: Dialect) -> str:
    statement = dialect_insert(marks, dialect.name == "sqlite")
    united = {name: _c[name].bitwise_or(statement.excluded[name]) for name in _BIT_COLUMNS}
    statement = statement.on_conflict_do_update(index_elements=list(marks.primary_key), set_=united)
    return str(statement.compile(dialect=dialect))


def forget(connection: Connection, session_key: int, file_key: int, minutes: Collection[int]) -> None:
    """Take back what one file said of these minutes, and of the silences between them."""
    if not minutes:
        return
    own = (_c.session_id == session_key, _c.file_key == file_key)
    first, last = min(minutes), max(minutes)
    kept = [
        Marking(
            session_key,
            file_key,
            row.context_id,
            Driver(row.driver),
            worked=[each for each in hour_minutes(row.hour, row.worked) if each not in minutes],
            acts=[each for each in hour_minutes(row.hour, row.acts) if each not in minutes],
            running=[each for each in hour_minutes(row.hour, row.running) if not first <= each <= last],
        )
        for row in connection.execute(delete(marks).where(*own).returning(marks)).all()
    ]
    add(connection, kept)


def worked_minutes(connection: Connection, session_key: int) -> set[int]:
    """The session's minutes that some file or post vouches for."""
    rows = connection.execute(select(_c.hour, _c.worked).where(_c.session_id == session_key))
    return {minute for hour, bits in rows for minute in hour_minutes(hour, bits)}
