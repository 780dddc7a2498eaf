"""The routes that describe the service."""

from typing import Any

from litestar import Response, Router, get
from prometheus_client import generate_latest

from minutebook import __version__
from minutebook.backend.caller import Caller
from minutebook.calls.describing import Access
from minutebook.common.clock import SECOND, format_optional
from minutebook.errors import Unavailable
from minutebook.models import Health
from minutebook.server.intake.intake import SEE_THE_LOG
from minutebook.server.requests import JsonRequest
from minutebook.server.routes import handlers_in
from minutebook.store.db.engines import require_same_format
from minutebook.store.ledger import jobs


@get("/health", access=Access.PUBLIC, takes_any_query=True)
async def health(request: JsonRequest) -> Health:
    """Whether the store can be read, whether sync or backups fail, and when sync and the sweep last ran."""
    service = request.service
    caller = request.scope["user"]
    # A cause names the store's place.
    may_know = isinstance(caller, Caller) and caller.member is None

    def read(connection: Any) -> tuple[dict[str, int], str | None]:
        require_same_format(connection, service.store.location)
        return jobs.last_runs(connection), jobs.backup_error(connection)

    try:
        runs, backup_error = await service.store.read_on_loop(read)
    except Unavailable as error:
        if may_know:
            raise
        cause = "The server needs a restart." if error.code.startswith("store_too_") else SEE_THE_LOG
        raise Unavailable(f"The store can't be used. {cause}", error.code) from error

    health = Health(
        status="ok",
        version=__version__,
        syncing=service.syncing,
        last_sync_at=format_optional(runs.get("sync")),
        last_sweep_at=format_optional(runs.get("sweep")),
        needs_token=service.settings.needs_token,
        demo=service.demo,
        backup_error=backup_error and (backup_error if may_know else SEE_THE_LOG),
    )
    if failure := service.intake.failure:
        health.sync_failing_since = format_optional(failure.since)
        health.sync_error = failure.cause if may_know else SEE_THE_LOG
    return health


@get("/metrics", media_type="text/plain")
async def metrics(request: JsonRequest) -> Response[bytes]:
    """Prometheus metrics."""
    service = request.service
    runs = await service.store.read(jobs.last_runs)
    for job, finished_at in runs.items():
        service.metrics.last_success.labels(job).set(finished_at / SECOND)
    return Response(generate_latest(service.metrics.registry), media_type="text/plain; version=0.0.4")


router = Router("/", tags=["Service"], route_handlers=handlers_in(globals()))
