"""The stored totals of swept days. They are a record, and are never worked out again from a part of a day."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from minutebook.common.clock import MINUTES_A_DAY, ZONES_APART
from minutebook.common.values import MAX_GAP, clamped
from minutebook.store.db.sql import has_row, is_among, is_of
from minutebook.store.db.tables import (
    day_totals,
    editor_minutes,
    editor_places,
    request_packs,
    sessions,
    sweeps,
)
from minutebook.store.ledger.requests import unpack
from minutebook.store.reports.scans import HOURS, whole_hours
from minutebook.store.sweep import retention
from minutebook.store.sweep.retention import SweptTime
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet, Span, union
from minutebook.timeline.totals import DayTotals
from minutebook.timeline.work import margin_of

# By a checksum of a session and a day, its minutes and requests. Editor time is one more such session.
Counts = dict[int, int]

_EDITOR = 0


def sessions_of(person: str) -> Select[int]:
    return select(sessions.c.key).where(sessions.c.person == person)


def places_of(person: str) -> Select[int]:
    return select(editor_places.c.id).where(editor_places.c.person == person)


def minutes_in(connection: Connection, person: str, span: Span) -> dict[int, MinuteSet]:
    """The person's minutes by their session's key, and those with a save or a heartbeat."""
    found = defaultdict(list)
    for hour, session, _, bits in HOURS.between(connection, span, [person]):
        found[session].append(MinuteSet(hour * 60, bits))

    in_span = editor_minutes.c.minute.between(span[0], span[1] - 1)
    saves = select(editor_minutes.c.minute).where(
        is_among(editor_minutes.c.place_id, places_of(person)), in_span
    )
    found[_EDITOR] = [MinuteSet(minute, 1) for minute in connection.scalars(saves)]
    return {session: minutes for session, own in found.items() if (minutes := union(own).within(span))}


def counts_of_days(connection: Connection, person: str, days: Sequence[Span]) -> list[Counts]:
    """The counts of each of these days, which must be in order."""
    span = days[0][0], days[-1][1]
    found = [Counter[int]() for _ in days]
    for session, minutes in minutes_in(connection, person, span).items():
        for index, part in minutes.split(days):
            found[index][session] += len(part)

    start, end = whole_hours(span)
    packs = select(request_packs.c.session_id, request_packs.c.figures).where(
        is_among(request_packs.c.session_id, sessions_of(person)),
        request_packs.c.hour.between(start, end - 1),
    )
    # A request is stored again as its answer grows, and counts once.
    requests: dict[tuple[int, int], int] = {}
    for session, figures in connection.execute(packs):
        for key, minute, *_ in unpack(figures):
            requests[session, key] = min(minute, requests.get((session, key), minute))
    for (session, _), minute in requests.items():
        for index, _ in MinuteSet(minute, 1).split(days):
            found[index][session] += 1

    return [
        {zlib.crc32(b"%d %d" % (session, day[0])): count for session, count in own.items()}
        for day, own in zip(days, found, strict=True)
    ]


def has_all_of(counts: Counts, others: Counts) -> bool:
    return all(counts.get(session, 0) >= count for session, count in others.items())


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
    while has_row(connection, _c.start_minute == start, _c.person == day.person):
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
        if unswept := minutes_in(connection, new, (0, furthest.kept_from)):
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
        (now,) = counts_of_days(connection, person, [day.span])
        if has_all_of(now, before):
            connection.execute(delete(day_totals).where(is_it))
        else:
            day.has_other_work = before.keys().isdisjoint(now)
            is_short = not (day.has_other_work or has_all_of(before, now))
            connection.execute(
                update(day_totals).where(is_it).values(record=_encoded(day), is_short=is_short)
            )
