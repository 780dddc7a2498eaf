"""The long poll: wait until a session ends a turn, waits for its user, closes or has new work."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct

from minutebook.catalog.paging import LiveView, last_active_at, merge
from minutebook.common import cursors
from minutebook.errors import SessionNotFound, Unavailable
from minutebook.live.bridge import Bridge
from minutebook.protocol import WaitResult
from minutebook.store.catalog.listing import Snapshot, with_snapshot
from minutebook.store.db.database import Store
from minutebook.store.db.tables import Shelf
from minutebook.store.ledger.rows import SessionRow

MAX_WAITS = 1000
# Another process's writes wake nobody here.
_LOOK_AGAIN_SECONDS = 1.0


class _Cursor(Struct, array_like=True):
    session_id: str
    activity: int
    active_minutes: int
    epoch: str | None
    turns_and_waits: int


class Waits:
    def __init__(self, store: Store, bridge: Bridge) -> None:
        self._store = store
        self._bridge = bridge
        self._alarms: dict[str, set[asyncio.Event]] = {}
        self._count = 0
        self._stopping = False
        bridge.listeners.append(lambda session: self._wake([session.id]))
        store.listeners.append(lambda changes: self._wake(changes.worked))

    async def wait(self, session_id: str, cursor: str | None, timeout_ms: int) -> WaitResult:
        seen = cursors.decode(cursor, _Cursor) if cursor else None
        if seen and seen.session_id != session_id:
            raise cursors.invalid("it belongs to another session")
        loop = asyncio.get_running_loop()
        deadline = loop.time() + timeout_ms / 1000
        last_row = None
        with self._alarm(session_id) as alarm:
            while True:
                alarm.clear()
                stored, minutes = await with_snapshot(self._store, _stored, session_id)
                session = self._bridge.sessions.get(session_id)
                live = LiveView.of(session, self._bridge.clock()) if session else None
                # A session that was only live, and closed during the wait, is shown as it last was.
                row = last_row = stored or (live.unstored if live else last_row)
                if row is None:
                    raise SessionNotFound(session_id)
                current = _Cursor(session_id, last_active_at(row, live), minutes, None, 0)
                if session:
                    current.epoch = session.events.epoch
                    current.turns_and_waits = session.turns_and_waits
                seconds_left = deadline - loop.time()
                if current != seen or seconds_left <= 0 or self._stopping:
                    merged = merge(row, live, minutes, organized=False)
                    return WaitResult(current != seen, cursors.encode(current), merged)
                with suppress(TimeoutError):
                    await asyncio.wait_for(alarm.wait(), min(seconds_left, _LOOK_AGAIN_SECONDS))

    def release_all(self) -> None:
        self._stopping = True
        self._wake(self._alarms)

    def _wake(self, ids: Iterable[str]) -> None:
        for session_id in ids:
            for alarm in self._alarms.get(session_id, ()):
                alarm.set()

    @contextmanager
    def _alarm(self, session_id: str) -> Iterator[asyncio.Event]:
        if self._count >= MAX_WAITS:
            raise Unavailable(f"There are already {MAX_WAITS:,} waits.", "too_many_subscribers")
        alarm = asyncio.Event()
        alarms = self._alarms.setdefault(session_id, set())
        alarms.add(alarm)
        self._count += 1
        try:
            yield alarm
        finally:
            self._count -= 1
            alarms.remove(alarm)
            if not alarms:
                del self._alarms[session_id]


def _stored(snapshot: Snapshot, session_id: str) -> tuple[SessionRow | None, int]:
    row = snapshot.by_id([session_id]).get(session_id)
    if row is None or row.shelf == Shelf.DELETED:
        return None, 0
    return row, snapshot.active_minutes([row]).get(row.key, 0)
