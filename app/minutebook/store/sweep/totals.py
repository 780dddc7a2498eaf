"""The stored totals of swept days. They are a record, and are never worked out again from a part of a day."""

import zlib
from collections.abc import Iterable, Mapping

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from minutebook.common.clock import MINUTES_A_DAY, ZONES_APART
from minutebook.common.values import MAX_GAP, clamped
from minutebook.store.db.sql import is_of
from minutebook.store.db.tables import day_totals, sweeps
from minutebook.store.sweep import counts, retention
from minutebook.store.sweep.counts import Counts
from minutebook.store.sweep.retention import SweptTime
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.spans import Span
from minutebook.timeline.totals import DayTotals
from minutebook.timeline.work import margin_of

_c = day_totals.c
_decode = msgspec.json.Decoder(DayTotals).decode
# Where a country has changed sides of the date line, a day had 48 hours.
_LONGEST_DAY = 2 * MINUTES_A_DAY


def _encoded(day: DayTotals) -> bytes:
    return zlib.compress(msgspec.json.encode(day))


def touching(span: Span, person: str | None) -> ColumnElement[bool]:
    """A condition for the days that have a minute of this span."""
    start, end = span
    begins_near = _c.start_minute.between(clamped(start - _LONGEST_DAY), clamped(end - 1))
    return begins_near & (_c.end_minute > clamped(start)) & is_of(_c.person, person)


def may_reach(swept: SweptTime, minute: int) -> bool:
    """Whether a person can have a swept day from this minute on, in any time zone. Most ranges have none."""
    return minute - ZONES_APART < swept.deleted_before + margin_of(MAX_GAP, MAX_GAP)


def load(connection: Connection, span: Span, person: str | None) -> list[DayTotals]:
    found = connection.scalars(
        select(_c.record).where(touching(span, person)).order_by(*day_totals.primary_key)
    )
    return [_decode(zlib.decompress(record)) for record in found]


def have_applied(connection: Connection, correction: CorrectionRow) -> bool:
    """Whether a day in a move's or an ignore's span was swept after that was made."""
    if correction.kind not in ("move", "ignore"):
        return False
    return any(
        day.last_correction >= correction.id for day in load(connection, correction.span, correction.person)
    )


def first_minute(connection: Connection, person: str | None = None) -> int | None:
    first: int | None = connection.scalar(select(func.min(_c.start_minute)).where(is_of(_c.person, person)))
    return first


def add(connection: Connection, days: Iterable[DayTotals], counts_by_start: Mapping[int, Counts]) -> None:
    for day in days:
        _insert(connection, day, msgspec.msgpack.encode(counts_by_start[day.span[0]]), is_short=False)


def _insert(connection: Connection, day: DayTotals, packed_counts: bytes, is_short: bool) -> None:
    # A day can begin with a stored one: in another time zone, after a merge, or with work that came later.
    start, end = day.span
    while connection.scalar(select(exists().where(_c.start_minute == start, _c.person == day.person))):
        start += 1
    row = {
        "start_minute": start,
        "person": day.person,
        "end_minute": end,
        "record": _encoded(msgspec.structs.replace(day, span=(start, end))),
        "counts": packed_counts,
        "is_short": is_short,
    }
    connection.execute(insert(day_totals), row)


def rename_person(connection: Connection, old: str, new: str) -> None:
    """Call it once their minutes have the new name. In a merge, one may be swept further than the other."""
    for row in connection.execute(delete(day_totals).where(_c.person == old).returning(day_totals)).all():
        day = msgspec.structs.replace(_decode(zlib.decompress(row.record)), person=new)
        _insert(connection, day, row.counts, row.is_short)

    swept = retention.swept_times(connection)
    connection.execute(delete(sweeps).where(sweeps.c.person == old))
    if both := [swept[person] for person in (old, new) if person in swept]:
        furthest = max(both, key=lambda time: time.swept_before)
        deleted_before = max(time.deleted_before for time in both)
        retention.save(connection, new, furthest._replace(deleted_before=deleted_before))
        if unswept := counts.minutes_in(connection, new, (0, furthest.kept_from)):
            first = min(minutes.extent[0] for minutes in unswept.values()) - _LONGEST_DAY
            give_way(connection, new, (first, furthest.swept_before), first)


def rewrite(connection: Connection, day: DayTotals) -> None:
    """Store what a purge has left of a day."""
    is_it = (_c.start_minute == day.span[0]) & (_c.person == day.person)
    if day.projects:
        connection.execute(update(day_totals).where(is_it).values(record=_encoded(day)))
    else:
        connection.execute(delete(day_totals).where(is_it))


def erase_all(connection: Connection) -> None:
    connection.execute(delete(day_totals))


def give_way(connection: Connection, person: str, arrived: Span, first_kept: int) -> None:
    """Call it when minutes have been stored. Those of a swept day take over, once they are all back."""
    swept = retention.swept_time(connection, person)
    if not may_reach(swept, arrived[0]):
        return
    if max(arrived[0], first_kept) < swept.swept_before:
        retention.save(connection, person, swept._replace(swept_before=first_kept, kept_from=first_kept))

    days = select(_c.record, _c.counts).where(touching(arrived, person), _c.start_minute >= first_kept)
    for record, packed in connection.execute(days).all():
        day = _decode(zlib.decompress(record))
        is_it = (_c.start_minute == day.span[0]) & (_c.person == person)
        before = msgspec.msgpack.decode(packed, type=Counts)
        (now,) = counts.of_days(connection, person, [day.span])
        if counts.has_all_of(now, before):
            connection.execute(delete(day_totals).where(is_it))
        else:
            day.has_other_work = before.keys().isdisjoint(now)
            is_short = not (day.has_other_work or counts.has_all_of(before, now))
            connection.execute(
                update(day_totals).where(is_it).values(record=_encoded(day), is_short=is_short)
            )
