"""Read one transcript on from its checkpoint. This runs in worker processes, so it imports little."""

import gc
import multiprocessing
import os
import signal
import threading
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.base.reader import UnreadableFile
from minutebook.agents.base.state import State, Thread
from minutebook.agents.base.tally import Findings
from minutebook.messages.delivery import Checkpoint, Title
from minutebook.sync.discovery import Transcript


class Job(NamedTuple):
    transcript: Transcript
    checkpoint: Checkpoint | None

    @property
    def is_unchanged(self) -> bool:
        if self.checkpoint is None:
            return False
        return (self.checkpoint.size, self.checkpoint.mtime_ns) == (
            self.transcript.size,
            self.transcript.mtime_ns,
        )

    @property
    def unread_bytes(self) -> int:
        size = self.transcript.size
        if self.checkpoint is None or self.checkpoint.offset > size:
            return size
        return size - self.checkpoint.offset


class Reading(Struct, kw_only=True):
    """What was new in a file. With an `error`, the checkpoint must not be stored."""

    transcript: Transcript
    state: State
    offset: int
    fingerprint: str
    findings: list[Findings]
    titles: dict[str, Title]
    skipped: dict[str, int]
    error: str | None

    def checkpoint(self) -> Checkpoint:
        file = self.transcript
        state = msgspec.json.encode(self.state).decode()
        return Checkpoint(file.name, file.size, file.mtime_ns, self.offset, self.fingerprint, state)


def start_worker() -> None:
    """Leave Ctrl-C to the parent, and don't outlive one that was killed."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.set_threshold(200_000)  # reading makes many objects and no cycles
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def read_batch(jobs: list[Job]) -> list[Reading]:
    readings = map(read, jobs)
    return [reading for reading in readings if reading]


def read(job: Job) -> Reading | None:
    """None if the file has gone since it was found."""
    transcript = job.transcript
    kind = AGENTS[transcript.agent].kinds[transcript.kind]
    reader = kind.reader(Path(transcript.path), transcript.role)
    problem = None
    try:
        reader.read(job.checkpoint)
    except FileNotFoundError:
        return None
    except OSError as error:
        problem = error.strerror or str(error)
    except UnreadableFile as error:
        problem = str(error)
    reader.finish()
    return Reading(
        transcript=transcript,
        state=reader.state,
        offset=reader.offset,
        fingerprint=reader.fingerprint,
        findings=[tally.findings() for tally in reader.tallies],
        titles=reader.titles,
        skipped=dict(reader.skipped),
        error=problem,
    )


def stored_thread(checkpoint: Checkpoint) -> Thread:
    """What a checkpoint says of its file's thread, which may be nothing."""
    try:
        return msgspec.json.decode(checkpoint.state, type=Thread)
    except msgspec.DecodeError:
        return Thread()
