"""The jobs that run beside the routes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from functools import partial

from minutebook.backend.upkeep import sweep
from minutebook.common.cancellation import every
from minutebook.common.values import UNKNOWN
from minutebook.errors import MinutebookError
from minutebook.hook.follower import LOOK_SECONDS, Follower
from minutebook.models import Limit
from minutebook.notify.notifier import (
    BUDGET_LOOK_SECONDS,
    LIMIT_LOOK_SECONDS,
    LimitWatcher,
    Notifier,
    tell_of_budgets,
)
from minutebook.protocol import Notification
from minutebook.server.demo import Demo
from minutebook.server.service import Service
from minutebook.sync import outcome
from minutebook.sync.outcome import SyncResult
from minutebook.sync.syncer import Syncer
from minutebook.sync.watching import watch

log = logging.getLogger(__name__)

SWEEP_SECONDS = 3600
_BACKUP_LOOK_SECONDS = 10
# A backup that fails may have filled the disk first, so it isn't tried at every look.
_BACKUP_RETRY_SECONDS = 300


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[None]:
    await service.refresh()
    jobs = [
        every(SWEEP_SECONDS, "The sweep", partial(_sweep, service)),
        every(_BACKUP_LOOK_SECONDS, "The day's backup", partial(_back_up, service)),
        every(0.25, "Expiring live sessions", partial(_tick, service)),
        every(1, "Looking for changes", service.refresh),
    ]
    if service.demo:
        demo = Demo(service.intake, service.backend)
        await demo.fill()
        jobs.append(every(3, "The demo", demo.step))
    else:
        jobs += _for_agents_here(service)
    if service.syncer:
        jobs.append(_sync(service, service.syncer))
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _for_agents_here(service: Service) -> list[Coroutine[None, None, None]]:
    settings = service.settings
    follower = Follower(service.intake, settings, service.clock, service.syncer)
    jobs = [every(LOOK_SECONDS, "Following the agents", follower.step)]

    async def due() -> list[Notification]:
        # A host may not say which machine it is on, and then no collector speaks for it.
        found = await service.notifications.find(machines=(settings.machine, UNKNOWN))
        return found.notifications

    async def look_at_budgets() -> None:
        await tell_of_budgets(notifier, await service.backend.budgets(), service.clock())

    async def own_limits() -> list[Limit]:
        return await service.backend.limits(await service.backend.writer())

    if settings.notify:
        notifier = Notifier(due, settings, service.clock)
        jobs.append(every(LOOK_SECONDS, "Notifying", notifier.step))
        jobs.append(every(BUDGET_LOOK_SECONDS, "Looking at the budgets", look_at_budgets))
        watcher = LimitWatcher(own_limits, notifier, service.clock)
        jobs.append(every(LIMIT_LOOK_SECONDS, "Looking at the limits", watcher.step))
    return jobs


async def _tick(service: Service) -> None:
    service.bridge.tick()


async def _back_up(service: Service) -> None:
    # What the first sync brings belongs in it.
    while service.syncer and not service.syncer.has_run:
        await asyncio.sleep(0.5)
    try:
        await service.backend.own_backups().daily()
    except MinutebookError as error:
        log.error("%s Nothing is swept until a backup works.", error)
        await asyncio.sleep(_BACKUP_RETRY_SECONDS)


async def _sweep(service: Service) -> None:
    swept = await sweep(service.backend, scheduled=True)
    if swept.deleted:
        log.info("Swept %s minutes from before %s.", f"{swept.deleted:,}", swept.cutoff)
    if swept.held_by:
        log.info(
            "Days from %s on are kept, for unbilled time of %s.", swept.held_from, ", ".join(swept.held_by)
        )


async def _sync(service: Service, syncer: Syncer) -> None:
    def synced(result: SyncResult) -> None:
        service.metrics.ingested(result)
        if result.found:
            service.has_found_transcripts = True
        if service.syncing:
            service.syncing = False
            log.info(
                "%s",
                outcome.summary(result) if result.found else outcome.where_we_looked(syncer.search_paths),
            )

    await watch(syncer, synced, service.intake.remember_failure)
