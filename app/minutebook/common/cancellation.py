"""A thread can't be cancelled, so a long calculation looks now and then whether anybody still waits."""

import asyncio
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_cancelled = ContextVar[threading.Event | None]("abandoned", default=None)


async def in_thread(calculate: Callable[[], T]) -> T:
    """Run a calculation in a thread. Once this is cancelled, that ends at its next `stop_if_cancelled`."""
    cancelled = threading.Event()

    def run() -> T:
        _cancelled.set(cancelled)
        return calculate()

    try:
        return await asyncio.to_thread(run)
    finally:
        cancelled.set()


def stop_if_cancelled() -> None:
    cancelled = _cancelled.get()
    if cancelled and cancelled.is_set():
        raise asyncio.CancelledError
