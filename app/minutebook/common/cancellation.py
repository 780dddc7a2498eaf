"""A thread can't be cancelled, so a long calculation looks now and then whether anybody still waits."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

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
