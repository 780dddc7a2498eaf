"""Marks: what kind of minute each one was, as each file or post tells it."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, Executable, delete, select

from minutebook.store.hours import hour_bits, hour_minutes
from minutebook.store.sql import dialect_insert, is_sqlite
from minutebook.store.tables import Driver, marks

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
    rows: dict[tuple[int, ...], dict[str, int]] = {}
    for each in markings:
        for column, minutes in zip(_BIT_COLUMNS, (each.worked, each.acts, each.running), strict=True):
            for hour, bits in hour_bits(minutes).items():
                key = each.session_key, hour, each.file_key, each.context_id, int(each.driver)
                if key not in rows:
                    rows[key] = dict(zip(_c.keys(), (*key, 0, 0, 0), strict=True))
                rows[key][column] |= bits
    if rows:
        connection.execute(_add_bits(is_sqlite(connection)), list(rows.values()))


@cache
def _add_bits(on_sqlite: bool) -> Executable:
    statement = dialect_insert(marks, on_sqlite)
    united = {name: _c[name].bitwise_or(statement.excluded[name]) for name in _BIT_COLUMNS}
    result: Executable = statement.on_conflict_do_update(index_elements=list(marks.primary_key), set_=united)
    return result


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
