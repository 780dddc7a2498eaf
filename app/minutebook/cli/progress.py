"""Sync as the commands run it: with a progress bar, and its problems on stderr."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from minutebook.cli import output
from minutebook.sync import notices
from minutebook.sync.result import SyncResult
from minutebook.sync.syncer import Progress, Syncer

_MAX_WARNINGS = 20


async def sync_once(syncer: Syncer, full: bool = False, expects_transcripts: bool = True) -> SyncResult:
    with _progress_bar() as progress:
        result = await syncer.run(full=full, progress=progress)
    problems = notices.problems(result)
    for problem in problems[:_MAX_WARNINGS]:
        output.warn(problem)
    if len(problems) > _MAX_WARNINGS:
        output.warn(f"There are {len(problems) - _MAX_WARNINGS:,} more.")
    if expects_transcripts and not (result.found or result.saves):
        output.tell(notices.where_we_looked(syncer.search_paths))
    return result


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
