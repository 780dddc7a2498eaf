"""Marks: what kind of minute each one was, as each file or post tells it."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, delete, select

from minutebook.store.db.sql import add_bits
from minutebook.store.db.tables import marks
from minutebook.store.ingest.admission import AdmittedWork
from minutebook.store.ledger.contexts import Context
from minutebook.store.ledger.hours import hour_bits, hour_minutes
from minutebook.timeline.minute_sets import MinuteSet

_c = marks.c


def add(connection: Connection, admitted: Iterable[AdmittedWork], context_ids: Mapping[Context, int]) -> None:
    rows = []
    for work in admitted:
        worked, acts, running = hour_bits(work.worked), hour_bits(work.acts), hour_bits(work.running)
        for hour in {*worked, *acts, *running}:
            source = work.file_key, context_ids[work.context], int(work.driver)
            rows.append((work.session.key, hour, *source, worked[hour], acts[hour], running[hour]))
    add_bits(connection, marks, rows)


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
    add_bits(connection, marks, kept)


def worked_minutes(connection: Connection, session_key: int) -> set[int]:
    """The session's minutes that some file or post vouches for."""
    rows = connection.execute(select(_c.hour, _c.worked).where(_c.session_id == session_key))
    return {minute for hour, bits in rows for minute in hour_minutes(hour, bits)}
