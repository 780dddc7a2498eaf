"""Read the ledger as the timeline's input. Kinds and projects are judged here, on every reading."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, func, select, text

from minutebook.common.cancellation import until_cancelled
from minutebook.common.clock import MINUTE
from minutebook.common.folders import project_folder
from minutebook.common.values import clamped
from minutebook.store.billing import corrections
from minutebook.store.db.sql import InBulk, is_among_keys
from minutebook.store.db.tables import FALLS_BACK, Driver, sessions
from minutebook.store.ledger.contexts import load_contexts
from minutebook.store.ledger.folders import whereabouts
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.store.reports import editor_time
from minutebook.store.reports.scans import (
    HOURS,
    MARKS,
    StoredMarks,
    StoredMinutes,
    people_to_read,
    sort_by_kind,
    whole_hours,
)
from minutebook.timeline.corrections import ALL_TIME, CorrectionRow, apply
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, Span
from minutebook.timeline.projects import Whereabouts, has_a_name, login_of
from minutebook.timeline.work import AgentTime, Filter, Query, Work

_EVERYTHING = Filter()
_OWNERS = InBulk(
    select(*sessions.c["key", "id", "lineage_id", "agent", "machine", "person"]).where(
        is_among_keys(sessions.c.key)
    )
)
_FALLBACKS = select(sessions).where(
    text(FALLS_BACK),
    sessions.c.created_at < bindparam("end"),
    func.coalesce(sessions.c.last_activity_at, sessions.c.ended_at) > bindparam("start"),
)


class FoundWork(NamedTuple):
    """What a reading found. `work` is what the `corrections` make of the `evidence`, with added time."""

    work: list[Work]
    evidence: list[Work]
    corrections: list[CorrectionRow]


def between(
    connection: Connection,
    span: Span,
    scripts_are_attended: bool,
    filter: Filter = _EVERYTHING,
    gap: int | None = None,
) -> FoundWork:
    """The work in the hours that these minutes touch. With the `gap` of blocks, it has editor time too.

    It has all the work of each person whom the filter may admit, since an act attends to any project.
    """
    people = people_to_read(connection, filter)
    stored = StoredMinutes(HOURS.between(connection, span, people))
    marks = StoredMarks(MARKS.between(connection, span, people))
    start, end = (hour * 60 for hour in whole_hours(span))
    fallbacks = connection.execute(_FALLBACKS, {"start": start * MINUTE, "end": end * MINUTE})
    may_fall_back = [SessionRow(*values) for values in fallbacks if people is None or values.person in people]
    evidence = _label(connection, stored, marks, may_fall_back, (start, end), scripts_are_attended)
    if gap is not None:
        evidence += list(editor_time.between(connection, (clamped(start), clamped(end)), people, evidence))
    found = _corrected(connection, evidence, (start, end), gap or 0)
    return found._replace(work=[part for part in found.work if filter.person in (None, part.person)])


def of_session(connection: Connection, session_id: str, scripts_are_attended: bool) -> FoundWork:
    row = Rows(connection, [session_id])[session_id]
    stored = StoredMinutes(HOURS.of_session(connection, row.key))
    marks = StoredMarks(MARKS.of_session(connection, row.key))
    evidence = _label(connection, stored, marks, [row], ALL_TIME, scripts_are_attended)
    found = _corrected(connection, evidence, ALL_TIME)
    return found._replace(work=[part for part in found.work if part.is_an_agents])


def agents_in(connection: Connection, query: Query) -> list[AgentTime]:
    """Each agent's active minutes alone, which are much less to read. The filter must have no project."""
    filter = query.filter
    stored = StoredMinutes(HOURS.between(connection, query.period.span, people_to_read(connection, filter)))
    owners = {row[0]: row for row in _OWNERS.by_keys(connection, {session for session, _ in stored})}
    found = []
    for session, _, minutes in stored.sets():
        _, session_id, lineage, agent, machine, person = owners[session]
        if filter.agent in (None, agent) and filter.machine in (None, machine):
            found.append((person, lineage or session_id, minutes))
    return found


def without_agents(connection: Connection, query: Query) -> list[Work]:
    """Editor time and added time alone, which are much less to read."""
    start, end = span = query.period.span
    people = people_to_read(connection, query.filter)
    saved = list(editor_time.between(connection, (clamped(start), clamped(end)), people, []))
    return query.select(part for part in _corrected(connection, saved, span).work if not part.ignored)


def _label(
    connection: Connection,
    stored: StoredMinutes,
    marks: StoredMarks,
    may_fall_back: Iterable[SessionRow],
    span: Span,
    scripts_are_attended: bool,
) -> list[Work]:
    keys = [*stored, *marks]
    contexts = load_contexts(connection, {key[1] for key in keys})
    owners = {row[0]: row for row in _OWNERS.by_keys(connection, {key[0] for key in keys})}
    roots = {
        key: project_folder(context.root)
        for key, context in contexts.items()
        if has_a_name(context.project, context.root)
    }
    found = []
    # These have only a folder. Each has its session's key, unless it is a fallback span.
    unnamed: list[tuple[Work, int | None]] = []
    by_kind = sort_by_kind(stored, marks, contexts, scripts_are_attended)
    for (session_key, context_id, driver), minutes in until_cancelled(by_kind.items()):
        _, session_id, lineage, agent, machine, person = owners[session_key]
        context = contexts[context_id]
        by_script = driver == Driver.SCRIPT
        work = Work(
            session_id=session_id,
            lineage=lineage or session_id,
            agent=agent,
            machine=machine,
            person=person,
            project=context.project,
            root=roots.get(context_id, context.root),
            branch=context.branch,
            unattended=driver != Driver.PERSON,
            minutes=minutes.worked,
            acts=NO_MINUTES if by_script else minutes.acts,
            by_script=by_script,
            script_prompts=minutes.acts if by_script else NO_MINUTES,
            unknown=minutes.unknown,
            running=minutes.running,
        )
        if context_id in roots:
            found.append(work)
        else:
            unnamed.append((work, session_key))
    unnamed += [(work, None) for work in _fall_back(may_fall_back, span)]
    return [*found, *_name(connection, unnamed)]


def _corrected(connection: Connection, evidence: list[Work], span: Span, gap: int = 0) -> FoundWork:
    in_force = corrections.of_time(connection, span)
    return FoundWork(apply(evidence, in_force, gap) if in_force else evidence, evidence, in_force)


def _name(connection: Connection, unnamed: list[tuple[Work, int | None]]) -> Iterator[Work]:
    if not unnamed:
        return
    session_keys = {key for _, key in unnamed if key is not None}
    logins = {login_of(work.person, work.machine) for work, _ in unnamed}
    projects, folders = whereabouts(connection, session_keys, logins)
    for work, key in unnamed:
        yield from projects.assign(work, Whereabouts() if key is None else folders[key])


def _fall_back(rows: Iterable[SessionRow], span: Span) -> Iterator[Work]:
    for row in rows:
        ends = [instant for instant in (row.last_activity_at, row.ended_at) if instant is not None]
        if row.had_activity or not ends:
            continue
        start = max(row.created_at // MINUTE, span[0])
        end = min(math.ceil(min(ends) / MINUTE), span[1])
        if start < end:
            yield replace(row.as_work(), estimated=True, minutes=MinuteSet.of([(start, end)]))
