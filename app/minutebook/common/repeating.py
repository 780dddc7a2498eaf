"""Run a job again and again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from minutebook.errors import MinutebookError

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
        await asyncio.sleep(seconds)
