"""Long jobs: repeating them, and stopping them when nobody waits any more."""

import asyncio
import logging
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from minutebook.errors import MinutebookError

T = TypeVar("T")

_cancelled = ContextVar[threading.Event | None]("cancelled", default=None)


@contextmanager
def cancellable() -> Iterator[None]:
    """Once this block is left, the threads and tasks that were started in it end at their next look."""
    cancelled = threading.Event()
    token = _cancelled.set(cancelled)
    try:
        yield
    finally:
        cancelled.set()
        _cancelled.reset(token)


async def in_thread(calculate: Callable[[], T]) -> T:
    """Run a calculation in a thread. It stops soon after this is cancelled."""
    with cancellable():
        return await asyncio.to_thread(calculate)


def until_cancelled(items: Iterable[T]) -> Iterator[T]:
    """The items of a long loop. Before each, it raises if nobody waits for the result any more."""
    for item in items:
        stop_if_cancelled()
        yield item


def is_cancelled() -> bool:
    cancelled = _cancelled.get()
    return cancelled is not None and cancelled.is_set()


def stop_if_cancelled() -> None:
    if is_cancelled():
        raise asyncio.CancelledError


log = logging.getLogger(__name__)


async def every(seconds: float, name: str, job: Callable[[], Awaitable[None]]) -> None:
    """Run a job at this interval until it is cancelled. A failure that repeats is logged once."""
    last_failure = None
    while True:
        try:
            await job()
        except Exception as error:
            if repr(error) != last_failure:
                expected = isinstance(error, MinutebookError)
                log.error("%s failed, and will be tried again. %s", name, error, exc_info=not expected)
            last_failure = repr(error)
        else:
            last_failure = None
        # Python 3.11's `wait_for`, which libraries use, loses a cancellation that comes with its result.
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError
        await asyncio.sleep(seconds)


async def until_stopped(job: Coroutine[None, None, None]) -> bool:
    """Run the job, or cancel it on a signal and let it clear up. Says whether it ran to its end."""
    task = asyncio.create_task(job)
    loop = asyncio.get_running_loop()

    def stop(*_: object) -> None:
        loop.call_soon_threadsafe(task.cancel)

    handlers_before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        await task
    except asyncio.CancelledError:
        return False
    finally:
        for number, handler in handlers_before.items():
            signal.signal(number, handler)
    return True
