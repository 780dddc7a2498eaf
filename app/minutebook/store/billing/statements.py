"""Closed statements."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from minutebook.common.values import clamped, fits_column
from minutebook.errors import NotFound
from minutebook.store.db.sql import has_row
from minutebook.store.db.tables import clients, renames, statements, unaffected
from minutebook.timeline.minute_sets import Span

_c = statements.c


class StatementRow(NamedTuple):
    id: int
    client: str
    start_minute: int
    end_minute: int
    supplements: int | None
    closed_at: int
    voided_at: int | None
    record: str
    has_earlier_defaults: bool | None = None


class StatementCount(NamedTuple):
    """How many statements were closed and voided, and the names in use. A draft holds while these do."""

    closed: int
    voided: int
    client_names: frozenset[str] = frozenset()
    renames: int = 0


NO_STATEMENTS = StatementCount(0, 0)


def _load(connection: Connection, *conditions: ColumnElement[bool]) -> list[StatementRow]:
    statement = select(*_c[StatementRow._fields]).where(*conditions).order_by(_c.id)
    return [StatementRow(*row) for row in connection.execute(statement)]


def every(connection: Connection, session_id: str | None = None) -> list[StatementRow]:
    """Every statement, or with a session's id, those that name it."""
    if session_id is None:
        return _load(connection)
    return _load(connection, _c.record.contains(f'"session_id":"{session_id}"', autoescape=True))


def in_force(connection: Connection, span: Span) -> list[StatementRow]:
    start, end = map(clamped, span)
    return _load(connection, _c.voided_at.is_(None), _c.start_minute < end, _c.end_minute > start)


def get(connection: Connection, statement_id: int) -> StatementRow:
    found = _load(connection, _c.id == statement_id) if fits_column(statement_id) else []
    if not found:
        raise NotFound(f"There is no statement {statement_id}.", "statement_not_found")
    return found[0]


def latest(connection: Connection) -> StatementRow | None:
    found = _load(connection, _c.id == select(func.max(_c.id)).scalar_subquery())
    return found[0] if found else None


def document(
    connection: Connection, statement_id: int, form: Literal["html", "csv"]
) -> tuple[StatementRow, str]:
    row = get(connection, statement_id)
    return row, connection.execute(select(_c[form]).where(_c.id == statement_id)).scalar_one()


def count(connection: Connection) -> StatementCount:
    closed, voided = connection.execute(select(func.count(_c.id), func.count(_c.voided_at))).one()
    client_names = frozenset(connection.scalars(select(clients.c.name)))
    return StatementCount(
        closed, voided, client_names, connection.scalar(select(func.count(renames.c.id))) or 0
    )


def add(connection: Connection, row: StatementRow, html: str, csv: str, seen: StatementCount) -> bool:
    """Store it, unless its `StatementCount` has changed since it was worked out."""
    if count(connection) != seen:
        return False
    connection.execute(insert(statements).values(**row._asdict(), html=html, csv=csv))
    return True


def void(connection: Connection, statement_id: int, now: int) -> list[int]:
    """Void a statement and its supplements, and give the ids of those that weren't void yet."""
    get(connection, statement_id)
    is_affected = ((_c.id == statement_id) | (_c.supplements == statement_id)) & _c.voided_at.is_(None)
    return sorted(
        connection.scalars(update(statements).where(is_affected).values(voided_at=now).returning(_c.id))
    )


def any_in_force(connection: Connection, client: str) -> bool:
    return has_row(connection, _c.client == client, _c.voided_at.is_(None))


class Unaffected(NamedTuple):
    """The clients, and the people's machines, that the defaults of format 0007 didn't change."""

    clients: frozenset[str] = frozenset()
    machines: frozenset[tuple[str, str]] = frozenset()


def unaffected_by_defaults(connection: Connection) -> Unaffected:
    rows = connection.execute(select(unaffected)).all()
    return Unaffected(
        frozenset(row.client for row in rows if row.client),
        frozenset((row.person, row.machine) for row in rows if row.person),
    )


def rename_client(connection: Connection, old: str, new: str, change: Callable[[str], str]) -> None:
    """Give its statements to the new name, and `change` each record that has the old. Sent files stay."""
    connection.execute(update(statements).where(_c.client == old).values(client=new))
    for row in _load(connection, _c.record.contains(msgspec.json.encode(old).decode(), autoescape=True)):
        connection.execute(update(statements).where(_c.id == row.id).values(record=change(row.record)))
