"""Read the ledger as the timeline's input."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    Connection,
    Executable,
    Integer,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    text,
)

from minutebook.common.clock import MINUTE
from minutebook.store.hours import hour_spans
from minutebook.store.rows import Rows, SessionRow
from minutebook.store.sql import chunks
from minutebook.store.tables import FALLS_BACK, activity, contexts, sessions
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
    activity.c.minute_bucket >= bindparam("start"), activity.c.minute_bucket < bindparam("end")
)
_FIRST_FROM = select(func.min(activity.c.minute_bucket)).where(activity.c.minute_bucket >= bindparam("start"))
_OWNERS = select(
    sessions.c.key,
    sessions.c.id,
    sessions.c.lineage,
    sessions.c.agent,
    sessions.c.machine,
    sessions.c.person,
).where(sessions.c.key.in_(bindparam("keys", expanding=True)))
_CONTEXTS = select(contexts).where(contexts.c.id.in_(bindparam("keys", expanding=True)))
_FALLBACKS = select(sessions).where(
    text(FALLS_BACK),
    sessions.c.created_at < bindparam("end"),
    func.coalesce(sessions.c.last_activity_at, sessions.c.ended_at) > bindparam("start"),
)

# Minutes per statement. Between statements, a server answers its other requests.
_STEP = 7 * 1440
_LAST_MINUTE = 2**31 - 1

_Spans = dict[tuple[int, int], list[Span]]


def between(connection: Connection, span: Span) -> list[Work]:
    """Everyone's work in these minutes, with the fallback spans that reach into them."""
    start, end = (min(max(minute, 0), _LAST_MINUTE) for minute in span)
    found: _Spans = {}
    while True:
        first = connection.scalar(_FIRST_FROM, {"start": start})
        if first is None or first >= end:
            break
        start = min(first + _STEP, end)
        _unfold(connection.execute(_HOURS_BETWEEN, {"start": first, "end": start}), found)
    fallbacks = connection.execute(_FALLBACKS, {"start": span[0] * MINUTE, "end": span[1] * MINUTE})
    return [*_label(connection, found), *_fall_back(SessionRow(*values) for values in fallbacks)]


def _unfold(hours: Iterable[Sequence[int]], found: _Spans) -> None:
    for session_key, context_id, hour, bits in hours:
        found.setdefault((session_key, context_id), []).extend(hour_spans(hour, bits))


def _label(connection: Connection, found: _Spans) -> Iterator[Work]:
    owners = _by_key(connection, _OWNERS, {session_key for session_key, _ in found})
    contexts = _by_key(connection, _CONTEXTS, {context_id for _, context_id in found})
    for (session_key, context_id), spans in found.items():
        _, session_id, lineage, agent, machine, person = owners[session_key]
        context = contexts[context_id]
        yield Work(
            session_id=session_id,
            lineage=lineage or session_id,
            agent=agent,
            machine=machine,
            person=person,
            project=context.project,
            root=context.root,
            branch=context.branch,
            unattended=context.unattended,
            spans=spans,
        )


def _by_key(connection: Connection, statement: Executable, keys: set[int]) -> dict[int, Any]:
    found = {}
    for some in chunks(list(keys)):
        for row in connection.execute(statement, {"keys": some}):
            found[row[0]] = row
    return found


def of_session(connection: Connection, session_id: str) -> list[Work]:
    row = Rows(connection, [session_id])[session_id]
    found: _Spans = {}
    _unfold(connection.execute(_HOURS.where(activity.c.session_id == row.key)), found)
    return [*_label(connection, found), *_fall_back([row])]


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
