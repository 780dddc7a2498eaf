"""The jobs that run beside the routes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from minutebook.demo import Demo
from minutebook.errors import MinutebookError
from minutebook.server.service import Service
from minutebook.store import retention
from minutebook.sync import notices
from minutebook.sync.syncer import Syncer, SyncResult
from minutebook.sync.watching import watch

log = logging.getLogger(__name__)

SWEEP_SECONDS = 3600


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[None]:
    await service.catalog.refresh()
    jobs = [
        _every(SWEEP_SECONDS, _sweep, service, "The sweep"),
        _every(0.25, _tick, service, "Expiring live sessions"),
        _every(1, lambda _: service.catalog.refresh(), service, "Looking for catalog changes"),
    ]
    if service.demo:
        demo = Demo(service.intake, service.store, service.settings, service.clock)
        await demo.fill()
        jobs.append(_every(3, lambda _: demo.step(), service, "The demo"))
    if service.intake.syncer:
        jobs.append(_sync(service, service.intake.syncer))
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _every(
    seconds: float, job: Callable[[Service], Awaitable[None]], service: Service, name: str
) -> None:
    failure = None
    while True:
        try:
            await job(service)
        except Exception as error:
            if repr(error) != failure:
                expected = isinstance(error, MinutebookError)
                log.error("%s failed, and will be tried again. %s", name, error, exc_info=not expected)
            failure = repr(error)
        else:
            failure = None
        await asyncio.sleep(seconds)


async def _tick(service: Service) -> None:
    service.bridge.tick()


async def _sweep(service: Service) -> None:
    swept = await retention.sweep(
        service.store, service.settings.retention_days, service.clock(), scheduled=True
    )
    if swept.deleted:
        log.info("Swept %s minutes from before %s.", f"{swept.deleted:,}", swept.cutoff)


async def _sync(service: Service, syncer: Syncer) -> None:
    def synced(result: SyncResult) -> None:
        service.metrics.ingested(result)
        if service.syncing:
            service.syncing = False
            log.info("%s", notices.summary(result) if result.found else notices.where_we_looked())

    await watch(syncer, synced)
