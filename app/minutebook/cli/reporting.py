"""What the commands that report have in common: sync, and then read the store."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from minutebook.cli import options, output
from minutebook.cli.progress import sync_once
from minutebook.config.settings import Settings
from minutebook.errors import Unavailable
from minutebook.ledger.lazy import LazyLedger
from minutebook.sync import notices
from minutebook.sync.syncer import Syncer

if TYPE_CHECKING:
    from minutebook.reports.reports import Reports

T = TypeVar("T")

# The faults that only a write runs into.
_WRITE_FAULTS = ("store_busy", "store_full", "store_io_error", "store_read_only")


def run_report(settings: Settings, no_sync: bool, report: Callable[["Reports"], Awaitable[T]]) -> T:
    clock = options.clock()

    async def main() -> T:
        async with LazyLedger(settings, clock) as sink:
            if not no_sync:
                await _sync(Syncer(sink, settings, clock))
            # Only now, so that a first sync doesn't wait for the store's imports.
            from minutebook.reports.reports import Reports

            ledger = await sink.opened()
            return await report(Reports(ledger.store, settings, clock))

    return asyncio.run(main())


async def _sync(syncer: Syncer) -> None:
    try:
        result = await sync_once(syncer)
    except Unavailable as error:
        if error.code not in _WRITE_FAULTS:
            raise
        raise Unavailable(f"{error} With --no-sync, nothing is written.", error.code) from error
    if result.removed:
        output.note(notices.removals(result))
