"""Stop a long job cleanly on Ctrl-C or SIGTERM."""

import asyncio
import signal
from collections.abc import Coroutine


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
