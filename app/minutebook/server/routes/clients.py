"""Clients, and the projects that go to them."""

from typing import Annotated
from urllib.parse import unquote

from litestar import Router, delete, get, patch, put
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from minutebook.models import ClientInfo, ClientList, ClientName, ClientTerms, ProjectList
from minutebook.server.access.guard import Access
from minutebook.server.disconnect import cancel_on_disconnect
from minutebook.server.routes import handlers_in
from minutebook.server.routes.reports import WITH_RANGE, TheRange
from minutebook.server.service import TheBackend


@get("/clients")
async def list_clients(backend: TheBackend) -> ClientList:
    """Those in the store, and those in the settings."""
    return ClientList(await backend.clients())


@put("/clients/{name:str}")
async def set_client(
    backend: TheBackend,
    name: FromPath[str],
    data: JSONBody[ClientTerms],
    strict: FromQuery[bool] = False,
    version: Annotated[
        str | None, QueryParameter(description="Refuse unless it has this one, or `new`.")
    ] = None,
    new_name: Annotated[
        str | None, QueryParameter(description="Rename it too, or else save nothing.")
    ] = None,
) -> ClientInfo:
    """Store a client, or replace all its terms. With `strict`, what would be a notice is refused."""
    return await backend.set_client(unquote(name), data, strict=strict, version=version, new_name=new_name)


@patch("/clients/{name:str}")
async def rename_client(backend: TheBackend, name: FromPath[str], data: JSONBody[ClientName]) -> ClientInfo:
    """Rename a stored client, with its statements, its notes, and the time that was given to its name."""
    return await backend.rename_client(unquote(name), data.name)


@delete("/clients/{name:str}", status_code=200)
async def remove_client(backend: TheBackend, name: FromPath[str]) -> ClientInfo:
    """Remove a stored client. Its statements stay."""
    return await backend.remove_client(unquote(name))


@get("/projects", middleware=[cancel_on_disconnect], access=Access.MEMBERS)
async def list_projects(backend: TheBackend, asked: TheRange) -> ProjectList:
    """Each project with its roots, its client and its minutes. Without a range, for all time."""
    return ProjectList(await backend.projects(**asked))


router = Router("/", tags=["Billing"], dependencies=WITH_RANGE, route_handlers=handlers_in(globals()))
