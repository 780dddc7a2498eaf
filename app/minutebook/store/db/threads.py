"""Run functions of a connection in threads, so that no Python of theirs holds the caller's event loop up."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from minutebook.common.cancellation import cancellable, is_cancelled
from minutebook.errors import Unavailable
from minutebook.store.db import engines
from minutebook.store.db.engines import Purpose
from minutebook.store.db.location import Location

T = TypeVar("T")
Job = Callable[[Connection], T]

_LONGEST_WAIT_SECONDS = 10
_LOOK_SECONDS = 0.1


class _ToSqlite:
    def __init__(self, location: Location, purpose: Purpose, timeout: float) -> None:
        self._engine = engines.plain_engine(location, purpose, timeout)

    def run(self, job: Job[T]) -> T:
        with self._engine.connect() as connection:
            return job(connection)

    def close(self) -> None:
        self._engine.dispose()


class _ToPostgresql:
    """The driver is async, and a connection belongs to the loop that opened it. So each has its own loop."""

    def __init__(self, location: Location, purpose: Purpose, timeout: float) -> None:
        self._engine = engines.async_engine(location, purpose, timeout)
        self._loop = asyncio.new_event_loop()

    def run(self, job: Job[T]) -> T:
        return self._loop.run_until_complete(self._run_until_cancelled(job))

    async def _run_until_cancelled(self, job: Job[T]) -> T:
        running = asyncio.create_task(self._run(job))
        while not running.done():
            await asyncio.wait([running], timeout=_LOOK_SECONDS)
            if is_cancelled():
                running.cancel()
                break
        return await running

    async def _run(self, job: Job[T]) -> T:
        async with self._engine.connect() as connection:
            return await connection.run_sync(job)

    def close(self) -> None:
        self._loop.run_until_complete(self._engine.dispose())
        self._loop.close()


class Threads:
    """Up to `most` threads, each with a connection. Another is opened only when all are busy."""

    def __init__(self, location: Location, purpose: Purpose, timeout: float, most: int = 1) -> None:
        self._location = location
        kind: type[_ToSqlite | _ToPostgresql] = _ToSqlite if location.path else _ToPostgresql
        self._connect = partial(kind, location, purpose, timeout)
        self._executor = ThreadPoolExecutor(most, "store")
        self._idle: list[_ToSqlite | _ToPostgresql] = []

    async def run(self, job: Job[T]) -> T:
        """Run a job. If the caller is cancelled, it doesn't wait, and the job stops soon after."""
        with cancellable():
            queued = self._executor.submit(copy_context().run, self._run, job)
            answer = asyncio.wrap_future(queued)
            try:
                await asyncio.wait([answer], timeout=_LONGEST_WAIT_SECONDS)
                # Only a job that hasn't begun can be taken back.
                if queued.cancel():
                    raise Unavailable("The store has too many requests waiting.", "overloaded")
                return await answer
            finally:
                answer.cancel()

    def _run(self, job: Job[T]) -> T:
        with self._location.explained():
            try:
                # The one that was used last has its statements compiled.
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                return connection.run(job)
            finally:
                self._idle.append(connection)

    async def close(self) -> None:
        await asyncio.to_thread(self._close)

    def _close(self) -> None:
        self._executor.shutdown()
        while self._idle:
            self._idle.pop().close()
