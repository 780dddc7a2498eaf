"""A database as Cursor's editor writes it, from what others have published of its format."""

import json
import sqlite3
from contextlib import closing

from minutebook.agents import AGENTS
from minutebook.common.clock import parse_instant
from tests.support.clock import stamp

SECRET = "marker-c4f1"
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
    CREATE TABLE IF NOT EXISTS cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
"""


def cursor_database():
    return AGENTS["cursor"].main_root() / "globalStorage/state.vscdb"


def run(statement, *values, file=None):
    file = file or cursor_database()
    file.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.executescript(SCHEMA)
        connection.execute(statement, values)


def put(key, value, table="cursorDiskKV", file=None):
    run(f"INSERT INTO {table} VALUES (?, ?)", key, json.dumps(value).encode(), file=file)


def ms(time):
    return parse_instant(stamp(time))


def window(folder="/work/api", name="w1", chats=()):
    """A window, whose own database lists these chats."""
    storage = AGENTS["cursor"].main_root() / "workspaceStorage" / name
    listed = {"allComposers": [{"composerId": chat_id} for chat_id in chats]}
    put("composer.composerData", listed, "ItemTable", storage / "state.vscdb")
    (storage / "workspace.json").write_text(json.dumps({"folder": f"file://{folder}"}))


def chat(chat_id="k1", began="09:00", **fields):
    known = {"name": "Fix the login", "createdAt": ms(began), "text": SECRET}
    put(f"composerData:{chat_id}", {**known, "modelConfig": {"modelName": "claude-sonnet-4-5"}, **fields})


def message(kind, time, chat_id="k1", name=None, **fields):
    known = {"type": kind, "text": SECRET, "tokenCount": {"inputTokens": 0, "outputTokens": 0}}
    timed = {"createdAt": stamp(time)} if time else {}
    put(f"bubbleId:{chat_id}:{name or f'{kind}-{time}'}", known | timed | fields)


def prompt(time, chat_id="k1", **fields):
    message(1, time, chat_id, **fields)


def answer(time, chat_id="k1", **fields):
    message(2, time, chat_id, **fields)
