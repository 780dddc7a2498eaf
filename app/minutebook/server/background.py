"""The jobs that run beside the routes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from minutebook.errors import MinutebookError
from minutebook.ledger import sweeping
from minutebook.server.demo import Demo
from minutebook.server.service import Service
from minutebook.sync import notices
from minutebook.sync.result import SyncResult
from minutebook.sync.syncer import Syncer
from minutebook.sync.watching import watch

log = logging.getLogger(__name__)

SWEEP_SECONDS = 3600


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[None]:
    await service.catalog.refresh()
    jobs = [
        _every(SWEEP_SECONDS, "The sweep", partial(_sweep, service)),
        _every(0.25, "Expiring live sessions", partial(_tick, service)),
        _every(1, "Looking for catalog changes", service.catalog.refresh),
    ]
    if service.demo:
        demo = Demo(service.intake, service.ledger, service.office)
        await demo.fill()
        jobs.append(_every(3, "The demo", demo.step))
    if service.syncer:
        jobs.append(_sync(service, service.syncer))
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _every(seconds: float, name: str, job: Callable[[], Awaitable[None]]) -> None:
    last_failure = None
    while True:
        try:
            await job()
        except Exception as error:
            if repr(error) != last_failure:
                expected = isinstance(error, MinutebookError)
                log.error("%s failed, and will be tried again. %s", name, error, exc_info=not expected)
            last_failure = repr(error)
        else:
            last_failure = None
        await asyncio.sleep(seconds)


async def _tick(service: Service) -> None:
    service.bridge.tick()


async def _sweep(service: Service) -> None:
    swept = await sweeping.sweep(
        service.store, service.settings.retention_days, service.clock(), scheduled=True
    )
    if swept.deleted:
        log.info("Swept %s minutes from before %s.", f"{swept.deleted:,}", swept.cutoff)


async def _sync(service: Service, syncer: Syncer) -> None:
    def synced(result: SyncResult) -> None:
        service.metrics.ingested(result)
        if result.found:
            service.has_found_transcripts = True
        if service.syncing:
            service.syncing = False
            log.info(
                "%s",
                notices.summary(result) if result.found else notices.where_we_looked(syncer.search_paths),
            )

    await watch(syncer, synced)
