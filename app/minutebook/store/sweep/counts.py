"""How much evidence a person's days have, which tells whether a swept day has come back whole."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, Select, select

from minutebook.store.db.sql import is_among
from minutebook.store.db.tables import editor_minutes, editor_places, request_packs, sessions
from minutebook.store.ledger.requests import unpack
from minutebook.store.reports.scans import HOURS, whole_hours
from minutebook.timeline.minute_sets import MinuteSet, union
from minutebook.timeline.spans import Span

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
    for rows in HOURS.between(connection, span, [person]):
        for hour, session, _, bits in rows:
            found[session].append(MinuteSet(hour * 60, bits))

    in_span = editor_minutes.c.minute.between(span[0], span[1] - 1)
    saves = select(editor_minutes.c.minute).where(
        is_among(editor_minutes.c.place_id, places_of(person)), in_span
    )
    found[_EDITOR] = [MinuteSet(minute, 1) for minute in connection.scalars(saves)]
    return {session: minutes for session, own in found.items() if (minutes := union(own).within(span))}


def of_days(connection: Connection, person: str, days: Sequence[Span]) -> list[Counts]:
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
