"""Read a file in a process of its own, which is ended if it takes too long or grows too large.

A calendar's rule can repeat for ever, and icalendar keeps a file's time zones for its process's life.
"""

import asyncio
import subprocess
import sys
from contextlib import suppress
from weakref import WeakKeyDictionary

import msgspec
import psutil
from msgspec import Struct

from minutebook.billing.imports.entries import Entries, refusal
from minutebook.common.systems import is_windows
from minutebook.errors import MinutebookError, TooLarge, Unavailable
from minutebook.models.billing import MAX_IMPORT_BYTES, DateOrder
from minutebook.timeline.spans import Span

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
