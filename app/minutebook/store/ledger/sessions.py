"""A session's life: start, heartbeat, update and end."""

from collections.abc import Mapping
from copy import copy
from typing import NamedTuple

from msgspec import UNSET, UnsetType
from sqlalchemy import ColumnElement, Connection, select

from minutebook.common.clock import MINUTE, format_instant
from minutebook.common.ids import ShortIds
from minutebook.common.values import UNKNOWN
from minutebook.errors import InvalidInput, SessionNotFound
from minutebook.store import former_names
from minutebook.store.db.sql import is_of
from minutebook.store.db.tables import sessions
from minutebook.store.ledger.folders import add_beginning, name_sessions
from minutebook.store.ledger.rows import ACTIVE_MINUTES, Rows, SessionRow


def match_short_ids(
    connection: Connection, rows: Rows, agents: Mapping[str, str], short_ids: ShortIds, member: str | None
) -> dict[str, str]:
    """Let each full id take over its short id's row, and map each short id to its full one, if known.

    `agents` gives the agent of each id that is about to be written. `member` limits it to one person's rows.
    """
    unstored = {session_id: agent for session_id, agent in agents.items() if not rows.get(session_id)}
    full_ids = {}
    for session_id, agent in unstored.items():
        if short := short_ids.shorten(agent, session_id):
            full_ids[short] = session_id
    rows.load(full_ids)
    for short, full in full_ids.items():
        row = rows.get(short)
        if row and row.agent == agents[full] and member in (None, row.person):
            rows.change_id(row, full)

    for session_id, agent in unstored.items():
        if short_ids.is_short(agent, session_id) and session_id not in full_ids:
            stored = select(sessions.c.id).where(
                _extends(sessions.c.id, session_id),
                sessions.c.agent == agent,
                is_of(sessions.c.person, member),
            )
            if found := connection.scalar(stored.limit(1)):
                full_ids[session_id] = found
    rows.load(full_ids.values())
    return {short: full for short, full in full_ids.items() if short in agents and not rows.get(short)}


def other_ids(
    column: ColumnElement[str], agent: str, session_id: str, short_ids: ShortIds
) -> ColumnElement[bool] | None:
    """A condition for the ids that the same session may have gone by, if there can be any."""
    if short_ids.is_short(agent, session_id):
        return _extends(column, session_id)
    if short := short_ids.shorten(agent, session_id):
        return column == short
    return None


def _extends(column: ColumnElement[str], short: str) -> ColumnElement[bool]:
    # `~` sorts after every character of an id.
    return (column > short) & (column < short + "~")


class StoredSession(NamedTuple):
    row: SessionRow
    active_minutes: int


def start(
    connection: Connection, draft: SessionRow, shortening: ShortIds, now: int, member: str | None
) -> tuple[StoredSession, bool]:
    """Store a session, or reopen a known one and fill in what it lacks. Also says whether it is new."""
    draft.person = former_names.present_name(connection, draft.person)
    rows = Rows(connection, [draft.id])
    full_ids = match_short_ids(connection, rows, {draft.id: draft.agent}, shortening, member)
    known = rows.get(full_ids.get(draft.id, draft.id))
    if known and member not in (None, known.person):
        raise SessionNotFound(draft.id)
    if known:
        known.reopen(now)
        # Without a `created_at`, the draft has the present time.
        if draft.created_at != now:
            known.began(draft.created_at)
        _fill_in(known, draft)
    row = known or rows.add(copy(draft))
    rows.save()
    if row.project == draft.project and row.cwd == draft.cwd:
        has_news = add_beginning(connection, row, draft.created_at // MINUTE)
        name_sessions(connection, rows, [row], has_news)
    return _with_minutes(connection, row), known is None


def _fill_in(row: SessionRow, draft: SessionRow) -> None:
    if row.agent == UNKNOWN:
        row.agent = draft.agent
    if row.project == row.cwd == draft.cwd:
        row.project = draft.project
    row.branch = draft.branch or row.branch
    row.parent_session_id = row.parent_session_id or draft.parent_session_id
    if row.source_type is None:
        row.source_type = draft.source_type
        row.source_id = draft.source_id
    if draft.title:
        row.rename(draft.title)


def get(connection: Connection, session_id: str) -> StoredSession:
    return _with_minutes(connection, Rows(connection, [session_id])[session_id])


def find(connection: Connection, session_id: str) -> tuple[SessionRow | None, int]:
    """One session's row from any shelf, if it is stored, and its active minutes."""
    row = Rows(connection, [session_id]).get(session_id)
    return _with_minutes(connection, row) if row else (None, 0)


def heartbeat(
    connection: Connection,
    session_id: str,
    at: int,
    title: str | UnsetType | None = UNSET,
    branch: str | UnsetType | None = UNSET,
) -> StoredSession:
    """Record that a session is alive, and change its title or branch if they are given."""
    rows = Rows(connection, [session_id])
    row = rows[session_id]
    beat = max(at, row.created_at)
    # A stray beat after the end must not stretch the fallback span.
    if row.ended_at is None or beat <= row.ended_at:
        row.last_heartbeat_at = max(row.last_heartbeat_at, beat)
        row.last_activity_at = max(row.last_activity_at or beat, beat)
    if title is not UNSET:
        row.rename(title)
    if branch is not UNSET:
        row.branch = branch or None
    rows.save()
    return _with_minutes(connection, row)


def end(connection: Connection, session_id: str, at: int | None, now: int) -> StoredSession:
    rows = Rows(connection, [session_id])
    row = rows[session_id]
    if at is None:
        at = max(now, row.created_at)
    if at < row.created_at:
        raise InvalidInput(
            f"`ended_at` is before the session's `created_at`, {format_instant(row.created_at)}."
        )
    if row.ended_at is None:
        row.ended_at = at
    rows.save()
    return _with_minutes(connection, row)


def reopen_stored(
    connection: Connection, session_id: str, agent: str, shortening: ShortIds, now: int, member: str | None
) -> None:
    """Reopen a session that an agent has opened. One that isn't stored stays so until it has work."""
    rows = Rows(connection, [session_id])
    match_short_ids(connection, rows, {session_id: agent}, shortening, member)
    if (row := rows.get(session_id)) and member in (None, row.person):
        row.reopen(now)
    rows.save()


def end_stored(connection: Connection, ends: Mapping[str, int], member: str | None) -> None:
    """End the sessions that agents have closed, at these times."""
    rows = Rows(connection, ends)
    for session_id, at in ends.items():
        row = rows.get(session_id)
        if row and row.ended_at is None and member in (None, row.person):
            row.ended_at = max(at, row.updated_at)
    rows.save()


def _with_minutes(connection: Connection, row: SessionRow) -> StoredSession:
    minutes = connection.scalar(select(ACTIVE_MINUTES).where(sessions.c.key == row.key))
    return StoredSession(row, minutes or 0)
