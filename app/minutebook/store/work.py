"""Read the ledger as the timeline's input. Kinds and projects are judged here, on every reading."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, Integer, bindparam, cast, func, literal_column, select, text

from minutebook.common.clock import MINUTE
from minutebook.store import corrections
from minutebook.store.contexts import load_contexts
from minutebook.store.folders import load_map, whereabouts
from minutebook.store.kinds import KindSorter
from minutebook.store.rows import Rows, SessionRow
from minutebook.store.sql import KEYS, by_keys
from minutebook.store.tables import FALLS_BACK, Driver, activity, marks, sessions
from minutebook.timeline.corrections import ALL_TIME, Corrected, CorrectionRow, apply
from minutebook.timeline.projects import ProjectMap, Whereabouts
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Work

# The database folds each hour of a session into 60 bits, so Python sees far fewer rows than minutes.
_SIXTY = literal_column("60", Integer)
_HOUR = activity.c.minute_bucket // _SIXTY
_BIT = cast(literal_column("1"), BigInteger).bitwise_lshift(activity.c.minute_bucket % _SIXTY)
_HOURS = select(
    activity.c.session_id, activity.c.context_id, _HOUR, cast(func.sum(_BIT), BigInteger)
).group_by(_HOUR, activity.c.session_id, activity.c.context_id)
_HOURS_BETWEEN = _HOURS.where(
    activity.c.minute_bucket >= bindparam("start") * _SIXTY,
    activity.c.minute_bucket < bindparam("end") * _SIXTY,
)
_MARKS = select(
    marks.c.session_id,
    marks.c.context_id,
    marks.c.hour,
    marks.c.driver,
    marks.c.worked,
    marks.c.acts,
    marks.c.running,
).where(marks.c.driver != int(Driver.UNKNOWN))
_MARKS_BETWEEN = _MARKS.where(marks.c.hour >= bindparam("start"), marks.c.hour < bindparam("end"))
_FIRST_HOURS = select(
    select(func.min(activity.c.minute_bucket) // _SIXTY)
    .where(activity.c.minute_bucket >= bindparam("start") * _SIXTY)
    .scalar_subquery(),
    select(func.min(marks.c.hour)).where(marks.c.hour >= bindparam("start")).scalar_subquery(),
)
_OWNERS = select(
    sessions.c.key, sessions.c.id, sessions.c.lineage, sessions.c.agent, sessions.c.machine, sessions.c.person
).where(sessions.c.key.in_(KEYS))
_FALLBACKS = select(sessions).where(
    text(FALLS_BACK),
    sessions.c.created_at < bindparam("end"),
    func.coalesce(sessions.c.last_activity_at, sessions.c.ended_at) > bindparam("start"),
)

# Hours per statement. Between statements, a server answers its other requests.
_STEP = 7 * 24
_LAST_HOUR = (2**31 - 1) // 60


class FoundWork(NamedTuple):
    """`work` and `added` are what the `corrections` make of the `evidence`."""

    work: list[Work]
    added: list[Work]
    projects: ProjectMap
    evidence: list[Work]
    corrections: list[CorrectionRow]


def between(connection: Connection, span: Span, scripts_are_attended: bool) -> FoundWork:
    """Everyone's work in the hours that these minutes touch, with the fallback spans that reach into them."""
    start = min(max(span[0] // 60, 0), _LAST_HOUR)
    end = min(math.ceil(span[1] / 60), _LAST_HOUR)
    kinds = KindSorter(scripts_are_attended)
    while start < end:
        next_hours = connection.execute(_FIRST_HOURS, {"start": start}).one()
        first = min((hour for hour in next_hours if hour is not None), default=end)
        if first >= end:
            break
        start = min(first + _STEP, end)
        hours = {"start": first, "end": start}
        kinds.add(
            connection.execute(_MARKS_BETWEEN, hours).all(), connection.execute(_HOURS_BETWEEN, hours).all()
        )
    fallbacks = connection.execute(_FALLBACKS, {"start": span[0] * MINUTE, "end": span[1] * MINUTE})
    return _label(connection, kinds, [SessionRow(*values) for values in fallbacks], span)


def of_session(connection: Connection, session_id: str, scripts_are_attended: bool) -> FoundWork:
    row = Rows(connection, [session_id])[session_id]
    kinds = KindSorter(scripts_are_attended)
    kinds.add(
        connection.execute(_MARKS.where(marks.c.session_id == row.key)).all(),
        connection.execute(_HOURS.where(activity.c.session_id == row.key)).all(),
    )
    return _label(connection, kinds, [row], ALL_TIME)


def _label(
    connection: Connection, kinds: KindSorter, may_fall_back: Iterable[SessionRow], span: Span
) -> FoundWork:
    projects = load_map(connection)
    session_keys = kinds.session_keys()
    owners = {row[0]: row for row in by_keys(connection, _OWNERS, session_keys)}
    contexts = load_contexts(connection, kinds.context_ids())
    folders = whereabouts(connection, projects, session_keys)
    found = []
    for (session_key, context_id, unattended), minutes in kinds.finish(contexts).items():
        _, session_id, lineage, agent, machine, person = owners[session_key]
        context = contexts[context_id]
        work = Work(
            session_id=session_id,
            lineage=lineage or session_id,
            agent=agent,
            machine=machine,
            person=person,
            project=context.project,
            root=context.root,
            branch=context.branch,
            unattended=unattended,
            spans=minutes.worked,
            acts=minutes.acts,
            unknown=minutes.unknown,
            running=minutes.running,
        )
        found += projects.assign(work, folders[session_key])
    for work in _fall_back(may_fall_back):
        found += projects.assign(work, Whereabouts())
    # Whole hours were read.
    in_force = corrections.of_time(connection, (span[0] - 60, span[1] + 60))
    corrected = apply(found, in_force) if in_force else Corrected(found, [])
    return FoundWork(corrected.work, corrected.added, projects, found, in_force)


def _fall_back(rows: Iterable[SessionRow]) -> Iterator[Work]:
    for row in rows:
        ends = [instant for instant in (row.last_activity_at, row.ended_at) if instant is not None]
        if row.had_activity or not ends:
            continue
        start = row.created_at // MINUTE
        end = math.ceil(min(ends) / MINUTE)
        if start < end:
            yield Work(
                session_id=row.id,
                lineage=row.id,
                agent=row.agent,
                machine=row.machine,
                person=row.person,
                project=row.project,
                root=row.cwd,
                branch=row.branch or "",
                estimated=True,
                spans=[(start, end)],
            )
