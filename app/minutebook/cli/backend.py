"""Give a command its backend: this machine's store, or a server. The command can't tell which."""

import asyncio
import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import click

from minutebook.cli import options, output
from minutebook.cli.days import DaysAgo
from minutebook.cli.options import Command
from minutebook.common.clock import to_datetime
from minutebook.config.settings import Settings
from minutebook.errors import Unavailable

if TYPE_CHECKING:
    from minutebook.backend.remote import RemoteBackend as Backend
    from minutebook.messages.delivery import Sink
else:
    # Only a type checker needs the class, and the client is slow to import.
    Backend = Any

__all__ = ["Backend", "is_remote", "own_store", "was_first_sync", "with_backend"]

_WAS_FIRST = "minutebook.was_first_sync"
# The faults that only a write runs into.
_WRITE_FAULTS = ("store_busy", "store_full", "store_io_error", "store_read_only")


def with_backend(*, syncs: bool = False) -> Callable[[Command], Command]:
    """Add the flags that choose a backend, and pass the command `backend` instead.

    It is opened at its first use. With `syncs`, this machine's transcripts are delivered to it then.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def connect(settings: Settings, server: bool | None, no_sync: bool = False, **given: Any) -> Any:
            uses_server = options.uses_server(settings, server)
            kind = _open_server if uses_server else _open_store
            with ExitStack() as stack:
                open_backend = functools.partial(kind, stack, settings, syncs and not no_sync)
                backend = _Lazy(settings, open_backend, uses_server)
                for name, value in given.items():
                    if isinstance(value, DaysAgo):
                        given[name] = backend.today(given.get("tz")) - timedelta(value)
                return command(backend=backend, **given)

        text = "Work through the server at --url, and not on a store. The setting is `use_server`."
        with_flag = click.option("--server/--no-server", default=None, help=text)(connect)
        decorated = options.with_settings("database", "url", "token")(with_flag)
        return options.no_sync(decorated) if syncs else decorated

    return decorate


@contextmanager
def own_store(settings: Settings) -> Iterator[Any]:
    """The local backend, for a command that never goes through a server."""
    options.warn_of_own_store(settings)
    with ExitStack() as stack:
        yield _open_store(stack, settings, syncs=False)


def is_remote(backend: Any) -> bool:
    return bool(backend._is_remote)


class _Lazy:
    def __init__(self, settings: Settings, open_backend: Callable[[], object], is_remote: bool) -> None:
        self.settings = settings
        self._opened = functools.cache(open_backend)
        self._is_remote = is_remote

    def today(self, tz: str | None) -> date:
        """In the zone of the backend's reports. A store isn't opened for that."""
        zone = self.zone(tz) if self._is_remote else self.settings.zone(tz)
        return to_datetime(options.clock()()).astimezone(zone).date()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._opened(), name)


def _open_server(stack: ExitStack, settings: Settings, syncs: bool) -> Backend:
    from minutebook.backend.remote import RemoteBackend
    from minutebook.cli.unshared import has_yet_to_choose
    from minutebook.collector.opening import outlet_to

    async def sync() -> None:
        async with outlet_to(backend, settings, options.clock()) as outlet:
            # A machine that only looks at a server may well have no agent.
            await _sync(*outlet, expects_transcripts=False)

    backend = stack.enter_context(RemoteBackend(settings))
    can_only_read = settings.read_token and not settings.token
    if syncs and not can_only_read:
        asyncio.run(sync())
        if has_yet_to_choose(settings):
            output.warn("Nothing is sent until you choose `shared_projects`. `minutebook setup` lists them.")
    return backend


def _open_store(stack: ExitStack, settings: Settings, syncs: bool) -> object:
    from minutebook.ledger.lazy import LazyLedger

    runner = stack.enter_context(asyncio.Runner())
    sink = LazyLedger(settings, options.clock())
    stack.callback(lambda: runner.run(sink.aclose()))

    @stack.push
    def back_up_unless_failed(failure: object, *_: object) -> None:
        if failure is None:
            runner.run(sink.back_up_daily())

    if syncs:
        runner.run(_sync(sink, settings, expects_transcripts=True))
    # Only now, so that a first sync doesn't wait for the store's imports.
    from minutebook.backend.blocking import Blocking

    return Blocking(runner.run(sink.opened()).store, settings, options.clock(), runner)


async def _sync(sink: "Sink", settings: Settings, expects_transcripts: bool) -> None:
    from minutebook.cli.progress import sync_once
    from minutebook.sync import notices
    from minutebook.sync.syncer import Syncer

    syncer = Syncer(sink, settings, options.clock())
    try:
        result = await sync_once(syncer, expects_transcripts=expects_transcripts)
    except Unavailable as error:
        if error.code not in _WRITE_FAULTS:
            raise
        raise Unavailable(f"{error} With --no-sync, nothing is written.", error.code) from error
    if result.removed:
        output.tell(notices.removals(result))
    click.get_current_context().meta[_WAS_FIRST] = syncer.was_the_first and result.found > 0


def was_first_sync() -> bool:
    """Whether this command's sync was the first to read transcripts on this machine."""
    return bool(click.get_current_context().meta.get(_WAS_FIRST))
