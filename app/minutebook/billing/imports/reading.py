"""What a file has to import, and reading it in a process of its own, which has limits on time and memory.

A calendar's rule can repeat for ever, and icalendar keeps a file's time zones for its process's life.
"""

import asyncio
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import psutil
from msgspec import Struct

from minutebook.common.clock import MINUTES_A_DAY
from minutebook.common.ids import digest
from minutebook.common.systems import is_windows
from minutebook.errors import InvalidInput, MinutebookError, TooLarge, Unavailable
from minutebook.models.billing import MAX_IMPORT_BYTES, DateOrder
from minutebook.timeline.minute_sets import Span

MAX_ENTRIES = 10_000
# What is left out unless the user chooses it, by cause, for people to read.
OPTIONAL = {
    "private": "private",
    "out_of_office": "out of office",
    "tentative": "tentative",
    "unanswered": "unanswered",
    "delegated": "delegated",
    "unknown_answer": "perhaps not accepted",
    "free": "marked as free",
    "not_billable": "marked as not billable",
}
CAUSES = {
    **OPTIONAL,
    "cancelled": "cancelled",
    "declined": "declined",
    "all_day": "all-day",
    "future": "not over yet",
    "empty": "shorter than a minute",
    "closed": "on a closed day",
    "other_people": "of other people",
    "own_export": "exported by Minutebook",
    "unreadable": "unreadable",
    "known": "imported before",
    "overlapped": "wholly within other added time",
    "no_project": "without a project",
}


class FileEntry(NamedTuple):
    """A meeting or a row. `series` and `instance` stay the same if it is moved."""

    series: str
    instance: str
    span: Span
    title: str
    project: str = ""
    client: str = ""
    # If the user adds it all the same, the client doesn't get its title.
    is_private: bool = False

    @property
    def key(self) -> str:
        return f"{self.series} {self.instance}"

    @property
    def origin(self) -> str:
        """What its corrections know it by. That has its own times, since theirs may be trimmed."""
        return f"{self.key} {self.span[0]} {self.span[1]}"

    @property
    def wording(self) -> str:
        """Its corrections store this after the origin, so that a corrected title or client shows."""
        return digest((self.client, "" if self.is_private else self.title))


class Unreadable(NamedTuple):
    title: str
    start: int | None
    problem: str


class Entries(Struct):
    """Those that begin in the `span` that was asked for."""

    span: Span
    now: int
    found: list[FileEntry] = []
    # Each with its cause.
    left_out: list[tuple[FileEntry, str]] = []
    unreadable: list[Unreadable] = []
    notices: list[str] = []
    # The series and the keys that the file tells all about, so that a missing meeting was cancelled or moved.
    covered: set[str] = set()
    # The series that it can't tell about, since they can't be read.
    doubtful: set[str] = set()
    # Within this span, the file has all of its calendar or export. A mailed invitation has none.
    whole_within: Span = (0, 0)
    # Stands for a calendar's name, or for a table's heading.
    source: str | None = None
    # Of a table, the series of all its rows. Other tables with the same heading are told apart by those.
    table_series: set[str] | None = None
    needs_email: bool = False

    def add(self, entry: FileEntry, cause: str | None = None) -> None:
        start, end = entry.span
        if not self.span[0] <= start < self.span[1]:
            return
        faults = {"empty": end <= start, "all_day": end - start >= MINUTES_A_DAY, "future": end > self.now}
        if cause is None or cause in OPTIONAL:
            cause = next((name for name, holds in faults.items() if holds), cause)
        if cause:
            self.left_out.append((entry, cause))
        else:
            self.found.append(entry)
        self._require_few()

    def add_unreadable(self, title: str, start: int | None, problem: str) -> None:
        self.unreadable.append(Unreadable(title, start, problem))
        self._require_few()

    def _require_few(self) -> None:
        if len(self.found) + len(self.left_out) + len(self.unreadable) > MAX_ENTRIES:
            raise refusal(f"An import has at most {MAX_ENTRIES:,} meetings or rows. Choose a shorter range.")


def refusal(message: str) -> InvalidInput:
    return InvalidInput(message, "invalid_import")


MOST_SECONDS = 8.0
_MOST_MEMORY = 300 * 2**20
_LOOK_SECONDS = 0.05
# So that imports leave a small machine its memory and some of its time.
_MOST_AT_ONCE = 2
_turns = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()


class Task(Struct):
    content: bytes
    span: Span
    timezone: str
    # The present minute.
    now: int
    email: str | None
    date_order: DateOrder | None


async def read_file(task: Task) -> Entries:
    if len(task.content) > MAX_IMPORT_BYTES:
        raise TooLarge("A file to import has at most 32 MB.")
    loop = asyncio.get_running_loop()
    deadline = loop.time() + MOST_SECONDS
    async with _turns.setdefault(loop, asyncio.Semaphore(_MOST_AT_ONCE)):
        if deadline - loop.time() < MOST_SECONDS / 4:
            raise Unavailable("Other files are being imported. Try again in a moment.", "import_busy")
        written = await _run_reader(msgspec.msgpack.encode(task), deadline)

    answer = msgspec.msgpack.decode(written, type=Entries | str)
    if isinstance(answer, str):
        raise refusal(answer)
    return answer


async def _run_reader(task: bytes, deadline: float) -> bytes:
    # -P keeps the present folder off the path. A thread waits for it, since not every event loop can.
    command = [sys.executable, "-P", "-m", "minutebook.billing.imports.reader"]
    reader = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    reading = asyncio.ensure_future(asyncio.to_thread(reader.communicate, task))
    try:
        while not (await asyncio.wait([reading], timeout=_LOOK_SECONDS))[0]:
            if asyncio.get_running_loop().time() > deadline:
                raise _too_much(f"{MOST_SECONDS:.0f} seconds")
            if _memory_of(reader) > _MOST_MEMORY:
                raise _too_much(f"{_MOST_MEMORY // 2**20} MB")
    finally:
        # On Windows, a virtual environment's launcher has the interpreter as its child.
        for process in _with_children(reader):
            with suppress(psutil.Error):
                process.kill()
        await asyncio.wait([reading])

    written: bytes = reading.result()[0]
    if reader.returncode:
        raise refusal("This file can't be read. It may be damaged.")
    return written


def _with_children(reader: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [*reader.children(), reader] if is_windows() else [reader]
    return []


def _memory_of(reader: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(sum(process.memory_info().rss for process in _with_children(reader)))
    return 0


def _too_much(limit: str) -> MinutebookError:
    return refusal(
        f"Reading this file takes over {limit}. It is very large, or has a meeting whose rule "
        "never comes true. Export a shorter range."
    )
