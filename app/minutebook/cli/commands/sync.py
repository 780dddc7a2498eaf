"""`minutebook sync`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

import click

from minutebook.cli import options, output, unshared
from minutebook.common.cancellation import every, until_stopped
from minutebook.common.network import is_url
from minutebook.common.text import plain
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError
from minutebook.models import Limit

if TYPE_CHECKING:
    from minutebook.messages import Sink
    from minutebook.sync.outcome import SyncResult
    from minutebook.sync.syncer import Syncer


@click.command()
@click.option("--full", is_flag=True, help="Read every transcript again from its start.")
@click.option("--watch", is_flag=True, help="Keep syncing as the agents write.")
@click.option("--to", "url", metavar="URL", help="Deliver to this server instead of the store.")
@click.option(
    "--server/--no-server", default=None, help="Deliver to the server at `url`. The setting is `use_server`."
)
@options.as_json
@options.with_settings("database", "token", "retention_days", "machine", "person")
def sync(
    settings: Settings, full: bool, watch: bool, url: str | None, server: bool | None, as_json: bool
) -> None:
    """Read this machine's transcripts into the store, or into a server."""
    from minutebook.cli.syncing import sync_once
    from minutebook.sync import outcome
    from minutebook.sync.syncer import Syncer

    if url is not None and not is_url(url):
        raise click.BadParameter("Expected an address such as http://127.0.0.1:4180", param_hint="--to")

    if url is None and options.uses_server(settings, server):
        url = settings.url

    def show(result: "SyncResult") -> None:
        output.show(as_json, result, outcome.summary(result))

    def show_if_new(result: "SyncResult") -> None:
        if result.recorded:
            show(result)

    async def follow(syncer: Syncer) -> None:
        live = asyncio.create_task(_follow_live_state(settings, url, syncer)) if url else None
        try:
            await keep_syncing(syncer)
        finally:
            if live:
                live.cancel()

    async def keep_syncing(syncer: Syncer) -> None:
        from minutebook.sync import watching

        try:
            show(await sync_once(syncer, full))
        except MinutebookError as error:
            # A server that is down may come back, but a wrong token stays wrong.
            if error.status < 500:
                raise
        await watching.watch(syncer, show_if_new)

    async def main() -> bool:
        async with _sink(settings, url) as (sink, its_settings):
            syncer = Syncer(sink, its_settings, options.clock(), follows=watch and bool(url))
            if url and unshared.has_yet_to_choose(settings):
                await sync_once(syncer, full)
                projects = await unshared.unshared_projects(settings, options.clock())
                raise MinutebookError(unshared.how_to_choose(projects), "nothing_shared")
            if watch:
                await until_stopped(follow(syncer))
                return True
            result = await sync_once(syncer, full)
            show(result)
            if result.skipped_unshared and (
                kept := await unshared.unshared_projects(settings, options.clock())
            ):
                output.tell(plain(unshared.what_stays(kept)))
            return not result.errors

    if not asyncio.run(main()):
        raise SystemExit(1)


async def _follow_live_state(settings: Settings, url: str, syncer: "Syncer") -> None:
    """Tell the server of this machine's agents, and the user of their waits."""
    from minutebook.client import AsyncClient
    from minutebook.collector.sink import outlet_to
    from minutebook.hook.follower import LOOK_SECONDS, Follower
    from minutebook.notify.notifier import LIMIT_LOOK_SECONDS, LimitWatcher, Notifier

    async def own_limits() -> list[Limit]:
        return await client.limits((await client.whoami(settings.named_person)).person)

    clock = options.clock()
    client = AsyncClient(url, settings.token, timeout=5)
    async with client, outlet_to(client, settings, clock, retry_seconds=0) as outlet:
        follower = Follower(outlet.sink, settings, clock, syncer)
        jobs = [every(LOOK_SECONDS, "Following the agents", follower.step)]
        if settings.notify:
            ask = partial(
                client.notifications, after_seconds=settings.notify_after_seconds, machine=settings.machine
            )
            notifier = Notifier(ask, settings, clock)
            jobs.append(every(2 * LOOK_SECONDS, "Notifying", notifier.step))
            watcher = LimitWatcher(own_limits, notifier, clock)
            jobs.append(every(LIMIT_LOOK_SECONDS, "Looking at the limits", watcher.step))
        await asyncio.gather(*jobs)


@asynccontextmanager
async def _sink(settings: Settings, url: str | None) -> AsyncIterator[tuple["Sink", Settings]]:
    if url:
        from minutebook.client import AsyncClient
        from minutebook.collector.sink import outlet_to

        client = AsyncClient(url, settings.token)
        async with client, outlet_to(client, settings, options.clock()) as outlet:
            yield outlet
    else:
        from minutebook.ledger.lazy import LazyLedger

        async with LazyLedger(settings, options.clock()) as sink:
            every_hour = asyncio.create_task(every(3600, "The day's backup", sink.back_up_daily))
            try:
                yield sink, settings
            finally:
                every_hour.cancel()
            await sink.back_up_daily()
