"""A thread can't be cancelled, so a long calculation looks now and then whether anybody still waits."""

import asyncio
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_abandoned = ContextVar[threading.Event | None]("abandoned", default=None)


async def in_thread(calculate: Callable[[], T]) -> T:
    """Once this is cancelled, the calculation ends at its next `stop_if_abandoned`."""
    abandoned = threading.Event()

    def run() -> T:
        _abandoned.set(abandoned)
        return calculate()

    try:
        return await asyncio.to_thread(run)
    finally:
        abandoned.set()


def stop_if_abandoned() -> None:
    abandoned = _abandoned.get()
    if abandoned and abandoned.is_set():
        raise asyncio.CancelledError
