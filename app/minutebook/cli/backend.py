"""Give a command its backend: this machine's store, or a server. The command can't tell which."""

import asyncio
import functools
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

import click

from minutebook.calls import BackendCalls
from minutebook.calls.describing import Request, SyncCaller
from minutebook.cli import options, output
from minutebook.cli.options import Command, DaysAgo
from minutebook.common.clock import to_datetime
from minutebook.config.settings import Settings
from minutebook.errors import Unavailable
from minutebook.sync import outcome
from minutebook.sync.outcome import SyncResult
from minutebook.sync.syncer import Progress, Syncer

if TYPE_CHECKING:
    from minutebook.backend.local import LocalBackend
    from minutebook.messages import Sink


T = TypeVar("T")

# The faults that only a write runs into.
_WRITE_FAULTS = ("store_busy", "store_full", "store_io_error", "store_read_only")


class Backend(BackendCalls, SyncCaller, ExitStack):
    """What a command asks. It is opened at its first use, and with `syncs`, gets this machine's work then."""

    def __init__(self, settings: Settings, syncs: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self._syncs = syncs
        # Whether its sync was the first to read transcripts on this machine.
        self.was_first_sync = False

    def zone(self, tz: str | None = None) -> ZoneInfo:
        """The zone that times are typed and shown in: that of the backend's reports."""
        return self.settings.zone(tz)

    def today(self, tz: str | None) -> date:
        return to_datetime(options.clock()()).astimezone(self.zone(tz)).date()

    async def _sync(self, sink: "Sink", settings: Settings, expects_transcripts: bool) -> None:
        from minutebook.cli.backend import sync_once
        from minutebook.sync import outcome
        from minutebook.sync.syncer import Syncer

        syncer = Syncer(sink, settings, options.clock())
        try:
            result = await sync_once(syncer, expects_transcripts=expects_transcripts)
        except Unavailable as error:
            if error.code not in _WRITE_FAULTS:
                raise
            raise Unavailable(f"{error} With --no-sync, nothing is written.", error.code) from error
        if result.removed:
            output.tell(outcome.removals(result))
        self.was_first_sync = syncer.was_the_first and result.found > 0


class OnStore(Backend):
    """This machine's own store. It makes the day's backup once the command has printed."""

    def send(self, request: Request[T]) -> T:
        return self.run(lambda local: local.send(request))

    def run(self, job: Callable[["LocalBackend"], Coroutine[Any, Any, T]]) -> T:
        runner, local = self._opened
        return runner.run(job(local))

    @cached_property
    def _opened(self) -> tuple[asyncio.Runner, "LocalBackend"]:
        from minutebook.ledger.lazy import LazyLedger

        runner = self.enter_context(asyncio.Runner())
        sink = LazyLedger(self.settings, options.clock())
        self.callback(lambda: runner.run(sink.aclose()))

        @self.push
        def back_up_unless_failed(failure: object, *_: object) -> None:
            if failure is None:
                runner.run(sink.back_up_daily())

        if self._syncs:
            runner.run(self._sync(sink, self.settings, expects_transcripts=True))
        # Only now, so that a first sync doesn't wait for the store's imports.
        from minutebook.backend.local import LocalBackend

        return runner, LocalBackend(runner.run(sink.opened()).store, self.settings, options.clock())


class OnServer(Backend):
    """The server at `url`."""

    def send(self, request: Request[T]) -> T:
        return self._client.send(request)

    def zone(self, tz: str | None = None) -> ZoneInfo:
        return self.settings.zone(tz or self.whoami().timezone)

    @cached_property
    def _client(self) -> SyncCaller:
        from minutebook.cli.unshared import has_yet_to_choose
        from minutebook.client import Client
        from minutebook.collector.sink import outlet_to

        settings = self.settings
        client = self.enter_context(Client(settings.url, settings.token or settings.read_token, timeout=120))

        async def sync() -> None:
            async with outlet_to(client, settings, options.clock()) as outlet:
                # A machine that only looks at a server may well have no agent.
                await self._sync(*outlet, expects_transcripts=False)

        can_only_read = settings.read_token and not settings.token
        if self._syncs and not can_only_read:
            asyncio.run(sync())
            if has_yet_to_choose(settings):
                output.warn(
                    "Nothing is sent until you choose `shared_projects`. `minutebook setup` lists them."
                )
        return client


def with_backend(*, syncs: bool = False) -> Callable[[Command], Command]:
    """Add the flags that choose a backend, and pass the command `backend` instead."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def connect(settings: Settings, server: bool | None, no_sync: bool = False, **given: Any) -> Any:
            kind = OnServer if options.uses_server(settings, server) else OnStore
            with kind(settings, syncs and not no_sync) as backend:
                for name, value in given.items():
                    if isinstance(value, DaysAgo):
                        given[name] = backend.today(given.get("tz")) - timedelta(value)
                return command(backend=backend, **given)

        text = "Work through the server at --url, and not on a store. The setting is `use_server`."
        with_flag = click.option("--server/--no-server", default=None, help=text)(connect)
        decorated = options.with_settings("database", "url", "token")(with_flag)
        return options.no_sync(decorated) if syncs else decorated

    return decorate


_MAX_WARNINGS = 20


async def sync_once(syncer: Syncer, full: bool = False, expects_transcripts: bool = True) -> SyncResult:
    with _progress_bar() as progress:
        result = await syncer.run(full=full, progress=progress)
    problems = outcome.problems(result)
    for problem in problems[:_MAX_WARNINGS]:
        output.warn(problem)
    if len(problems) > _MAX_WARNINGS:
        output.warn(f"There are {len(problems) - _MAX_WARNINGS:,} more.")
    if expects_transcripts and not (result.found or result.saves):
        output.tell(outcome.where_we_looked(syncer.search_paths))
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
