"""What a large database of Cursor's costs a report with nothing new, and a server while it is written to."""

import json
import sqlite3
import threading
from contextlib import closing
from functools import partial
from itertools import count

from minutebook.common.clock import DAY, SECOND, format_instant, system_clock
from scripts.bench.agents import idle_share
from scripts.bench.tools import Folder, in_turns, timed
from scripts.harness import MINUTEBOOK, Sandbox
from tests.support.cursor import SCHEMA

_CHATS, _MESSAGES, _TEXT = 500, 100, "word " * 2000


def with_500_megabytes(folder: Folder) -> None:
    home, _ = folder.corpus(500)
    with Sandbox(home) as box, Sandbox(home) as without:
        file = box.home / ".config/Cursor/User/globalStorage/state.vscdb"
        file.parent.mkdir(parents=True)
        without.run(MINUTEBOOK, "sync")
        box.run(MINUTEBOOK, "sync")
        with closing(sqlite3.connect(file, check_same_thread=False)) as cursor:
            _fill(cursor, box)
            size = file.stat().st_size / 1e6
            print(f"A first reading of {size:.0f} MB: {timed(box.run, MINUTEBOOK, 'sync'):.1f} s")
            off, on = in_turns(
                21, *(partial(timed, each.run, MINUTEBOOK, "report") for each in (without, box))
            )
            print(f"report, nothing changed: {off * 1000:.0f} ms, and with Cursor {on * 1000:.0f} ms")
            done = threading.Event()
            writer = threading.Thread(target=_keep_writing, args=(cursor, done))
            with box.serve() as server:
                writer.start()
                print(f"A server, with a new message each second: {idle_share(server):.2%} of a core")
                done.set()
                writer.join()


def _fill(cursor: sqlite3.Connection, box: Sandbox) -> None:
    """Chats of 100 messages, over 100 days, in 20 windows."""
    cursor.executescript(SCHEMA)
    for window in range(20):
        storage = box.home / f".config/Cursor/User/workspaceStorage/{window}"
        storage.mkdir(parents=True)
        (storage / "workspace.json").write_text(json.dumps({"folder": f"file:///work/{window}"}))
    for chat in range(_CHATS):
        began = system_clock() - (_CHATS - chat) * DAY // 5
        for number in range(_MESSAGES):
            _write(cursor, chat, began, number, began + number * 20 * SECOND)
    cursor.commit()
    cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _keep_writing(cursor: sqlite3.Connection, done: threading.Event) -> None:
    for number in count(_MESSAGES):
        if done.wait(1):
            return
        _write(cursor, _CHATS - 1, system_clock() - DAY, number, system_clock())
        cursor.commit()


def _write(cursor: sqlite3.Connection, chat: int, began: int, number: int, at: int) -> None:
    message = {"type": 2 if number % 10 else 1, "createdAt": format_instant(at), "text": _TEXT}
    about = {"name": f"Chat {chat}", "createdAt": began, "workspaceIdentifier": {"id": str(chat % 20)}}
    rows = {f"bubbleId:chat-{chat}:{number}": message, f"composerData:chat-{chat}": about}
    cursor.executemany(
        "INSERT INTO cursorDiskKV VALUES (?, ?)", [(key, json.dumps(row)) for key, row in rows.items()]
    )
