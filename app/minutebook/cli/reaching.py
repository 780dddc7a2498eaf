"""How a command gets at the books: in a store, or through a server. Many sync first."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar
from zoneinfo import ZoneInfo

from minutebook.cli import options, output
from minutebook.config.settings import Settings
from minutebook.errors import Unavailable

if TYPE_CHECKING:
    from minutebook.billing.office import Office
    from minutebook.client import Client
    from minutebook.messages.delivery import Sink
    from minutebook.reports.reports import Reports

T = TypeVar("T")

# The faults that only a write runs into.
_WRITE_FAULTS = ("store_busy", "store_full", "store_io_error", "store_read_only")


def ask(
    settings: Settings,
    store: Callable[["Reports"], Awaitable[T]],
    server: Callable[["Client"], T],
    *,
    syncs: bool = False,
) -> T:
    """Call one of the two, as `use_server` says."""
    if settings.use_server:
        return _through_server(settings, server, syncs)
    return asyncio.run(_in_store(settings, store, syncs))


def ask_office(
    settings: Settings,
    store: Callable[["Office"], Awaitable[T]],
    server: Callable[["Client"], T],
    *,
    syncs: bool = False,
) -> T:
    def in_office(reports: "Reports") -> Awaitable[T]:
        from minutebook.billing.office import Office

        return store(Office(reports))

    return ask(settings, in_office, server, syncs=syncs)


def zone(settings: Settings, chosen: str | None = None) -> ZoneInfo:
    """The one that times are typed and shown in. With `use_server`, that is the server's, as in reports."""
    if settings.use_server and not chosen:
        setup = _through_server(settings, lambda server: server.call(dict, "GET", "/dashboard/setup"), False)
        chosen = setup["timezone"]
    with options.usage_errors():
        return settings.zone(chosen)


def _through_server(settings: Settings, call: Callable[["Client"], T], syncs: bool) -> T:
    from minutebook.client import Client
    from minutebook.sync.remote import ServerSink

    with Client(settings.url, settings.token or settings.read_token, timeout=120) as client:
        can_only_read = settings.read_token and not settings.token
        if syncs and not can_only_read:
            asyncio.run(_sync(ServerSink(client), settings))
        return call(client)


async def _in_store(settings: Settings, call: Callable[["Reports"], Awaitable[T]], syncs: bool) -> T:
    from minutebook.ledger.lazy import LazyLedger

    async with LazyLedger(settings, options.clock()) as sink:
        if syncs:
            await _sync(sink, settings)
        # Only now, so that a first sync doesn't wait for the store's imports.
        from minutebook.reports.reports import Reports

        ledger = await sink.opened()
        return await call(Reports(ledger.store, settings, ledger.clock))


async def _sync(sink: "Sink", settings: Settings) -> None:
    from minutebook.cli.progress import sync_once
    from minutebook.sync import notices
    from minutebook.sync.syncer import Syncer

    syncer = Syncer(sink, settings, options.clock())
    try:
        # A machine that only looks at a server may well have no agent.
        result = await sync_once(syncer, expects_transcripts=not settings.use_server)
    except Unavailable as error:
        if error.code not in _WRITE_FAULTS:
            raise
        raise Unavailable(f"{error} With --no-sync, nothing is written.", error.code) from error
    if result.removed:
        output.note(notices.removals(result))
