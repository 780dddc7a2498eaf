"""A session's life: start, heartbeat, update, end and purge."""

import uuid
from collections.abc import Mapping
from typing import Literal

from msgspec import UNSET, UnsetType
from sqlalchemy import Connection, delete, func, select

from minutebook.clock import DAY, MINUTE, format_instant, format_optional, parse_instant
from minutebook.errors import InvalidInput
from minutebook.models import NewSession, Session
from minutebook.settings import Settings
from minutebook.store.aliases import match_short_ids
from minutebook.store.changes import catalog_changed
from minutebook.store.rows import ACTIVE_MINUTES, Rows, SessionRow
from minutebook.store.sql import upsert
from minutebook.store.tables import activity, purges, sessions
from minutebook.values import UNKNOWN, check_session_id


def start(connection: Connection, new: NewSession, settings: Settings, now: int) -> tuple[Session, bool]:
    """Store a session, or reopen a known one. Also says whether it is new."""
    session_id = str(uuid.uuid4()) if new.id is None else check_session_id(new.id)
    if new.parent_session_id is not None:
        check_session_id(new.parent_session_id)
    created_at = _instant("created_at", new.created_at, now)
    rows = Rows(connection, [session_id])
    session_id = match_short_ids(connection, rows, {session_id: new.agent}).get(session_id, session_id)
    row = rows.get(session_id)
    created = row is None
    if row is None:
        machine, person = new.machine or settings.machine, new.person or settings.person
        row = rows.add(SessionRow.new(session_id, new.cwd, new.agent, machine, person, created_at))
        row.project = new.project or row.cwd
    else:
        row.ended_at = None
        row.last_heartbeat_at = max(row.last_heartbeat_at, now)
    row.agent = new.agent if row.agent == UNKNOWN else row.agent
    row.branch = new.branch or row.branch
    row.parent_session_id = row.parent_session_id or new.parent_session_id
    if row.source_type is None:
        row.source_type, row.source_id = new.source_type, new.source_id
    if new.title:
        row.rename(new.title)
    rows.save()
    return _describe(connection, row, settings, now), created


def get(connection: Connection, session_id: str, settings: Settings, now: int) -> Session:
    return _describe(connection, Rows(connection, [session_id])[session_id], settings, now)


def heartbeat(
    connection: Connection,
    session_id: str,
    settings: Settings,
    now: int,
    *,
    at: str | None = None,
    title: str | UnsetType | None = UNSET,
    branch: str | UnsetType | None = UNSET,
) -> Session:
    """Note that a session is alive, and change its title or branch if they are given."""
    rows = Rows(connection, [session_id])
    row = rows[session_id]
    beat = max(_instant("at", at, now), row.created_at)
    # A stray beat after the end must not stretch the fallback span.
    if row.ended_at is None or beat <= row.ended_at:
        row.last_heartbeat_at = max(row.last_heartbeat_at, beat)
        row.last_activity_at = max(row.last_activity_at or beat, beat)
    if title is not UNSET:
        row.rename(title)
    if branch is not UNSET:
        row.branch = branch or None
    rows.save()
    return _describe(connection, row, settings, now)


def end(connection: Connection, session_id: str, at: str | None, settings: Settings, now: int) -> Session:
    rows = Rows(connection, [session_id])
    row = rows[session_id]
    ended_at = max(now, row.created_at) if at is None else _instant("ended_at", at, now)
    if ended_at < row.created_at:
        raise InvalidInput(
            f"`ended_at` is before the session's `created_at`, {format_instant(row.created_at)}."
        )
    if row.ended_at is None:
        row.ended_at = ended_at
    rows.save()
    return _describe(connection, row, settings, now)


def reopen_stored(connection: Connection, session_id: str, agent: str, now: int) -> None:
    """An agent has opened a session. One that isn't stored stays so until it has work."""
    rows = Rows(connection, [session_id])
    match_short_ids(connection, rows, {session_id: agent})
    if row := rows.get(session_id):
        row.ended_at, row.last_heartbeat_at = None, max(row.last_heartbeat_at, now)
    rows.save()


def end_stored(connection: Connection, ends: Mapping[str, int]) -> None:
    """Agents have closed these sessions at these times."""
    rows = Rows(connection, ends)
    for session_id, at in ends.items():
        if (row := rows.get(session_id)) and row.ended_at is None:
            row.ended_at = max(at, row.updated_at)
    rows.save()


def purge(connection: Connection, session_id: str, now: int) -> int:
    """Erase a session and its minutes, and count those. Only its id stays, to hold sync off."""
    row = Rows(connection, [session_id])[session_id]
    own = activity.c.session_id == row.key
    last = connection.scalar(select(func.max(activity.c.minute_bucket)).where(own))
    earlier = connection.scalar(select(purges.c.through_minute).where(purges.c.session_id == row.id))
    through = max(last or 0, earlier or 0, now // MINUTE - 1)
    upsert(connection, purges, [{"session_id": row.id, "through_minute": through}])
    deleted = connection.execute(delete(activity).where(own)).rowcount
    connection.execute(delete(sessions).where(sessions.c.key == row.key))
    catalog_changed(connection, [row.workspace_id])
    return deleted


def _instant(name: str, text: str | None, now: int) -> int:
    if text is None:
        return now
    try:
        instant = parse_instant(text)
    except ValueError as error:
        raise InvalidInput(f"`{name}` {error}.") from None
    if not 0 <= instant <= now + DAY:
        raise InvalidInput(f"`{name}` is before 1970 or more than a day in the future.")
    return instant


def _describe(connection: Connection, row: SessionRow, settings: Settings, now: int) -> Session:
    status: Literal["active", "ended", "abandoned"] = "active"
    if row.ended_at is not None:
        status = "ended"
    elif now - max(row.last_heartbeat_at, row.updated_at) >= settings.stale_minutes * MINUTE:
        status = "abandoned"
    return Session(
        id=row.id,
        cwd=row.cwd,
        agent=row.agent,
        machine=row.machine,
        person=row.person,
        project=row.project,
        branch=row.branch,
        title=row.title,
        parent_session_id=row.parent_session_id,
        source_type=row.source_type,
        source_id=row.source_id,
        created_at=format_instant(row.created_at),
        last_heartbeat_at=format_instant(row.last_heartbeat_at),
        last_activity_at=format_optional(row.last_activity_at),
        updated_at=format_instant(row.updated_at),
        ended_at=format_optional(row.ended_at),
        status=status,
        active_minutes=connection.scalar(select(ACTIVE_MINUTES).where(sessions.c.key == row.key)) or 0,
    )
