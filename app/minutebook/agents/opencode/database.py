"""The queries on OpenCode's database. It holds credentials and text too, so each names its fields.

No transaction spans two queries, so OpenCode can always write and checkpoint.
"""

import sqlite3
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct


class SessionEntry(NamedTuple):
    position: int
    id: str
    parent_id: str | None
    directory: str
    title: str
    created_at: int
    updated_at: int


class MessageEntry(Struct, array_like=True):
    id: str
    created_at: int
    role: str | None
    completed_at: int | None
    cwd: str | None
    model: str | None
    finish: str | None
    error: str | None
    tokens: Raw


class PartEntry(Struct, array_like=True):
    created_at: int
    type: str | None
    # OpenCode wrote it itself.
    is_synthetic: int | None
    tool: str | None
    ended_at: int | None
    was_refused: int | None


_SESSIONS = "SELECT rowid, id, parent_id, directory, title, time_created, time_updated FROM session"
# The message before the first that has changed, or else the last one.
_RESUME_AT = """
    SELECT max(time_created) FROM message WHERE session_id = :id AND time_created < coalesce(
        (SELECT min(time_created) FROM message WHERE session_id = :id AND time_updated >= :since), 1e18)
"""
_MESSAGES = """
    SELECT CASE WHEN json_valid(data) THEN json_array(
        id, time_created, json_extract(data, '$.role'), json_extract(data, '$.time.completed'),
        json_extract(data, '$.path.cwd'), json_extract(data, '$.modelID'), json_extract(data, '$.finish'),
        json_extract(data, '$.error.name'), json_extract(data, '$.tokens')) END
    FROM message WHERE session_id = ? AND time_created >= ? ORDER BY time_created, id
"""
_PARTS = """
    SELECT CASE WHEN json_valid(data) THEN json_array(
        time_created, json_extract(data, '$.type'), json_extract(data, '$.synthetic'),
        json_extract(data, '$.tool'),
        coalesce(json_extract(data, '$.state.time.end'), json_extract(data, '$.time.end')),
        json_extract(data, '$.state.error') LIKE 'The user %') END
    FROM part WHERE message_id = ? ORDER BY id
"""
_HAS_TABLE = "SELECT 1 FROM sqlite_master WHERE name = 'session_message'"


class Database:
    """OpenCode's database.

    Messages and parts come as JSON, to be checked on decoding. A damaged one is None.
    """

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=2)
        self._connection.text_factory = lambda text: text.decode(errors="replace")

    def close(self) -> None:
        self._connection.close()

    def changed_sessions(self, since: int, after_position: int, also: Collection[str]) -> list[SessionEntry]:
        changed = "time_updated >= ? OR rowid > ? OR id IN (SELECT value FROM json_each(?))"
        values = since, after_position, msgspec.json.encode(list(also)).decode()
        rows = self._connection.execute(f"{_SESSIONS} WHERE {changed} ORDER BY rowid", values).fetchall()
        return msgspec.convert(rows, list[SessionEntry])

    def parent_of(self, session_id: str) -> str | None:
        row = self._connection.execute("SELECT parent_id FROM session WHERE id = ?", [session_id]).fetchone()
        return row[0] if row else None

    def resume_at(self, session_id: str, since: int) -> int:
        return self._connection.execute(_RESUME_AT, {"id": session_id, "since": since}).fetchone()[0] or 0

    def messages(self, session_id: str, first_at: int) -> list[str | None]:
        return [text for (text,) in self._connection.execute(_MESSAGES, (session_id, first_at))]

    def parts(self, message_id: str) -> list[str | None]:
        return [text for (text,) in self._connection.execute(_PARTS, [message_id])]

    def rows_in_coming_format(self) -> int:
        if not self._connection.execute(_HAS_TABLE).fetchone():
            return 0
        return int(self._connection.execute("SELECT count(*) FROM session_message").fetchone()[0])
