"""Background tasks."""

import asyncio


def raise_if_cancelled() -> None:
    """For a loop that goes on after an error. A driver that is cancelled may raise an error of its own."""
    task = asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError
