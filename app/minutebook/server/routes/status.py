"""The routes that describe the service."""

from litestar import Response, Router, get
from prometheus_client import generate_latest

from minutebook import __version__
from minutebook.clock import SECOND, format_optional
from minutebook.models import Health
from minutebook.server.calls import Call
from minutebook.store import jobs


@get("/health")
async def health(request: Call) -> Health:
    """Whether the store can be read, and when sync and the sweep last succeeded."""
    service = request.service
    runs, needs_token = (
        await service.store.read(jobs.last_runs),
        bool(service.settings.token or service.settings.read_token),
    )
    last_sync, last_sweep = format_optional(runs.get("sync")), format_optional(runs.get("sweep"))
    return Health("ok", __version__, service.syncing, last_sync, last_sweep, needs_token, service.demo)


@get("/metrics", media_type="text/plain")
async def metrics(request: Call) -> Response[bytes]:
    """Prometheus metrics."""
    service = request.service
    for job, finished_at in (await service.store.read(jobs.last_runs)).items():
        service.metrics.last_success.labels(job).set(finished_at / SECOND)
    return Response(generate_latest(service.metrics.registry), media_type="text/plain; version=0.0.4")


router = Router("/", tags=["Service"], route_handlers=[health, metrics])
