"""Reports take turns.

Python runs one thread at a time, so two reports at once end no sooner. But they hand the interpreter to
each other, and the other routes then wait ten times as long for it.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# After this, a long turn goes on beside the next ones, so that it doesn't hold them all up.
_SECONDS_ALONE = 1.0
_MOST_AT_ONCE = 2


class Limiter:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_MOST_AT_ONCE)
        self._front = asyncio.Lock()

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._places:
            await self._front.acquire()
            is_in_front = True

            def make_way() -> None:
                nonlocal is_in_front
                if is_in_front:
                    is_in_front = False
                    self._front.release()

            timer = asyncio.get_running_loop().call_later(_SECONDS_ALONE, make_way)
            try:
                yield
            finally:
                timer.cancel()
                make_way()
