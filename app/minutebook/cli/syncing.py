"""Sync as the commands run it: with a progress bar, and its problems on stderr."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeVar

from minutebook.cli import output
from minutebook.common.clock import Clock
from minutebook.config.settings import Settings
from minutebook.errors import Unavailable
from minutebook.ledger.lazy import LazyLedger
from minutebook.sync import outcome
from minutebook.sync.outcome import SyncResult
from minutebook.sync.syncer import Progress, Syncer

if TYPE_CHECKING:
    from minutebook.backend.local import LocalBackend

T = TypeVar("T")

# The faults that only a write runs into.
_WRITE_FAULTS = ("store_busy", "store_full", "store_io_error", "store_read_only")


class OpenStore:
    """A command's store. Once the command has printed, this reads what was put off, and backs up."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._runner = asyncio.Runner()
        self._sink = LazyLedger(settings, clock)
        self._syncer: Syncer | None = None

    def sync(self, needed_from: int | None) -> bool:
        """Read this machine's transcripts, and say whether that was the first time."""
        self._syncer = Syncer(self._sink, self._settings, self._clock)
        return self._runner.run(_before_a_command(self._syncer, True, needed_from))

    def run(self, job: Callable[["LocalBackend"], Coroutine[Any, Any, T]]) -> T:
        # Only now, so that a first sync doesn't wait for the store's imports.
        from minutebook.backend.local import LocalBackend

        ledger = self._runner.run(self._sink.opened())
        return self._runner.run(job(LocalBackend(ledger.store, self._settings, self._clock)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._runner:
            try:
                if failure is None and self._syncer and self._syncer.has_put_off:
                    self._runner.run(_before_a_command(self._syncer, False))
                if failure is None:
                    self._runner.run(self._sink.back_up_daily())
            finally:
                self._runner.run(self._sink.aclose())


def sync_to_server(settings: Settings, clock: Clock) -> bool:
    """Deliver this machine's transcripts, and say whether that was the first time."""
    from minutebook.cli.unshared import has_yet_to_choose
    from minutebook.client import AsyncClient
    from minutebook.collector.sink import outlet_to

    async def sync() -> bool:
        client = AsyncClient(settings.url, settings.token, timeout=120)
        async with client, outlet_to(client, settings, clock) as outlet:
            # A machine that only looks at a server may well have no agent.
            return await _before_a_command(Syncer(*outlet, clock), expects_transcripts=False)

    was_first = asyncio.run(sync())
    if has_yet_to_choose(settings):
        output.warn("Nothing is sent until you choose `shared_projects`. `minutebook setup` lists them.")
    return was_first


async def _before_a_command(
    syncer: Syncer, expects_transcripts: bool, needed_from: int | None = None
) -> bool:
    try:
        result = await sync_once(syncer, expects_transcripts=expects_transcripts, needed_from=needed_from)
    except Unavailable as error:
        if error.code not in _WRITE_FAULTS:
            raise
        raise Unavailable(f"{error} With --no-sync, nothing is written.", error.code) from error
    if result.removed:
        output.tell(outcome.removals(result))
    return syncer.was_the_first and result.found > 0


async def sync_once(
    syncer: Syncer, full: bool = False, expects_transcripts: bool = True, needed_from: int | None = None
) -> SyncResult:
    with _progress_bar() as progress:
        if syncer.has_put_off:
            result = await syncer.read_the_rest(progress)
        else:
            result = await syncer.run(full=full, progress=progress, needed_from=needed_from)
    remarks = outcome.if_nothing_was_found(result, syncer.search_paths) if expects_transcripts else []
    output.tell_of_sync(outcome.problems(result), remarks)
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
