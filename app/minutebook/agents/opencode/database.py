"""The queries on OpenCode's database. It holds credentials and text too, so each names its fields.

No transaction spans two queries, so OpenCode can always write and checkpoint. Rows come as JSON, to be
checked on decoding, so that a damaged one costs only itself.
"""

import re
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct


class SessionEntry(Struct, array_like=True):
    position: int
    id: str
    parent_id: str | None
    directory: str | None
    title: str | None
    created_at: int
    updated_at: int
    # The release that began it.
    version: str | None


class MessageEntry(Struct, array_like=True):
    id: str
    created_at: int
    role: str | None
    completed_at: int | None
    cwd: str | None
    model: str | None
    provider: str | None
    finish: str | None
    error: str | None
    tokens: Raw


class PartEntry(Struct, array_like=True):
    created_at: int | None
    type: str | None
    # OpenCode wrote it itself.
    is_synthetic: int | None
    tool: str | None
    ended_at: int | None
    was_refused: int | None
    # Of the end of a step.
    tokens: Raw


class Layout(NamedTuple):
    """The tables of one major version, and how their rows give the entries above."""

    sessions: str
    messages: str
    message_fields: str
    parts: str
    # Further signs that a session has changed.
    has_changed: str = "false"


VERSION_1 = Layout(
    "session",
    "message",
    """json_extract(data, '$.role'), json_extract(data, '$.time.completed'), json_extract(data, '$.path.cwd'),
    json_extract(data, '$.modelID'), json_extract(data, '$.providerID'), json_extract(data, '$.finish'),
    json_extract(data, '$.error.name'), json_extract(data, '$.tokens')""",
    """SELECT CASE WHEN json_valid(data) THEN json_array(
        time_created, json_extract(data, '$.type'), json_extract(data, '$.synthetic'),
        json_extract(data, '$.tool'),
        coalesce(json_extract(data, '$.state.time.end'), json_extract(data, '$.time.end')),
        json_extract(data, '$.state.error') LIKE 'The user %', json_extract(data, '$.tokens')) END
    FROM part WHERE message_id = ? ORDER BY id""",
)
VERSION_2 = Layout(
    "session_v2",
    "session_message",
    """type, json_extract(data, '$.time.completed'), json_extract(data, '$.location.directory'),
    json_extract(data, '$.model.id'), json_extract(data, '$.model.providerID'),
    coalesce(json_extract(data, '$.finish'), json_extract(data, '$.outcome'), 'unknown'),
    json_extract(data, '$.error.type'), json_extract(data, '$.tokens')""",
    """SELECT json_array(
        json_extract(value, '$.time.created'), json_extract(value, '$.type'), NULL,
        json_extract(value, '$.name'), json_extract(value, '$.time.completed'),
        json_extract(value, '$.state.error.message') LIKE 'The user %', NULL)
    FROM session_message, json_each(data, '$.content') AS content
    WHERE session_message.id = ? AND content.type = 'object'""",
    "id IN (SELECT session_id FROM session_message WHERE time_created >= :since)",
)


def layouts(connection: sqlite3.Connection) -> list["Tables"]:
    """An upgraded database has both versions' tables."""
    names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    found = [layout for layout in (VERSION_1, VERSION_2) if {layout.sessions, layout.messages} <= names]
    if names and not found:
        raise sqlite3.DatabaseError("it has no tables of a version that this release knows")
    return [Tables(connection, layout, has_copies=layout is not found[0]) for layout in found]


def require_known(connection: sqlite3.Connection) -> None:
    """An upgrade leaves the old tables in place, so a later version shows only by its own."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'session_v[0-9]*'"
    for (name,) in connection.execute(query).fetchall():
        if re.fullmatch(r"session_v\d+", name) and name != VERSION_2.sessions:
            raise sqlite3.DatabaseError(f"its table {name} is of a version that this release doesn't know")


class Tables:
    """One version's tables. With `has_copies`, an upgrade has copied version 1's messages into them."""

    def __init__(self, connection: sqlite3.Connection, layout: Layout, has_copies: bool) -> None:
        self._run = connection.execute
        self.layout = layout
        self._is_own = "id NOT IN (SELECT id FROM message)" if has_copies else "true"

    def changed_sessions(self, since: int, after_position: int, also: Collection[str]) -> list[str]:
        columns = [name for _, name, *_ in self._run(f"PRAGMA table_info({self.layout.sessions})")]
        version = "version" if "version" in columns else "NULL"
        query = f"""
            SELECT json_array(rowid, id, parent_id, directory, title, time_created, time_updated, {version})
            FROM {self.layout.sessions}
            WHERE time_updated >= :since OR rowid > :after OR id IN (SELECT value FROM json_each(:also))
                OR {self.layout.has_changed}
            ORDER BY rowid
        """
        values = {"since": since, "after": after_position, "also": msgspec.json.encode(list(also)).decode()}
        return [text for (text,) in self._run(query, values)]

    def parent_of(self, session_id: str) -> str | None:
        row = self._run(f"SELECT parent_id FROM {self.layout.sessions} WHERE id = ?", [session_id]).fetchone()
        return row[0] if row else None

    def resume_at(self, session_id: str, since: int) -> int:
        """The time of the message before the first that has changed, or else of the last one."""
        own = f"{self.layout.messages} WHERE session_id = :id"
        query = f"""
            SELECT max(time_created) FROM {own} AND time_created < coalesce(
                (SELECT min(time_created) FROM {own} AND time_updated >= :since), 1e18)
        """
        return self._run(query, {"id": session_id, "since": since}).fetchone()[0] or 0

    def messages(self, session_id: str, first_at: int) -> list[str | None]:
        query = f"""
            SELECT CASE WHEN json_valid(data)
                THEN json_array(id, time_created, {self.layout.message_fields}) END
            FROM {self.layout.messages} WHERE session_id = ? AND time_created >= ? AND {self._is_own}
            ORDER BY time_created, id
        """
        return [text for (text,) in self._run(query, (session_id, first_at))]

    def parts(self, message_id: str) -> list[str | None]:
        return [text for (text,) in self._run(self.layout.parts, [message_id])]
