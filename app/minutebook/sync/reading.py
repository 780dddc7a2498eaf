"""Read one transcript on from its checkpoint. This runs in worker processes, so it imports little."""

import asyncio
import gc
import os
import pkgutil
import signal
import threading
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.base.agent import FileKind
from minutebook.agents.base.reader import Reader, UnreadableFile, conversation_start
from minutebook.agents.base.state import State, Thread
from minutebook.agents.base.tally import Tally
from minutebook.common.clock import DAY, milliseconds
from minutebook.common.ids import digest
from minutebook.common.values import clamped
from minutebook.errors import MinutebookError
from minutebook.messages import Checkpoint, LimitReading, Title, purged_path
from minutebook.sync.discovery import Transcript

# The workers take what the cores have left. A server that waited behind them would keep its callers waiting.
_NICENESS = 15


class Job(NamedTuple):
    """One file to read. `full` asks for it from its start, whatever its checkpoint says."""

    transcript: Transcript
    checkpoint: Checkpoint | None
    full: bool = False

    @property
    def kind(self) -> FileKind:
        return AGENTS[self.transcript.agent].kinds[self.transcript.kind_index]

    @property
    def reader_type(self) -> type[Reader[Any]]:
        reader: type[Reader[Any]] = pkgutil.resolve_name(self.kind.reader)
        return reader

    @property
    def resumes_from(self) -> Checkpoint | None:
        if self.full or self.checkpoint is None or self.checkpoint.reader_version < self.kind.version:
            return None
        return self.checkpoint

    @property
    def is_unchanged(self) -> bool:
        checkpoint = self.resumes_from
        if checkpoint is None:
            return False
        return (checkpoint.size, checkpoint.mtime_ns) == (self.transcript.size, self.transcript.mtime_ns)

    @property
    def unread_bytes(self) -> int:
        size = self.transcript.size
        checkpoint = self.resumes_from
        if checkpoint is None or checkpoint.offset > size:
            return size
        return size - checkpoint.offset


class Reading(Struct, kw_only=True):
    """What was new in a file. With an `error`, the checkpoint must not be stored."""

    job: Job
    state: State
    offset: int
    fingerprint: str
    is_from_start: bool
    is_provisional: bool
    # Whether it replaces an earlier reading of the same records.
    revises: bool
    tallies: list[Tally]
    titles: dict[str, Title]
    limits: list[LimitReading]
    skipped: dict[str, int]
    error: str | None
    # Set when the tallies are attributed, if they are all one session's.
    session_id: str | None = None
    # Set then too, if the system hid one of its folders' repositories. The checkpoint isn't stored either.
    denial: str | None = None

    @property
    def transcript(self) -> Transcript:
        return self.job.transcript

    def checkpoint(self) -> Checkpoint:
        file = self.transcript
        return Checkpoint(
            path=file.name,
            size=file.size,
            # With another time, it looks changed.
            mtime_ns=file.mtime_ns - self.is_provisional,
            offset=self.offset,
            fingerprint=self.fingerprint,
            state=msgspec.json.encode(self.state).decode(),
            reader_version=self.job.kind.version,
            session_id=self.session_id,
            first_minute=self._first_minute(),
            is_from_start=self.is_from_start,
        )

    def worked_span(self) -> tuple[int, int] | None:
        """From the first minute of work that was read until just after the last."""
        worked = [marks.worked for tally in self.tallies for marks in tally.marks.values() if marks.worked]
        return (clamped(min(map(min, worked))), clamped(max(map(max, worked))) + 1) if worked else None

    def _first_minute(self) -> int | None:
        minutes = [span[0]] if (span := self.worked_span()) else []
        earlier = self.job.checkpoint
        if earlier and earlier.first_minute is not None and not self.is_from_start:
            minutes.append(earlier.first_minute)
        return min(minutes, default=None)


def start_worker() -> None:
    """Leave Ctrl-C to the parent, and don't outlive one that was killed."""
    import multiprocessing

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    gc.set_threshold(200_000)  # reading makes many objects and no cycles
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def read_batch(jobs: list[Job]) -> list[Reading]:
    readings = map(read, jobs)
    return [reading for reading in readings if reading]


