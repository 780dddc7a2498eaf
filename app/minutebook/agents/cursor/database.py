"""The queries on Cursor's databases. They hold logins and text too, so each names its keys and fields.

No transaction spans two queries, so Cursor can always write and checkpoint.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from minutebook.agents.base import places
from minutebook.agents.base.database import connect
from minutebook.agents.base.tally import Count
from minutebook.common.ids import digest

# Milliseconds since 1970, which may have a fraction.
Instant = Annotated[float, Meta(ge=0, le=2**46)] | None


class Chat(Struct, array_like=True):
    """Its fields are in the order of `_CHAT`."""

    name: str | None = None
    created_at: Instant = None
    updated_at: Instant = None
    model: str | None = None
    parent_id: str | None = None
    subagent_ids: list[str] | None = None
    window_id: str | None = None
    # The kind of its first message, in the list of them and in the older layout that has them inline.
    first_listed: int | None = None
    first_inline: int | None = None


class Message(Struct, array_like=True):
    """Its fields are in the order of `_MESSAGE`."""

    kind: int | None
    created_at: str | Instant
    started_at: Instant
    completed_at: Instant
    is_simulated: object
    tool: str | None
    model: str | None
    request_id: str | None
    input_tokens: Count
    output_tokens: Count


_CHAT = """'$.name', '$.createdAt', '$.lastUpdatedAt', '$.modelConfig.modelName',
    '$.subagentInfo.parentComposerId', '$.subComposerIds', '$.workspaceIdentifier.id',
    '$.fullConversationHeadersOnly[0].type', '$.conversation[0].type'"""
_MESSAGE = """'$.type', '$.createdAt', '$.startedAtMs', '$.completedAtMs', '$.isSimulatedMsg',
    '$.toolFormerData.name', '$.modelInfo.modelName', '$.requestId',
    '$.tokenCount.inputTokens', '$.tokenCount.outputTokens'"""
_TEXT = "CAST(value AS TEXT)"
_LISTED_CHATS = """
    SELECT json_extract(chat.value, '$.composerId'), json_extract(chat.value, '$.workspaceIdentifier.id')
    FROM ItemTable, json_each(CAST(ItemTable.value AS TEXT), '$.allComposers') AS chat
    WHERE ItemTable.key IN ('composer.composerData', 'composer.composerHeaders')"""

# A row's number, and a digest of its key.
Landmark = tuple[int, str]


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def has_table(self, name: str) -> bool:
        return bool(self._run("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())

    def has_key(self, prefix: str) -> bool:
        query = "SELECT 1 FROM cursorDiskKV WHERE key >= ? AND key < ? LIMIT 1"
        return bool(self._run(query, _keys_from(prefix)).fetchall())

    def landmarks(self) -> list[Landmark]:
        """The last row, and some that lie ever further before it."""
        query = """SELECT rowid, key FROM cursorDiskKV
            WHERE rowid <= (SELECT max(rowid) FROM cursorDiskKV) - ? ORDER BY rowid DESC LIMIT 1"""
        rows = [row for step in range(8) for row in self._run(query, [4**step - 1])]
        return [(number, digest(str(key))) for number, key in rows]

    def chats_written_since(self, landmarks: list[Landmark]) -> set[str]:
        """The chats with new rows, or all of them.

        A new or replaced row gets a higher number than any that is there. But numbers are reused after a
        deletion, and change in a VACUUM. So this goes by the last landmark that is still in its place.
        """
        for number, key_digest in landmarks:
            found = self._run("SELECT key FROM cursorDiskKV WHERE rowid = ?", [number]).fetchall()
            if found and digest(str(found[0][0])) == key_digest:
                keys = self._run("SELECT key FROM cursorDiskKV WHERE rowid > ?", [number])
                break
        else:
            query = "SELECT key FROM cursorDiskKV WHERE (key >= ? AND key < ?) OR (key >= ? AND key < ?)"
            keys = self._run(query, (*_keys_from("composerData:"), *_keys_from("bubbleId:")))
        return {key.split(":")[1] for (key,) in keys if str(key).startswith(("composerData:", "bubbleId:"))}

    def chat(self, chat_id: str) -> list[tuple[str, str | None]]:
        return self._rows(_CHAT, "key = ?", [f"composerData:{chat_id}"])

    def messages(self, chat_id: str) -> list[tuple[str, str | None]]:
        return self._rows(_MESSAGE, "key >= ? AND key < ?", _keys_from(f"bubbleId:{chat_id}:"))

    def _rows(self, fields: str, condition: str, values: list[str]) -> list[tuple[str, str | None]]:
        """Each key with its fields as JSON, or None if the row is damaged. A deleted one has no value."""
        query = f"""SELECT key, CASE WHEN json_valid({_TEXT}) THEN json_extract({_TEXT}, {fields}) END
            FROM cursorDiskKV WHERE {condition} AND value IS NOT NULL"""
        return self._run(query, values).fetchall()

    def listed_chats(self) -> dict[str, str | None]:
        """The chats that it lists, each with its window's id if it says."""
        found: dict[str, str | None] = {}
        for query in (_LISTED_CHATS, "SELECT composerId, workspaceId FROM composerHeaders"):
            with suppress(sqlite3.OperationalError):  # each release has only some of these
                found |= {chat: window or found.get(chat) for chat, window in self._run(query)}
        return found


def _keys_from(prefix: str) -> list[str]:
    """The bounds of the keys that begin so."""
    return [prefix, prefix + "\U0010ffff"]


def folders_of(chats: dict[str, Chat], database: Database, storage: Path, since: float) -> dict[str, str]:
    """The folder of each chat's window. `storage` is `workspaceStorage`."""
    listed = database.listed_chats() if not all(chat.window_id for chat in chats.values()) else {}
    windows = {chat_id: chat.window_id or listed.get(chat_id) for chat_id, chat in chats.items()}
    windows |= _claimed_by_windows({chat for chat, window in windows.items() if not window}, storage, since)
    folders = {window: places.folder_of_window(storage / str(window)) for window in set(windows.values())}
    return {chat_id: folder for chat_id, window in windows.items() if window and (folder := folders[window])}


def _claimed_by_windows(chat_ids: Collection[str], storage: Path, since: float) -> Iterator[tuple[str, str]]:
    """Before Cursor 3, only a window's own database lists its chats. It has changed since they began."""
    missing = set(chat_ids)
    changed_at: dict[Path, float] = {}
    for file in storage.glob("*/state.vscdb*") if missing else ():
        with suppress(OSError):
            changed_at[file.parent] = max(changed_at.get(file.parent, 0), file.stat().st_mtime * 1000)
    for window in sorted(changed_at, key=changed_at.__getitem__, reverse=True):
        if not missing or changed_at[window] < since:
            return
        with suppress(sqlite3.Error), connect(window / "state.vscdb") as connection:
            for chat_id in missing & Database(connection).listed_chats().keys():
                missing.remove(chat_id)
                yield chat_id, window.name
