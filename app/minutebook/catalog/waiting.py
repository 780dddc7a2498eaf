"""The long poll: wait until a session ends a turn, waits for its user, closes or has new work."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct

from minutebook import cursors
from minutebook.catalog.merging import Live, activity, merge
from minutebook.errors import SessionNotFound, Unavailable
from minutebook.live.bridge import Bridge
from minutebook.protocol import WaitResult
from minutebook.store import listing
from minutebook.store.database import Store
from minutebook.store.rows import SessionRow
from minutebook.store.tables import Shelf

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
        bridge.listeners.append(lambda entry: self._wake([entry.id]))
        store.listeners.append(lambda changes: self._wake(changes.worked))

    async def wait(self, session_id: str, cursor: str | None, timeout_ms: int) -> WaitResult:
        seen = cursors.decode(cursor, _Cursor) if cursor else None
        if seen and seen.session_id != session_id:
            raise cursors.invalid("it belongs to another session")
        loop = asyncio.get_running_loop()
        deadline, row = loop.time() + timeout_ms / 1000, None
        with self._alarm(session_id) as alarm:
            while True:
                alarm.clear()
                stored, minutes = await self._store.read(_stored, session_id)
                entry = self._bridge.entries.get(session_id)
                live = Live.of(entry) if entry else None
                # A session that was only live, and closed during the wait, is shown as it last was.
                row = stored or (live.unstored if live else row)
                if row is None:
                    raise SessionNotFound(session_id)
                epoch, count = (entry.events.epoch, entry.turns_and_waits) if entry else (None, 0)
                now = _Cursor(session_id, activity(row, live), minutes, epoch, count)
                left = deadline - loop.time()
                if now != seen or left <= 0 or self._stopping:
                    return WaitResult(
                        now != seen, cursors.encode(now), merge(row, live, minutes, organized=False)
                    )
                with suppress(TimeoutError):
                    await asyncio.wait_for(alarm.wait(), min(left, _LOOK_AGAIN_SECONDS))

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
        alarm, alarms = asyncio.Event(), self._alarms.setdefault(session_id, set())
        alarms.add(alarm)
        self._count += 1
        try:
            yield alarm
        finally:
            self._count -= 1
            alarms.remove(alarm)
            if not alarms:
                del self._alarms[session_id]


def _stored(snapshot: listing.Snapshot, session_id: str) -> tuple[SessionRow | None, int]:
    row = listing.by_id(snapshot, [session_id]).get(session_id)
    if row is None or row.shelf == Shelf.DELETED:
        return None, 0
    return row, listing.active_minutes(snapshot, [row]).get(row.key, 0)
