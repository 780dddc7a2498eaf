"""Marks: what kind of minute each one was, as each file or post tells it."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from sqlalchemy import Connection, Dialect, delete, select

from minutebook.store.db.sql import dialect_insert
from minutebook.store.db.tables import marks
from minutebook.store.ingest.admission import AdmittedWork
from minutebook.store.ledger.contexts import Context
from minutebook.store.ledger.hours import hour_bits, hour_minutes
from minutebook.timeline.minute_sets import MinuteSet

_c = marks.c
_BIT_COLUMNS = ("worked", "acts", "running")


def add(connection: Connection, admitted: Iterable[AdmittedWork], context_ids: Mapping[Context, int]) -> None:
    # A cold sync writes many of these, so they go to the driver as plain tuples.
    rows = []
    for work in admitted:
        if work.file_key is None:
            continue
        worked, acts, running = hour_bits(work.worked), hour_bits(work.acts), hour_bits(work.running)
        for hour in {*worked, *acts, *running}:
            source = work.file_key, context_ids[work.context], int(work.driver)
            rows.append((work.session.key, hour, *source, worked[hour], acts[hour], running[hour]))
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
    taken = hour_bits(minutes)
    silences = MinuteSet.of([(min(minutes), max(minutes) + 1)])
    kept = []
    for *key, worked, acts, running in connection.execute(delete(marks).where(*own).returning(marks)).all():
        hour = key[1]
        running = (MinuteSet(hour * 60, running) - silences).bits
        bits = worked & ~taken[hour], acts & ~taken[hour], running
        if any(bits):
            kept.append((*key, *bits))
    if kept:
        connection.exec_driver_sql(_add_bits(connection.dialect), kept)


def worked_minutes(connection: Connection, session_key: int) -> set[int]:
    """The session's minutes that some file or post vouches for."""
    rows = connection.execute(select(_c.hour, _c.worked).where(_c.session_id == session_key))
    return {minute for hour, bits in rows for minute in hour_minutes(hour, bits)}
