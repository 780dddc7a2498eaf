"""People."""

from urllib.parse import unquote

from litestar import Router, get, patch
from litestar.params import FromPath, JSONBody

from minutebook.models import PersonInfo, PersonList, PersonName
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheBackend, TheService


@get("/")
async def list_people(backend: TheBackend) -> PersonList:
    """Those who have work, or a live member's or admin's token, with their machines."""
    return PersonList(await backend.people())


@patch("/{name:str}")
async def rename_person(
    service: TheService, backend: TheBackend, name: FromPath[str], data: JSONBody[PersonName]
) -> PersonInfo:
    """Give all that is a person's to another name. If that is known, this merges the two."""
    renamed = await backend.rename_person(unquote(name), data.name)
    await service.refresh()
    return renamed


router = Router("/people", tags=["People"], route_handlers=handlers_in(globals()))
