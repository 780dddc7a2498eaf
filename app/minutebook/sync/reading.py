"""Read one transcript on from its checkpoint. This runs in worker processes, so it imports little."""

import gc
import hashlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.base import UNREADABLE, Place, Reader, State, TurnEnd
from minutebook.delivery import Checkpoint, Tick, Title
from minutebook.sync.discovery import Transcript

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_LINE = 256 * 2**20
_PIECE = 4 * 2**20
_BUFFER = 2**19
_FINGERPRINTED = 1024

_Stream = BinaryIO | BufferedIOBase

_NOT_A_RECORD = "not a UTF-8 JSON record"
_CR_ONLY = "lines end in CR alone, not in LF"
_TOO_LONG = f"over {MAX_LINE >> 20} MB"


class Job(NamedTuple):
    transcript: Transcript
    checkpoint: Checkpoint | None

    @property
    def unread(self) -> int:
        done = self.checkpoint.offset if self.checkpoint else 0
        return self.transcript.size - done if done <= self.transcript.size else self.transcript.size


class Reading(Struct):
    """What was new in a file. With an `error`, the checkpoint must not be stored."""

    transcript: Transcript
    state: State
    offset: int = 0
    fingerprint: str = ""
    work: dict[Place, list[Tick]] = {}
    titles: dict[str, Title] = {}
    turn_ends: list[TurnEnd] = []
    skipped: dict[str, int] = {}
    error: str | None = None


def start_worker() -> None:
    """Leave Ctrl-C to the parent, and don't outlive one that was killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.set_threshold(200_000)  # reading makes many objects and no cycles
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def read_all(jobs: list[Job]) -> list[Reading]:
    return [reading for job in jobs if (reading := read(job))]


def read(job: Job) -> Reading | None:
    """None if the file has gone since it was found."""
    transcript, reading = job.transcript, Reading(job.transcript, State())
    path, reader = Path(transcript.path), None
    try:
        with open(path, "rb", buffering=_BUFFER) as file:
            appends = path.suffix == ".jsonl"
            if (
                appends
                and job.checkpoint
                and _fingerprint(file, job.checkpoint.offset) == job.checkpoint.fingerprint
            ):
                reading.state, reading.offset = resume(job.checkpoint)
            reader = AGENTS[transcript.agent].reader(path, transcript.role, reading.state)
            if appends:
                file.seek(reading.offset)
                reading.offset = _feed(reader, file, reading.offset, lambda: open(path, "rb"))  # noqa: SIM115
                reading.fingerprint = _fingerprint(file, reading.offset)
            elif path.suffix == ".zst":
                reading.error = _feed_compressed(reader, path)
            else:
                reading.error = _feed_document(reader, file)
    except FileNotFoundError:
        return None
    except OSError as error:
        reading.error = error.strerror or str(error)
    if reader:
        reader.finish()
        reading.work, reading.titles, reading.skipped = reader.ticks(), reader.titles, dict(reader.skipped)
        reading.turn_ends = list(reader.turn_ends)
    return reading


def resume(checkpoint: Checkpoint) -> tuple[State, int]:
    try:
        return msgspec.json.decode(checkpoint.state, type=State), checkpoint.offset
    except msgspec.DecodeError:
        return State(), 0


def _fingerprint(file: _Stream, offset: int) -> str:
    """A digest of both ends of what has been read, which tells a grown file from a replaced one."""
    digest, length = hashlib.blake2b(digest_size=8), min(offset, _FINGERPRINTED)
    for start in (0, offset - length):
        file.seek(start)
        digest.update(file.read(length))
    return digest.hexdigest()


def _feed(reader: Reader, file: _Stream, offset: int, reopen: Callable[[], _Stream]) -> int:
    """Feed the reader every line from here on, and return the offset after the last whole one."""
    readline, read = file.readline, reader.read
    while line := readline(_PIECE):
        if (size := len(line)) == _PIECE and not (whole := line[-1] == 10):
            # Measure a long line before holding it, so that one past the limit costs no memory.
            while not whole and (line := readline(_PIECE)):
                size, whole = size + len(line), line[-1] == 10
            if size - whole > MAX_LINE:
                reader.skipped[_TOO_LONG] += 1
                offset += size if whole else 0
                continue
            with reopen() as again:
                again.seek(offset)
                line = again.read(size)
        try:
            read(line)
        except UNREADABLE:
            if not reader.feed_mended(line):
                if not line.endswith(b"\n"):
                    if b"}\r{" in line:
                        reader.skipped[_CR_ONLY] += line.count(b"}\r{") + 1
                    break  # half written: it is read again when the file grows
                reader.skipped[_NOT_A_RECORD] += 1
        offset += size
    return offset


def _feed_compressed(reader: Reader, path: Path) -> str | None:
    try:
        with zstd.open(path) as stream:
            _feed(reader, stream, 0, lambda: zstd.open(path))
    except (zstd.ZstdError, EOFError) as error:
        return f"Not a whole Zstandard file ({error})"
    return None


def _feed_document(reader: Reader, file: _Stream) -> str | None:
    """Older Gemini releases rewrite one JSON document."""
    if os.fstat(file.fileno()).st_size > MAX_LINE:
        return f"A JSON document {_TOO_LONG}"
    return None if reader.feed(file.read()) else "Not a UTF-8 JSON transcript"
