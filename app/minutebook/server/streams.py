"""A live session's events as a server-sent event stream."""

import asyncio
import uuid
from collections.abc import AsyncIterator

import msgspec
from litestar.background_tasks import BackgroundTask
from litestar.response import Stream

from minutebook.live.entry import Entry
from minutebook.protocol import Event

MAX_BACKLOG = 256
_HEARTBEAT_SECONDS = 15


def event_stream(entry: Entry, last_event_id: str | None, epoch: str | None) -> Stream:
    log, queue = entry.events, asyncio.Queue[Event](MAX_BACKLOG)
    dropped = False

    def deliver(event: Event) -> None:
        nonlocal dropped
        dropped = queue.full()
        queue.put_nowait(event)  # raising makes the log drop this subscriber

    async def unsubscribe() -> None:
        log.unsubscribe(deliver)

    async def frames(missed: list[Event]) -> AsyncIterator[bytes]:
        try:
            yield b"retry: 3000\n\n" + b"".join(map(_frame, missed))
            # A dropped subscriber gets what was queued, and can come back with Last-Event-ID.
            while not (dropped and queue.empty()):
                try:
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        event = await queue.get()
                except TimeoutError:
                    yield b": heartbeat\n\n"
                    continue
                yield _frame(event)
                if event.type == "session_closed":
                    return
        finally:
            await unsubscribe()

    log.subscribe(deliver)
    resumes = (
        last_event_id and last_event_id.isascii() and last_event_id.isdigit() and len(last_event_id) < 19
    )
    headers = {
        "Cache-Control": "no-store",
        "X-Accel-Buffering": "no",
        "X-Qwen-Event-Epoch": log.epoch,
        "X-Qwen-SSE-Stream-Id": str(uuid.uuid4()),
    }
    missed = log.replay(int(last_event_id or 0), epoch) if resumes else []
    # The background task covers a client that hangs up before the first frame.
    return Stream(
        frames(missed),
        media_type="text/event-stream",
        headers=headers,
        background=BackgroundTask(unsubscribe),
    )


def _frame(event: Event) -> bytes:
    number = b"" if event.id is None else b"id: %d\n" % event.id
    return b"%sevent: %s\ndata: %s\n\n" % (number, event.type.encode(), msgspec.json.encode(event))
