"""Read the requests of a span, each once, however often it was written, forked or replayed.

A copy has its original's time, or else is in the same session or in a fork that names its origin. So the
sessions of the span are read whole, with their forks' families. Nothing depends on the order of syncing.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from minutebook.common.cancellation import stop_if_cancelled, until_cancelled
from minutebook.messages import RequestFigures
from minutebook.store.db.sql import KEYS, by_keys, is_among, is_among_keys, is_of, key_list
from minutebook.store.db.tables import models, request_packs, sessions
from minutebook.store.ledger.requests import Model, unpack
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.store.reports.scans import whole_hours
from minutebook.timeline.minute_sets import subtract
from minutebook.timeline.work import Query, Work, group

_c = request_packs.c
_IN_HOURS = select(_c.session_id).where(_c.hour >= bindparam("start"), _c.hour < bindparam("end"))
_PACKS = select(_c.session_id, _c.witness, _c.model_id, _c.figures).where(is_among_keys(_c.session_id))
_BY_KEY = select(sessions).where(sessions.c.key.in_(KEYS))
_ORIGINS = select(sessions).where(sessions.c.id.in_(KEYS))
_FORKS = select(sessions).where(sessions.c.origin_id.in_(KEYS))
_SHARDS = 61

# Its minute, its model's id, and its five kinds of token.
StoredRequest = tuple[int, ...]
# A request as one file or post has it: the witness, the session's key, and the request.
_Copy = tuple[int, int, StoredRequest]


class _Pack(NamedTuple):
    session: int
    witness: int
    model: int
    requests: list[RequestFigures]


class SessionRequests(NamedTuple):
    # It stands in where the session has no work to tell the project by.
    blank: Work
    title: str | None
    # In order of time.
    requests: list[StoredRequest]


class FoundRequests(NamedTuple):
    sessions: list[SessionRequests]
    models: dict[int, Model]


def between(connection: Connection, query: Query, session_id: str | None = None) -> FoundRequests:
    """The requests of a query's days. Projects are named later, so the caller must filter by that."""
    span, filter = query.period.span, query.filter
    start, end = whole_hours(span)
    person = filter.person
    if session_id:
        row = Rows(connection, [session_id])[session_id]
        first, last = connection.execute(
            select(func.min(_c.hour), func.max(_c.hour)).where(_c.session_id == row.key)
        ).one()
        start, end, person = max(start, first or 0), min(end, (last or 0) + 1), person or row.person
    in_span = select(sessions).where(is_among(sessions.c.key, _IN_HOURS), is_of(sessions.c.person, person))
    rows = [SessionRow(*values) for values in connection.execute(in_span, {"start": start, "end": end})]
    by_session = _without_copies(connection, _with_origins(connection, rows))

    found = []
    for row in rows:
        is_wanted = session_id in (None, row.id) and filter.agent in (None, row.agent)
        every = sorted(by_session[row.key])
        own = []
        for first, last in subtract([span], query.swept.spans.get(row.person, ())):
            own += every[bisect_left(every, (first,)) : bisect_left(every, (last,))]
        if own and is_wanted and filter.machine in (None, row.machine):
            found.append(SessionRequests(row.as_work(), row.title, own))
    known = {key: Model(name, conditions) for key, _, name, conditions in connection.execute(select(models))}
    return FoundRequests(found, known)


def keys_from(connection: Connection, session_keys: Collection[int], minute: int) -> set[int]:
    """The keys of the requests from this minute on, in these sessions and in their forks' families."""
    rows = [SessionRow(*values) for values in by_keys(connection, _BY_KEY, session_keys)]
    rows += [SessionRow(*values) for values in by_keys(connection, _FORKS, [row.id for row in rows])]
    family = key_list(row.key for row in _with_origins(connection, rows))
    later = connection.execute(_PACKS.where(_c.hour >= minute // 60), {"keys": family})
    return {request[0] for pack in later for request in unpack(pack.figures) if request[1] >= minute}


def _with_origins(connection: Connection, rows: Collection[SessionRow]) -> Collection[SessionRow]:
    """These sessions, the origins of the forks among them, and those origins' other forks."""
    found = {row.id: row for row in rows}
    asked: set[str | None] = {None}
    while origins := {row.origin_id for row in found.values()} - asked:
        asked |= origins
        for statement in (_ORIGINS, _FORKS):
            for values in by_keys(connection, statement, origins):
                found[values.id] = SessionRow(*values)
    return found.values()


def _without_copies(
    connection: Connection, rows: Collection[SessionRow]
) -> defaultdict[int, list[StoredRequest]]:
    """These sessions' requests, by their keys. Nobody's request is ever taken for another person's."""
    packs = defaultdict(list)
    for session, *pack in connection.execute(_PACKS, {"keys": key_list(row.key for row in rows)}):
        packs[session].append(pack)
    found: defaultdict[int, list[StoredRequest]] = defaultdict(list)
    # Where a fork's copy is like its original in every way, the first in this order has it.
    in_order = sorted(rows, key=lambda row: (row.origin_id is not None, row.created_at, row.id))
    for own in group(in_order, lambda row: row.person).values():
        unpacked = [
            _Pack(row.key, witness, model, unpack(figures))
            for row in until_cancelled(own)
            for witness, model, figures in packs[row.key]
        ]
        _add_once_each(unpacked, found)
    return found


def _add_once_each(packs: list[_Pack], found: defaultdict[int, list[StoredRequest]]) -> None:
    """Few requests have a copy, so only those are compared."""
    repeated = _repeated_keys(packs)
    best: dict[int, _Copy] = {}
    while packs:
        # From the last on, so that each is freed in its turn.
        session, witness, model, requests = packs.pop()
        stop_if_cancelled()
        found[session] += [
            (minute, model, given, read, written, written_1h, output)
            for key, minute, given, read, written, written_1h, output in requests
            if key not in repeated
        ]
        for key, minute, *tokens in reversed(requests) if repeated else ():
            if key in repeated:
                copy = witness, session, (minute, model, *tokens)
                best[key] = _united(copy, best[key]) if key in best else copy
    for _, session, request in best.values():
        found[session].append(request)


def _repeated_keys(packs: list[_Pack]) -> set[int]:
    # By a part of the key. One set of years' requests would stop every thread as it grows.
    shards = [set[int]() for _ in range(_SHARDS)]
    repeated: set[int] = set()
    for pack in until_cancelled(packs):
        for request in pack.requests:
            key = request[0]
            seen = shards[key % _SHARDS]
            if key in seen:
                repeated.add(key)
            seen.add(key)
    return repeated


def _united(*copies: _Copy) -> _Copy:
    """A main transcript beats a subagent's replay. Then the earliest time wins, and the largest figures."""
    witness, session, (minute, *_) = min(copies, key=lambda copy: (-copy[0], copy[2][0]))
    _, _, (_, *figures) = max(copies, key=lambda copy: (copy[0], copy[2][-1], copy[2][2:]))
    return witness, session, (minute, *figures)
