"""The requests to models. Each is stored once, wherever and however often it was written."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, Dialect, case, select, tuple_

from minutebook.common.digests import digest
from minutebook.messages.delivery import RequestFigures
from minutebook.store.rows import SessionRow
from minutebook.store.sql import KEYS, by_keys, dialect_insert, find_or_add
from minutebook.store.tables import Witness, models, requests, sessions
from minutebook.timeline.minute_sets import NO_MINUTES
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Filter, Work

_c = requests.c
_TOKENS = ("input", "cache_read", "cache_write", "cache_write_1h", "output")


class Model(NamedTuple):
    name: str
    conditions: str


class RequestBatch(NamedTuple):
    row: SessionRow
    witness: Witness
    model: Model
    requests: Sequence[RequestFigures]


def add(connection: Connection, batches: Sequence[RequestBatch]) -> None:
    if not batches:
        return
    model_ids, _ = find_or_add(connection, models, (batch.model for batch in batches))
    # A cold sync writes many of these, so they go to the driver as plain tuples.
    rows = []
    for batch in batches:
        session_key, witness, model_id = batch.row.key, int(batch.witness), model_ids[batch.model]
        # Nobody can replace another person's figures.
        salt = int(digest(batch.row.person)[:15], 16)
        rows += [
            (session_key, minute, key ^ salt, witness, model_id, given, read, written, written_1h, output)
            for key, minute, given, read, written, written_1h, output in batch.requests
        ]
    connection.exec_driver_sql(_add_or_replace(connection.dialect), rows)


@lru_cache(maxsize=4)
def _add_or_replace(dialect: Dialect) -> str:
    """A main transcript beats a subagent's replay. Then the earliest time wins, and the largest figures."""
    statement = dialect_insert(requests, dialect.name == "sqlite")
    new = statement.excluded
    is_earlier = tuple_(new.witness, _c.minute) > tuple_(_c.witness, new.minute)
    sizes = [tuple_(each.witness, each.output, *(each[name] for name in _TOKENS[:-1])) for each in (new, _c)]
    is_larger = sizes[0] > sizes[1]
    changes = {name: case((is_earlier, new[name]), else_=_c[name]) for name in ("session_id", "minute")}
    for name in ("witness", "model_id", *_TOKENS):
        changes[name] = case((is_larger, new[name]), else_=_c[name])
    statement = statement.on_conflict_do_update(
        index_elements=[_c.key], set_=changes, where=is_earlier | is_larger
    )
    return str(statement.compile(dialect=dialect))


class SessionRequests(NamedTuple):
    # It stands in where the session has no work to tell the project by.
    blank: Work
    title: str | None
    # In order of time. Each has its minute, its model's id, and its five kinds of token.
    requests: list[Sequence[int]]


class FoundRequests(NamedTuple):
    sessions: list[SessionRequests]
    models: dict[int, Model]


def between(connection: Connection, span: Span, only: Filter, session_id: str | None = None) -> FoundRequests:
    """A project is known only on reading, so that part of the filter is the caller's."""
    wanted = {"id": session_id, "person": only.person, "agent": only.agent, "machine": only.machine}
    owners = select(sessions.c.key).where(
        *(sessions.c[name] == each for name, each in wanted.items() if each)
    )
    start, end = (min(max(minute, 0), 2**31 - 1) for minute in span)
    statement = (
        select(_c.session_id, _c.minute, _c.model_id, *(_c[name] for name in _TOKENS))
        .where(_c.session_id.in_(owners), _c.minute >= start, _c.minute < end)
        .order_by(_c.session_id, _c.minute)
    )
    by_session: dict[int, list[Sequence[int]]] = {}
    # Between batches, a server answers its other requests.
    for rows in connection.execute(statement.execution_options(yield_per=5000)).partitions():
        for row in rows:
            by_session.setdefault(row[0], []).append(row[1:])
    known = {key: Model(name, conditions) for key, _, name, conditions in connection.execute(select(models))}
    return FoundRequests(list(_with_sessions(connection, by_session)), known)


def _with_sessions(
    connection: Connection, by_session: dict[int, list[Sequence[int]]]
) -> Iterable[SessionRequests]:
    for values in by_keys(connection, select(sessions).where(sessions.c.key.in_(KEYS)), by_session):
        row = SessionRow(*values)
        blank = Work(
            session_id=row.id,
            lineage=row.id,
            agent=row.agent,
            machine=row.machine,
            person=row.person,
            project=row.project,
            root=row.cwd,
            branch="",
            minutes=NO_MINUTES,
        )
        yield SessionRequests(blank, row.title, by_session[row.key])
