"""Match a session's short id with its full one. `ShortIds` says which agents have both."""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, Connection, select

from minutebook.common.ids import ShortIds
from minutebook.store.db.sql import is_of
from minutebook.store.db.tables import sessions
from minutebook.store.ledger.rows import Rows


def match(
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
