"""What the store knows of the time that a report may lack."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from minutebook.common.clock import MINUTE
from minutebook.common.folders import is_absolute
from minutebook.config.settings import Settings
from minutebook.store.db.sql import is_of
from minutebook.store.db.tables import day_totals, hours, sessions
from minutebook.store.ledger import machines
from minutebook.store.ledger.rows import Rows
from minutebook.store.reports.swept import Following
from minutebook.store.sweep import retention, totals
from minutebook.store.sweep.retention import Retention
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Query


class Shortfalls(NamedTuple):
    machines: list[machines.Machine]
    # Work from before this minute may be gone without totals. It is 0 if that doesn't concern the range.
    lost_before: int = 0
    # The range's days that have totals, and those among them whose totals lack minutes that came later.
    swept_days: Collection[Span] = ()
    short_days: Collection[Span] = ()
    # Whether the filter names one of several roots of a project that has totals.
    names_a_root: bool = False


def read(connection: Connection, query: Query, settings: Settings, now: int) -> Shortfalls:
    span, filter = query.period.span, query.filter
    admitted = machines.load(connection, filter.person, filter.machine)
    swept = retention.swept_times(connection, filter.person).values()
    whole_from = max([Retention.of(settings, now).cutoff, *(time.deleted_before for time in swept)])
    lost_before = _lost_before(connection, query, whole_from) if span[0] < whole_from else 0
    if not any(totals.may_reach(time, span[0]) for time in swept):
        return Shortfalls(admitted, lost_before)

    days = select(*day_totals.c["start_minute", "end_minute", "is_short"]).where(
        totals.touching(span, filter.person)
    )
    found = connection.execute(days).all()
    names_a_root = False
    if found and filter.project and is_absolute(filter.project):
        following = Following(connection, span)
        stored = totals.load(connection, span, filter.person)
        names_a_root = any(following.is_one_of_several_roots(day, filter.project) for day in stored)
    return Shortfalls(
        admitted,
        lost_before,
        swept_days={(start, end) for start, end, _ in found},
        short_days={(start, end) for start, end, is_short in found if is_short},
        names_a_root=names_a_root,
    )


def _lost_before(connection: Connection, query: Query, whole_from: int) -> int:
    """`whole_from` is where retention begins. Totals, and days that aren't swept yet, may go further back."""
    start, person = query.period.span[0], query.filter.person
    first_hour = (
        select(func.min(hours.c.hour)).join_from(hours, sessions).where(is_of(sessions.c.person, person))
    )
    hour = connection.scalar(first_hour.where(hours.c.hour < whole_from // 60))
    firsts = [totals.first_minute(connection, person), None if hour is None else hour * 60]
    first_kept = min(
        (minute for minute in firsts if minute is not None and minute < whole_from), default=None
    )
    if first_kept is None:
        return whole_from

    began_earlier = exists().where(
        sessions.c.had_activity,
        sessions.c.created_at < first_kept * MINUTE,
        sessions.c.updated_at >= start * MINUTE,
        is_of(sessions.c.person, person),
    )
    return first_kept if start < first_kept and connection.scalar(select(began_earlier)) else 0


def is_swept(connection: Connection, session_id: str) -> bool:
    """Whether a session has lost minutes to the sweep, and hasn't got them back."""
    row = Rows(connection, [session_id]).get(session_id)
    if row is None or row.first_swept_minute is None:
        return False
    return row.first_swept_minute < retention.swept_time(connection, row.person).swept_before


def has_swept_days(connection: Connection, session_id: str) -> bool:
    row = Rows(connection, [session_id])[session_id]
    if row.first_swept_minute is None:
        return False
    life = row.first_swept_minute, row.updated_at // MINUTE + 1
    return bool(connection.scalar(select(exists().where(totals.touching(life, row.person)))))