def read(job: Job) -> Reading | None:
    """Read one file, or give None if it has gone since it was found."""
    reader = job.reader_type(Path(job.transcript.path), job.transcript.role)
    revises = False
    problem = None
    try:
        reader.read(job.resumes_from)
        if job.resumes_from is None:
            revises = reader.still_has(job.checkpoint) if job.checkpoint else job.full
    except FileNotFoundError:
        return None
    except OSError as error:
        problem = error.strerror or str(error)
    except UnreadableFile as error:
        problem = str(error)
    reader.finish()
    for tally in reader.tallies:
        tally.finish()
    _note_if_not_understood(reader)
    return Reading(
        job=job,
        state=reader.state,
        offset=reader.offset,
        fingerprint=reader.fingerprint,
        is_from_start=reader.is_from_start,
        is_provisional=reader.is_provisional,
        revises=revises,
        tallies=reader.tallies,
        titles=reader.titles,
        limits=list(reader.limits.values()),
        skipped=dict(reader.skipped),
        error=problem,
    )


def _note_if_not_understood(reader: Reader[Any]) -> None:
    state = reader.state
    threads = [state] if isinstance(state, Thread) else [tally.thread for tally in reader.tallies]
    if any(thread.first_work_at is not None for thread in threads):
        state.not_understood_since = None
    elif not isinstance(state, Thread):
        if threads and state.unknown_types and reader.is_from_start:
            state.not_understood_since = 0
    elif state.unknown_types or reader.skipped:
        with suppress(OSError):
            state.not_understood_since = conversation_start(reader.path)


def stored_thread(checkpoint: Checkpoint) -> Thread:
    """What a checkpoint says of its file's thread, which may be nothing."""
    try:
        return msgspec.json.decode(checkpoint.state, type=Thread)
    except msgspec.DecodeError:
        return Thread()


# A file that is missing, and last changed longer ago than this, isn't coming back.
_LONG_GONE = 30 * DAY


class KnownFiles:
    def __init__(self, checkpoints: Iterable[Checkpoint] = ()) -> None:
        self._by_path: dict[str, Checkpoint] = {}
        self.update(checkpoints)

    def update(self, checkpoints: Iterable[Checkpoint]) -> None:
        self._by_path.update((checkpoint.path, checkpoint) for checkpoint in checkpoints)

    def of(self, path: str) -> Checkpoint | None:
        return self._by_path.get(path)

    def job(self, transcript: Transcript, full: bool = False) -> Job:
        name = transcript.name
        checkpoint = self._by_path.get(name) or self._by_path.get(purged_path(digest(name)))
        return Job(transcript, checkpoint, full)

    def long_gone(self, jobs: Iterable[Job], now: int) -> list[str]:
        """The paths of checkpoints to drop.

        Not all that `jobs` lack: another process may read other folders.
        """
        found = {job.checkpoint.path for job in jobs if job.checkpoint}
        return [
            path
            for path, checkpoint in self._by_path.items()
            if path not in found
            and milliseconds(checkpoint.mtime_ns) < now - _LONG_GONE
            and not os.path.lexists(path)
        ]


PARALLEL_FROM = 48 * 2**20
_BATCH_BYTES = 16 * 2**20
_BATCH_FILES = 200


async def read_in_batches(jobs: list[Job]) -> AsyncGenerator[tuple[list[Reading], int], None]:
    """Yield batches of readings in the order of the jobs, each with the bytes that it covers."""
    batches = list(_batches(jobs))
    if sum(size for _, size in batches) < PARALLEL_FROM:
        for batch, size in batches:
            yield await asyncio.to_thread(read_batch, batch), size
        return
    import multiprocessing  # both are slow to import
    from concurrent.futures import ProcessPoolExecutor

    # Forking is unsafe beside the store's threads.
    spawning = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(cores(), len(batches)), spawning, start_worker)
    try:
        running = deque((pool.submit(read_batch, batch), size) for batch, size in batches)
        while running:
            future, size = running.popleft()
            yield await asyncio.wrap_future(future), size
    except BrokenExecutor:
        raise MinutebookError("A process that was reading transcripts was killed.", "sync_failed") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _batches(jobs: list[Job]) -> Iterator[tuple[list[Job], int]]:
    batch = []
    size = 0
    for job in jobs:
        batch.append(job)
        size += job.unread_bytes
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_FILES:
            yield batch, size
            batch = []
            size = 0
    if batch:
        yield batch, size


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
