"""The requests to models. Each is stored once, wherever and however often it was written."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Connection, Dialect, bindparam, case, delete, exists, select, tuple_

from minutebook.common.digests import digest
from minutebook.common.values import clamped
from minutebook.messages.delivery import RequestFigures
from minutebook.store.db.sql import InBulk, chunks, dialect_insert, find_or_add, is_among_keys, is_sqlite
from minutebook.store.db.tables import Witness, models, requests, sessions
from minutebook.store.ledger.rows import SessionRow
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Filter, Work

_c = requests.c
_TOKENS = ("input", "cache_read", "cache_write", "cache_write_1h", "output")
_ROW = f"({', '.join('?' * len(_c))})"
_ROWS_AT_ONCE = 200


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
        salt = _salt(batch.row)
        rows += [
            (session_key, minute, key ^ salt, witness, model_id, given, read, written, written_1h, output)
            for key, minute, given, read, written, written_1h, output in batch.requests
        ]
    statement = _add_or_replace(connection.dialect)
    if is_sqlite(connection) and len(rows) > _ROWS_AT_ONCE:
        # Its driver waits for the interpreter after each statement, so each gets many rows.
        *full, rest = chunks(rows, _ROWS_AT_ONCE)
        for_many = statement.replace(_ROW, ", ".join([_ROW] * _ROWS_AT_ONCE))
        connection.exec_driver_sql(for_many, [tuple(chain.from_iterable(chunk)) for chunk in full])
        rows = list(rest)
    connection.exec_driver_sql(statement, rows)


def withdraw(connection: Connection, row: SessionRow, witness: Witness, keys: Sequence[int]) -> None:
    """Delete those of these requests that this session has from this kind of file."""
    for some in chunks(keys):
        salt = _salt(row)
        is_wanted = _c.key.in_([key ^ salt for key in some])
        connection.execute(
            delete(requests).where(is_wanted, _c.session_id == row.key, _c.witness == int(witness))
        )


def _salt(row: SessionRow) -> int:
    """It goes into each key, so that nobody can replace another person's figures."""
    return int(digest(row.person)[:15], 16)


@lru_cache(maxsize=4)
def _add_or_replace(dialect: Dialect) -> str:
    """The statement that stores a request.

    A main transcript beats a subagent's replay. Then the earliest time wins, and the largest figures.
    """
    statement = dialect_insert(requests, dialect.name == "sqlite")
    new = statement.excluded
    is_earlier = tuple_(new.witness, _c.minute) > tuple_(_c.witness, new.minute)
    sizes = [tuple_(copy.witness, copy.output, *(copy[name] for name in _TOKENS[:-1])) for copy in (new, _c)]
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


_OF_SESSIONS = InBulk(
    select(_c.session_id, _c.minute, _c.model_id, *(_c[name] for name in _TOKENS)).where(
        is_among_keys(_c.session_id), _c.minute >= bindparam("start"), _c.minute < bindparam("end")
    )
)
# Between statements, a server answers its other requests.
_SESSIONS_AT_ONCE = 50


def between(
    connection: Connection, span: Span, filter: Filter, session_id: str | None = None
) -> FoundRequests:
    """The requests in a span. A project is known only on reading, so the caller must filter by that."""
    wanted = {"id": session_id, "person": filter.person, "agent": filter.agent, "machine": filter.machine}
    start, end = map(clamped, span)
    has_some = exists().where(_c.session_id == sessions.c.key, _c.minute >= start, _c.minute < end)
    owners = select(sessions).where(
        has_some, *(sessions.c[name] == value for name, value in wanted.items() if value)
    )
    rows = {values.key: SessionRow(*values) for values in connection.execute(owners)}
    found = []
    for keys in chunks(list(rows), _SESSIONS_AT_ONCE):
        made = sorted(_OF_SESSIONS.by_keys(connection, keys, start=start, end=end))
        for key, own in groupby(made, itemgetter(0)):
            found.append(
                SessionRequests(rows[key].as_work(), rows[key].title, [figures[1:] for figures in own])
            )
    known = {key: Model(name, conditions) for key, _, name, conditions in connection.execute(select(models))}
    return FoundRequests(found, known)


def model_names(connection: Connection) -> set[str]:
    return set(connection.scalars(select(models.c.name)))
