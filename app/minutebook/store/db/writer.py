"""The one writer: it commits whatever is queued in one transaction, and answers after the commit."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection

from minutebook.errors import Unavailable
from minutebook.store.db.changes import Changes
from minutebook.store.db.engines import Threads
from minutebook.store.db.location import Location
from minutebook.store.db.write_lock import WriteLock

MAX_QUEUED = 512
_MAX_GROUP = 128
_LINGER_SECONDS = 0.004

# Takes any number of items and returns a result for each, so that a group can share its statements.
Step = Callable[[Connection, list[Any]], Sequence[Any]]


@dataclass
class _Job:
    step: Step
    item: Any
    answer: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class Writer:
    def __init__(
        self, thread: Threads, location: Location, lock: WriteLock, on_commit: Callable[[Changes], None]
    ) -> None:
        self._thread = thread
        self._location = location
        self._lock = lock
        self._on_commit = on_commit
        self._queue: deque[_Job] = deque()
        self._task: asyncio.Task[None] | None = None

    @property
    def queued(self) -> int:
        return len(self._queue)

    async def submit(self, step: Step, item: Any) -> Any:
        if len(self._queue) >= MAX_QUEUED:
            raise Unavailable(f"The store is overloaded: {MAX_QUEUED} writes are waiting.", "overloaded")
        job = _Job(step, item, asyncio.get_running_loop().create_future())
        self._queue.append(job)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return await job.answer

    async def finish(self) -> None:
        if self._task:
            await self._task

    async def _drain(self) -> None:
        while self._queue:
            group = [self._queue.popleft() for _ in range(min(len(self._queue), _MAX_GROUP))]
            try:
                changes = await self._thread.run(partial(self._commit, group))
            except Exception as error:
                for job in group:
                    job.error = error
            else:
                self._on_commit(changes)
            for job in group:
                if job.answer.cancelled():
                    continue
                if job.error:
                    job.answer.set_exception(job.error)
                else:
                    job.answer.set_result(job.result)
            if len(group) > 1:
                # Under load, those just answered can share the next commit if it waits a moment.
                await asyncio.sleep(_LINGER_SECONDS)

    def _commit(self, group: list[_Job], connection: Connection) -> Changes:
        try:
            return self._transact(connection, _run_together, group)
        except Exception as error:
            if len(group) == 1 or isinstance(error, Unavailable):
                raise
        # Savepoints cost two statements a job, so only a group with a failing job pays for them.
        return self._transact(connection, self._run_apart, group)

    def _transact(
        self, connection: Connection, run: Callable[[Connection, list[_Job]], None], group: list[_Job]
    ) -> Changes:
        with self._location.explained(), self._lock.held(), connection.begin():
            changes = connection.info["changes"] = Changes()
            run(connection, group)
        return changes

    def _run_apart(self, connection: Connection, group: list[_Job]) -> None:
        for job in group:
            savepoint = connection.begin_nested()
            try:
                with self._location.explained():
                    _run_together(connection, [job])
            except Unavailable:
                raise  # the database may have rolled back the whole transaction
            except Exception as error:
                job.error = error
                savepoint.rollback()
            else:
                savepoint.commit()


def _run_together(connection: Connection, group: list[_Job]) -> None:
    # No job in a group has been answered, so any order among them is a valid one.
    by_step: dict[Step, list[_Job]] = {}
    for job in group:
        by_step.setdefault(job.step, []).append(job)
    for step, jobs in by_step.items():
        for job, result in zip(jobs, step(connection, [job.item for job in jobs]), strict=True):
            job.result = result
