"""Sync as the commands run it: with a progress bar, and its problems on stderr."""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import TYPE_CHECKING

from minutebook.cli import output
from minutebook.clock import Clock
from minutebook.errors import Unavailable
from minutebook.settings import Settings
from minutebook.sync import notices
from minutebook.sync.local import LateSink
from minutebook.sync.syncer import Progress, Syncer, SyncResult

if TYPE_CHECKING:
    from minutebook.store.database import Store

_MAX_WARNINGS = 20


async def sync_once(syncer: Syncer, full: bool = False) -> SyncResult:
    with _progress_bar() as progress:
        result = await syncer.run(full=full, progress=progress)
    problems = notices.problems(result)
    for problem in problems[:_MAX_WARNINGS]:
        output.warn(problem)
    if problems[_MAX_WARNINGS:]:
        output.warn(f"There are {len(problems) - _MAX_WARNINGS:,} more.")
    if not result.found:
        output.note(notices.where_we_looked())
    return result


@asynccontextmanager
async def synced_store(settings: Settings, clock: Clock, no_sync: bool) -> AsyncIterator["Store"]:
    async with LateSink(settings, clock) as sink:
        try:
            if not no_sync:
                await sync_once(Syncer(sink, settings, clock))
        except Unavailable as error:
            if error.code not in ("store_busy", "store_full", "store_io_error", "store_read_only"):
                raise
            raise Unavailable(f"{error} With --no-sync, nothing is written.", error.code) from error
        yield (await sink.opened()).store


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        "Reading transcripts",
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task("")
    with ExitStack() as shown:

        def update(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            # A sync that is over in one step shows no bar.
            if done < total and not bar.live.is_started:
                shown.enter_context(bar)

        yield update
