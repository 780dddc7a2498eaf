"""What only a bill needs to know of sessions: how each began, and where their time may be missing."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, func, null, select

from minutebook.common.clock import MINUTE, MINUTES_A_DAY, milliseconds
from minutebook.config.settings import Settings
from minutebook.store import people
from minutebook.store.billing import corrections
from minutebook.store.db.sql import KEYS, by_keys, is_of
from minutebook.store.db.tables import (
    activity,
    checkpoints,
    corrections as correction_table,
    editor_minutes,
    hours,
    sessions,
)
from minutebook.store.ledger import machines
from minutebook.store.ledger.rows import SessionRow
from minutebook.store.reports import work
from minutebook.store.sweep import retention, totals
from minutebook.store.sweep.retention import Retention, SweptTime
from minutebook.timeline.corrections import apply
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.projects import ProjectMap, login_of
from minutebook.timeline.work import Filter, Query, Work, stand_in

_FIRST_STORED = (
    select(func.min(activity.c.minute_bucket))
    .where(activity.c.session_id == sessions.c.key)
    .scalar_subquery()
)
_FIRST_MINUTE = func.coalesce(sessions.c.first_swept_minute, _FIRST_STORED, sessions.c.created_at // MINUTE)
_LABELS = select(*sessions.c["id", "title", "project", "cwd", "person", "machine"], _FIRST_MINUTE).where(
    sessions.c.id.in_(KEYS)
)


class SessionLabel(NamedTuple):
    """A session's title, and where and when it began."""

    title: str | None
    project: str
    root: str
    first_minute: int


def session_labels(
    connection: Connection, session_ids: set[str], projects: ProjectMap
) -> dict[str, SessionLabel]:
    labels = {}
    for session_id, title, project, cwd, person, machine, minute in by_keys(connection, _LABELS, session_ids):
        root, _ = projects.place(login_of(person, machine), cwd, cwd)
        labels[session_id] = SessionLabel(title, project, root, minute)
    return labels


def first_minute(connection: Connection) -> int | None:
    """A minute that no work, editor time, added time or swept day is earlier than."""
    is_added = correction_table.c.kind == "add"
    firsts = [
        totals.first_minute(connection),
        connection.scalar(select(func.min(hours.c.hour) * 60)),
        connection.scalar(select(func.min(editor_minutes.c.minute))),
        connection.scalar(select(func.min(correction_table.c.start_minute)).where(is_added)),
    ]
    return min((minute for minute in firsts if minute is not None), default=None)


# How long after its last work for a client a machine is still expected to sync, in minutes.
MONTH = 31 * MINUTES_A_DAY


class Gaps(NamedTuple):
    now: int
    # Those that the query's filter admits.
    machines: list[machines.Machine]
    # Of those whose machines are behind: their work before the range, in the month before its end.
    earlier_work: list[Work]
    # Work that was swept, or skipped as too old. Its minutes only say within which times it lay.
    expired: list[Work]
    # Those who have had a member's token since before the range's end, and have no time of any kind.
    never_delivered: list[str]


def read_gaps(connection: Connection, query: Query, settings: Settings, now: int) -> Gaps:
    """The query must have its swept days."""
    start, end = query.period.span
    end = min(end, now // MINUTE)
    admitted = machines.load(connection, query.filter.person, query.filter.machine)
    earlier_work = []
    if end - MONTH < start:
        for person in {machine.person for machine in admitted if machine.is_behind(end)}:
            found = work.between(connection, (end - MONTH, start), True, Filter(person=person))
            earlier_work += [part for part in found.work if part.is_an_agents]
    expired = [*_swept(query), *_without_totals(connection, query, settings, now)]
    silent = people.members_without_time(connection, query.period.span[1] * MINUTE, query.filter.person)
    return Gaps(now, admitted, earlier_work, expired, silent)


def _swept(query: Query) -> Iterator[Work]:
    for day in query.swept.days:
        for project in day.projects:
            minutes = project.figures.minutes
            if minutes["focus_minutes"] or minutes["active_minutes"] > project.ignored_minutes:
                yield stand_in(day.person, project.name, MinuteSet.of([day.span]))


def _without_totals(connection: Connection, query: Query, settings: Settings, now: int) -> list[Work]:
    """From each session's start to its first known minute, and the parts of files that weren't admitted."""
    filter, kept = query.filter, Retention.of(settings, now)
    swept = retention.swept_times(connection, filter.person)
    start = query.period.span[0]
    end = min(query.period.span[1], max([kept.cutoff, *(time.deleted_before for time in swept.values())]))
    if start >= end:
        return []

    first_swept = sessions.c.first_swept_minute if settings.keep_totals else null()
    lives = select(sessions, func.coalesce(first_swept, _FIRST_STORED)).where(
        sessions.c.had_activity,
        sessions.c.created_at < end * MINUTE,
        sessions.c.updated_at >= start * MINUTE,
        is_of(sessions.c.person, filter.person),
    )
    found = []
    for *values, first in connection.execute(lives):
        row = SessionRow(*values)
        found.append(
            (row, (row.created_at // MINUTE, row.updated_at // MINUTE + 1 if first is None else first))
        )
    files = (
        select(sessions, *checkpoints.c["first_minute", "mtime_ns", "expired_before"])
        .join_from(checkpoints, sessions, checkpoints.c.session_id == sessions.c.id)
        .where(checkpoints.c.first_minute < checkpoints.c.expired_before, first_swept.is_(None))
        .where(is_of(sessions.c.person, filter.person))
    )
    for *values, first, mtime_ns, expired_before in connection.execute(files):
        last = max(first, milliseconds(mtime_ns) // MINUTE)
        found.append((SessionRow(*values), (first, min(expired_before, last + 1))))

    @cache
    def whole_from(person: str) -> int:
        return max(
            retention.first_kept(connection, person, kept), swept.get(person, SweptTime()).deleted_before
        )

    lost = [
        replace(
            row.as_work(), minutes=MinuteSet.of([(max(first, start), min(last, end, whole_from(row.person)))])
        )
        for row, (first, last) in found
    ]
    corrected = apply([part for part in lost if part.minutes], corrections.of_time(connection, (start, end)))
    return query.select(part for part in corrected if part.is_an_agents and not part.ignored)
