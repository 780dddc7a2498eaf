"""What the store knows of the evidence that a range may lack."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from minutebook.common.clock import MINUTE, MINUTES_A_DAY, milliseconds
from minutebook.store.db.sql import is_of
from minutebook.store.db.tables import activity, checkpoints, sessions
from minutebook.store.ledger import machines, retention
from minutebook.store.reports import work
from minutebook.timeline.spans import Span, intersect, join
from minutebook.timeline.work import Filter, Query, Work

# How long after its last work for a client a machine is still expected to sync, in minutes.
MONTH = 31 * MINUTES_A_DAY
_FIRST_STORED = (
    select(func.min(activity.c.minute_bucket))
    .where(activity.c.session_id == sessions.c.key)
    .scalar_subquery()
)


class Gaps(NamedTuple):
    now: int
    # Those that the query's filter admits.
    machines: list[machines.Machine]
    # Of those whose machines are behind: their work before the range, in the month before its end.
    earlier_work: list[Work]
    # Where work is known to have been, and retention has taken it.
    expired: list[Span]


def read(connection: Connection, query: Query, retention_days: int, now: int) -> Gaps:
    start, end = query.period.span
    end = min(end, now // MINUTE)
    admitted = machines.load(connection, query.filter.person, query.filter.machine)
    earlier_work = []
    if end - MONTH < start:
        for person in {machine.person for machine in admitted if machine.is_behind(end)}:
            earlier_work += work.between(connection, (end - MONTH, start), True, Filter(person=person)).work
    cutoff = max(retention.deleted_before(connection), retention.first_kept_minute(retention_days, now))
    expired = (
        _expired(connection, query.filter, (start, min(end, cutoff))) if start < min(end, cutoff) else []
    )
    return Gaps(now, admitted, earlier_work, expired)


def _expired(connection: Connection, filter: Filter, span: Span) -> list[Span]:
    """From each session's start to its first stored minute, and the parts of files that weren't admitted."""
    start, end = span
    lives = select(sessions.c.created_at, sessions.c.updated_at, _FIRST_STORED).where(
        sessions.c.had_activity,
        sessions.c.created_at < end * MINUTE,
        sessions.c.updated_at >= start * MINUTE,
        is_of(sessions.c.person, filter.person),
        is_of(sessions.c.machine, filter.machine),
    )
    found = [
        (created_at // MINUTE, updated_at // MINUTE + 1 if first is None else first)
        for created_at, updated_at, first in connection.execute(lives)
    ]
    files = select(*checkpoints.c["first_minute", "mtime_ns", "expired_before"]).where(
        checkpoints.c.first_minute < checkpoints.c.expired_before,
        is_of(checkpoints.c.person, filter.person),
        is_of(checkpoints.c.machine, filter.machine),
    )
    for first, mtime_ns, expired_before in connection.execute(files):
        found.append((first, min(expired_before, max(first, milliseconds(mtime_ns) // MINUTE) + 1)))
    return intersect(join((first, last) for first, last in found if first < last), [span])
