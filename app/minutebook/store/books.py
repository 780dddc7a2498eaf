"""All that a bill is worked out from, read in one snapshot."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from minutebook.common.values import MAX_GAP
from minutebook.store import clients, corrections, retention, statements, work
from minutebook.store.sql import KEYS, by_keys
from minutebook.store.tables import activity, sessions
from minutebook.store.tables import corrections as correction_table
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.spans import Span

# The same date begins up to this much earlier in one time zone than in another.
_ZONES_APART = 26 * 60
_LABELS = select(sessions.c.id, sessions.c.title, sessions.c.project).where(sessions.c.id.in_(KEYS))


class SessionLabel(NamedTuple):
    title: str | None
    project: str


class StoredBooks(NamedTuple):
    found: work.FoundWork
    labels: dict[str, SessionLabel]
    notes: list[CorrectionRow]
    clients: dict[str, str]
    named_projects: set[str]
    statements: list[statements.StatementRow]
    statement_count: statements.StatementCount
    # The sweep has taken the minutes before this one.
    swept_before: int


def read(connection: Connection, span: Span, scripts_are_attended: bool) -> StoredBooks:
    start, end = span
    closed = statements.in_force(connection, (start - _ZONES_APART, end + _ZONES_APART))
    # A statement may have frozen a longer gap than today's.
    margin = MAX_GAP if closed else 0
    found = work.between(connection, (start - margin, end + margin), scripts_are_attended)
    labelled = by_keys(connection, _LABELS, {each.session_id for each in found.evidence})
    return StoredBooks(
        found=found,
        labels={session_id: SessionLabel(title, project) for session_id, title, project in labelled},
        notes=corrections.notes(connection),
        clients=clients.every(connection),
        named_projects=corrections.named_projects(connection),
        statements=closed,
        statement_count=statements.count(connection),
        swept_before=retention.deleted_before(connection),
    )


def first_minute(connection: Connection) -> int | None:
    """Of any work or added time."""
    is_added = correction_table.c.kind == "add"
    firsts = [
        connection.scalar(select(func.min(activity.c.minute_bucket))),
        connection.scalar(select(func.min(correction_table.c.start_minute)).where(is_added)),
    ]
    return min((each for each in firsts if each is not None), default=None)
