"""The routes that look after the store."""

from litestar import Router, get, post
from litestar.params import JSONBody

from minutebook.models import BackupList, Purged, Sweep
from minutebook.models.ledger import ProjectPurge
from minutebook.server.access.guard import Access
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheBackend


@get("/backups")
async def list_backups(backend: TheBackend) -> BackupList:
    """The store's own backups, the newest first."""
    return BackupList(await backend.backups())


@get("/sweep")
async def preview_sweep(backend: TheBackend) -> Sweep:
    """What the next sweep would delete, and which clients hold it back."""
    return await backend.preview_sweep()


@post("/totals/purge", status_code=200, access=Access.MEMBERS)
async def purge_totals(backend: TheBackend, data: JSONBody[ProjectPurge]) -> Purged:
    """Erase a person's totals of a project's swept days for good. `deleted` counts the days."""
    return Purged(await backend.purge_totals(data.project, data.person))


router = Router("/", tags=["Service"], route_handlers=handlers_in(globals()))
