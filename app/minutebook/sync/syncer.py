"""One sync: find what changed, read it, and deliver it."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import aclosing
from typing import Protocol

import msgspec
from msgspec import Struct

from minutebook.agents.base import Role
from minutebook.delivery import Checkpoint, Delivery, Receipt
from minutebook.settings import Settings
from minutebook.sync import discovery, workers
from minutebook.sync.attribution import Family, attribute
from minutebook.sync.discovery import FileProblem, Transcript
from minutebook.sync.projects import Projects
from minutebook.sync.reading import Job, Reading
from minutebook.values import counted

# A delivery is one transaction: large enough to be cheap, and short enough for other writes to get by.
_DELIVERY_MINUTES = 8000
_DELIVERY_FILES = 200

# Bytes read, and bytes in all.
Progress = Callable[[int, int], None]


class Sink(Protocol):
    async def checkpoints(self, machine: str) -> list[Checkpoint]: ...

    async def deliver(self, delivery: Delivery) -> Receipt: ...


class SyncResult(Struct):
    """`files` were read in this run, out of those `found`. `warnings` name the files with bad lines."""

    found: int = 0
    files: int = 0
    sessions: int = 0
    recorded: int = 0
    skipped_expired: int = 0
    skipped_future: int = 0
    skipped_purged: int = 0
    bad_lines: int = 0
    warnings: list[FileProblem] = []
    errors: list[FileProblem] = []


class Syncer:
    """Between full runs it remembers the checkpoints that it delivered, so a small change is cheap."""

    def __init__(self, sink: Sink, settings: Settings) -> None:
        self._sink = sink
        self._settings = settings
        self._checkpoints: dict[str, Checkpoint] | None = None
        self._family = Family([])

    async def run(
        self, changed: Collection[str] | None = None, *, full: bool = False, progress: Progress | None = None
    ) -> SyncResult:
        """Sync everything, or only what lies at or under the changed paths. `full` rereads from the start."""
        if changed is None or self._checkpoints is None:
            changed, stored = None, await self._sink.checkpoints(self._settings.machine)
            self._checkpoints = {each.path: each for each in stored}
            self._family = await asyncio.to_thread(Family, stored)
        # If this run fails, the next one starts from what the sink really has.
        known, self._checkpoints = self._checkpoints, None
        transcripts, problems = await asyncio.to_thread(discovery.find, changed)
        result = SyncResult(found=_count(transcripts), errors=problems)
        jobs = [Job(each, None if full else known.get(each.name)) for each in transcripts]
        jobs = [job for job in jobs if not _is_unchanged(job)]
        if jobs or changed is None:
            await self._read_and_deliver(jobs, known, result, progress or (lambda _done, _total: None))
        self._checkpoints = known
        return result

    async def _read_and_deliver(
        self, jobs: list[Job], known: dict[str, Checkpoint], result: SyncResult, progress: Progress
    ) -> None:
        projects, worked = Projects(), set[str]()
        delivery = Delivery(self._settings.machine, self._settings.person)

        async def send() -> None:
            receipt = await self._sink.deliver(delivery)
            for name in Receipt.__struct_fields__:
                setattr(result, name, getattr(result, name) + getattr(receipt, name))
            known.update((each.path, each) for each in delivery.checkpoints)
            worked.update(report.id for report in delivery.sessions if report.work)
            delivery.sessions, delivery.checkpoints = [], []

        done, total = 0, sum(job.unread for job in jobs)
        async with aclosing(workers.readings(jobs)) as batches:
            async for readings, size in batches:
                await asyncio.to_thread(self._add, readings, projects, delivery, result)
                minutes = sum(len(stretch.ticks) for report in delivery.sessions for stretch in report.work)
                if minutes >= _DELIVERY_MINUTES or len(delivery.checkpoints) >= _DELIVERY_FILES:
                    await send()
                done += size
                progress(done, total)
        delivery.completes_sync = True
        await send()
        result.sessions = len(worked)

    def _add(
        self, readings: list[Reading], projects: Projects, delivery: Delivery, result: SyncResult
    ) -> None:
        for reading in readings:
            file = reading.transcript
            delivery.sessions += attribute(reading, self._family, projects, self._settings.titles)
            for cause, lines in reading.skipped.items():
                result.bad_lines += lines
                result.warnings.append(FileProblem(file.name, f"Skipped {counted(lines, 'line')}: {cause}"))
            if reading.error:
                result.errors.append(FileProblem(file.name, reading.error))
                continue
            result.files += _count([file])
            state = msgspec.json.encode(reading.state).decode()
            delivery.checkpoints.append(
                Checkpoint(file.name, file.size, file.mtime_ns, reading.offset, reading.fingerprint, state)
            )


def _count(transcripts: list[Transcript]) -> int:
    return sum(each.role is not Role.TITLES for each in transcripts)


def _is_unchanged(job: Job) -> bool:
    file, mark = job
    return mark is not None and (mark.size, mark.mtime_ns) == (file.size, file.mtime_ns)
