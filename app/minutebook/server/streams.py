"""A live session's events as a server-sent event stream."""

import asyncio
import logging
import re
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

import msgspec
from litestar.background_tasks import BackgroundTask
from litestar.response import ServerSentEvent, ServerSentEventMessage

from minutebook.common.systems import descriptor_limit
from minutebook.errors import Unavailable
from minutebook.live.session import EventLog
from minutebook.protocol import Event

MAX_BACKLOG = 256
_HEARTBEAT_SECONDS = 15
_EVENT_ID = re.compile(r"[0-9]{1,18}")
# Litestar's default is CRLF, but Qwen Code's daemon, whose protocol this is, sends LF.
_NEWLINE = "\n"


class _Subscription:
    def __init__(self, log: EventLog, is_allowed: Callable[[], Awaitable[bool]]) -> None:
        self._log = log
        self._is_allowed = is_allowed
        self._queue = asyncio.Queue[Event](MAX_BACKLOG)
        self._was_dropped = False
        log.subscribe(self._deliver)

    def _deliver(self, event: Event) -> None:
        self._was_dropped = self._queue.full()
        self._queue.put_nowait(event)  # raising makes the log drop this subscriber

    async def end(self) -> None:
        self._log.unsubscribe(self._deliver)

    async def messages(self, missed: list[Event]) -> AsyncIterator[ServerSentEventMessage]:
        try:
            yield ServerSentEventMessage(data=None, retry=3000, sep=_NEWLINE)
            for missed_event in missed:
                yield _message(missed_event)
            # A dropped subscriber gets what was queued, and can come back with Last-Event-ID.
            while not (self._was_dropped and self._queue.empty()):
                event = await self._next_event()
                if not await self._is_allowed():
                    return
                if event is None:
                    yield ServerSentEventMessage(data=None, comment="heartbeat", sep=_NEWLINE)
                    continue
                yield _message(event)
                if event.type == "session_closed":
                    return
        finally:
            await self.end()

    async def _next_event(self) -> Event | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_HEARTBEAT_SECONDS):
                return await self._queue.get()
        return None


def event_stream(
    log: EventLog, last_event_id: str | None, epoch: str | None, is_allowed: Callable[[], Awaitable[bool]]
) -> ServerSentEvent:
    subscription = _Subscription(log, is_allowed)
    missed = []
    if last_event_id and _EVENT_ID.fullmatch(last_event_id):
        missed = log.replay(int(last_event_id), epoch)
    headers = {
        "Cache-Control": "no-store",
        "X-Qwen-Event-Epoch": log.epoch,
        "X-Qwen-SSE-Stream-Id": str(uuid.uuid4()),
    }
    # The background task covers a client that hangs up before the first message.
    return ServerSentEvent(
        subscription.messages(missed), headers=headers, background=BackgroundTask(subscription.end)
    )


def _message(event: Event) -> ServerSentEventMessage:
    return ServerSentEventMessage(msgspec.json.encode(event), event.type, event.id, sep=_NEWLINE)


log = logging.getLogger(__name__)

# For the store, for sync, and for the requests that are answered at once.
_RESERVED = 256
_LOG_SECONDS = 60


class ConnectionLimit:
    def __init__(self) -> None:
        # The requests that are under way, each on a connection of its own. `Edge` counts them.
        self.under_way = 0
        self._quiet_until = 0.0

    def require(self) -> None:
        """Refuse a request that would hold its connection, if too few would be left."""
        limit = descriptor_limit()
        if self.under_way <= max(limit - _RESERVED, limit // 2):
            return
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _LOG_SECONDS
            log.warning(
                "Refusing event streams and long polls, with %d connections and a limit of %d open files. "
                "Raise it with `ulimit -n`, or with LimitNOFILE in systemd.",
                self.under_way,
                limit,
            )
        raise Unavailable(
            "The server has too many open connections for another stream.", "too_many_subscribers"
        )
