"""Database functions run whole in a thread, so that no Python of theirs holds the caller's event loop up.

The drivers are async, and a connection belongs to the loop that opened it. So each thread has a loop and an
engine of its own. Such an engine works only inside `greenlet_spawn`. That is all that SQLAlchemy's
`AsyncEngine` adds, and importing it loads the whole ORM, which is a sixth of a command's start-up.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sqlalchemy import Engine
from sqlalchemy.util import greenlet_spawn

from minutebook.common.cancellation import cancellable
from minutebook.errors import Unavailable

T = TypeVar("T")

_WAIT_SECONDS = 10
# A job that is cancelled in mid-statement loses its connection. Most end by themselves within this time.
_GRACE_SECONDS = 0.1


class _Lane:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._thread = ThreadPoolExecutor(1, "store")
        try:
            # Of the caller's kind, since uvloop's is quicker. Windows' must be made in its own thread.
            self._loop = self._thread.submit(type(asyncio.get_running_loop())).result()
        except (OSError, RuntimeError) as error:
            self._thread.shutdown()
            raise Unavailable(f"The store can't be opened: {error}.", "store_unavailable") from error

    async def run(self, job: Callable[[Engine], T], when_idle: Callable[[Any], None]) -> T:
        """A caller that is cancelled doesn't wait for the job to stop. `when_idle` tells when it has."""
        with cancellable():
            task = self._loop.create_task(greenlet_spawn(job, self._engine))
            running = asyncio.wrap_future(self._thread.submit(self._loop.run_until_complete, task))
            running.add_done_callback(when_idle)
            try:
                return await asyncio.shield(running)
            except asyncio.CancelledError:
                # Nobody cares any more how it ends. An error that isn't looked at would be logged.
                running.add_done_callback(asyncio.Future.exception)
                self._loop.call_soon_threadsafe(lambda: self._loop.call_later(_GRACE_SECONDS, task.cancel))
                raise

    async def close(self) -> None:
        def close() -> None:
            self._loop.run_until_complete(greenlet_spawn(self._engine.dispose))
            self._loop.close()

        await asyncio.wrap_future(self._thread.submit(close))
        self._thread.shutdown()


class Lanes:
    """Up to `most` lanes, each opened when the others are busy."""

    def __init__(self, new_engine: Callable[[], Engine], most: int) -> None:
        self._new_engine = new_engine
        self._places = asyncio.Semaphore(most)
        self._all: list[_Lane] = []
        self._idle: list[_Lane] = []

    async def run(self, job: Callable[[Engine], T]) -> T:
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                await self._places.acquire()
        except TimeoutError:
            raise Unavailable("The store has too many requests waiting.", "overloaded") from None
        try:
            # The one that was used last has its statements compiled.
            lane = self._idle.pop() if self._idle else self._open()
        except BaseException:
            self._places.release()
            raise

        def when_idle(_: object) -> None:
            self._idle.append(lane)
            self._places.release()

        return await lane.run(job, when_idle)

    def _open(self) -> _Lane:
        self._all.append(_Lane(self._new_engine()))
        return self._all[-1]

    async def close(self) -> None:
        await asyncio.gather(*(lane.close() for lane in self._all))
