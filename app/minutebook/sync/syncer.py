"""One sync: find what changed, read it, and deliver it."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import aclosing
from typing import Protocol

import msgspec
from msgspec import Struct

from minutebook.agents.base import Role
from minutebook.agents.claude_status import StatusFiles
from minutebook.clock import Clock, system_clock
from minutebook.delivery import Checkpoint, Delivery, Receipt
from minutebook.settings import Settings
from minutebook.signals import Signal
from minutebook.sync import discovery, turns, workers
from minutebook.sync.attribution import Family, attribute
from minutebook.sync.discovery import FileProblem, Transcript
from minutebook.sync.projects import Projects
from minutebook.sync.reading import Job, Reading, resume
from minutebook.values import counted

# A delivery is one transaction: large enough to be cheap, and short enough for other writes to get by.
_DELIVERY_MINUTES = 8000
_DELIVERY_FILES = 200
# Status changes that are kept for a sink that is out of reach.
_MAX_STATUSES = 1000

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
    """Between full runs it remembers the checkpoints that it delivered, so a small change is cheap.

    Only one that `follows` the agents says that a turn is under way, since it will be there to see the end.
    """

    def __init__(
        self, sink: Sink, settings: Settings, clock: Clock = system_clock, *, follows: bool = False
    ) -> None:
        self._sink = sink
        self._settings = settings
        self._checkpoints: dict[str, Checkpoint] | None = None
        self._family = Family([])
        self._clock = clock
        self._rescans = False
        self._status_files = StatusFiles() if follows else None
        self._statuses: list[Signal] = []

    async def run(
        self, changed: Collection[str] | None = None, *, full: bool = False, progress: Progress | None = None
    ) -> SyncResult:
        """Sync everything, or only what lies at or under the changed paths. `full` rereads from the start."""
        if changed is None or self._checkpoints is None or self._rescans:
            self._rescans = False
            changed, stored = None, await self._sink.checkpoints(self._settings.machine)
            self._checkpoints = {each.path: each for each in stored}
            self._family = await asyncio.to_thread(Family, stored)
        # If this run fails, the next one starts from what the sink really has.
        known, self._checkpoints = self._checkpoints, None
        transcripts, problems = await asyncio.to_thread(self._look, changed)
        result = SyncResult(found=_count(transcripts), errors=problems)
        jobs = [Job(each, None if full else known.get(each.name)) for each in transcripts]
        delivery = Delivery(self._settings.machine, self._settings.person)
        if changed is None:
            # A turn may be under way in a file that was read before a restart, or by another process.
            for job in filter(_is_unchanged, jobs):
                if job.checkpoint and turns.is_fresh(job.transcript, self._clock()):
                    delivery.signals += self._signals(Reading(job.transcript, resume(job.checkpoint)[0]))
        jobs = [job for job in jobs if not _is_unchanged(job)]
        delivery.completes_sync = bool(jobs) or changed is None
        if delivery.completes_sync or self._statuses:
            await self._read_and_deliver(jobs, delivery, known, result, progress)
        self._checkpoints = known
        return result

    def rescan(self) -> None:
        """Make the next run look at everything."""
        self._rescans = True

    def _look(self, changed: Collection[str] | None) -> tuple[list[Transcript], list[FileProblem]]:
        # Status first, so that the transcripts are at least as new and can tell how a turn ended.
        if self._status_files:
            self._statuses = [*self._statuses[-_MAX_STATUSES:], *self._status_files.look(self._clock())]
        return discovery.find(changed)

    def _signals(self, reading: Reading) -> list[Signal]:
        file, now = reading.transcript, self._clock()
        if not turns.is_fresh(file, now):
            return []
        found = turns.signals(file.agent, reading.state, reading.turn_ends, now)
        return [signal for signal in found if self._status_files or signal.kind == "end"]

    async def _read_and_deliver(
        self,
        jobs: list[Job],
        delivery: Delivery,
        known: dict[str, Checkpoint],
        result: SyncResult,
        progress: Progress | None,
    ) -> None:
        projects, worked = Projects(), set[str]()
        completes, delivery.completes_sync = delivery.completes_sync, False

        async def send() -> None:
            delivery.signals = sorted([*delivery.signals, *self._statuses], key=lambda signal: signal.at)
            receipt = await self._sink.deliver(delivery)
            for name in Receipt.__struct_fields__:
                setattr(result, name, getattr(result, name) + getattr(receipt, name))
            known.update((each.path, each) for each in delivery.checkpoints)
            worked.update(report.id for report in delivery.sessions if report.work)
            delivery.sessions, delivery.checkpoints, delivery.signals, self._statuses = [], [], [], []

        done, total = 0, sum(job.unread for job in jobs)
        async with aclosing(workers.readings(jobs)) as batches:
            async for readings, size in batches:
                await asyncio.to_thread(self._add, readings, projects, delivery, result)
                minutes = sum(len(stretch.ticks) for report in delivery.sessions for stretch in report.work)
                if minutes >= _DELIVERY_MINUTES or len(delivery.checkpoints) >= _DELIVERY_FILES:
                    await send()
                done += size
                if progress:
                    progress(done, total)
        delivery.completes_sync = completes
        await send()
        result.sessions = len(worked)

    def _add(
        self, readings: list[Reading], projects: Projects, delivery: Delivery, result: SyncResult
    ) -> None:
        for reading in readings:
            file = reading.transcript
            delivery.sessions += attribute(reading, self._family, projects, self._settings.titles)
            delivery.signals += self._signals(reading)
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
