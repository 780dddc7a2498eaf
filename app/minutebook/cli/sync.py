"""`minutebook sync`."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from minutebook.cli import options, output
from minutebook.settings import Settings

if TYPE_CHECKING:
    from minutebook.sync.syncer import SyncResult


@click.command()
@click.option("--full", is_flag=True, help="Read every transcript again from its start.")
@click.option("--watch", is_flag=True, help="Keep syncing as the agents write.")
@options.as_json
@options.with_settings("database", "retention_days", "machine", "person")
def sync(settings: Settings, full: bool, watch: bool, as_json: bool) -> None:
    """Read this machine's transcripts into the store."""
    from minutebook.cli.syncing import sync_once
    from minutebook.store.database import open_store
    from minutebook.sync import notices
    from minutebook.sync.local import StoreSink
    from minutebook.sync.syncer import Syncer

    def show(result: "SyncResult") -> None:
        if as_json:
            output.print_json(result)
        else:
            click.echo(notices.summary(result))

    async def main() -> bool:
        async with open_store(settings.database) as store:
            syncer = Syncer(StoreSink(store, settings, options.clock()), settings)
            result = await sync_once(syncer, full)
            show(result)
            if watch:
                from minutebook.sync import watching

                await _until_stopped(
                    watching.watch(syncer, lambda each: show(each) if each.recorded else None)
                )
            return watch or not result.errors

    if not asyncio.run(main()):
        raise SystemExit(1)


async def _until_stopped(job: Coroutine[None, None, None]) -> None:
    task, loop = asyncio.create_task(job), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
    with suppress(asyncio.CancelledError):
        await task
