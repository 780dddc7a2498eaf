"""Clients, and the projects that go to them."""

from urllib.parse import unquote

from litestar import Router, delete, get, put
from litestar.di import Provide
from litestar.params import FromPath, JSONBody
from msgspec.structs import replace

from minutebook.models import ClientInfo, ClientList, ClientTerms, ProjectList
from minutebook.server.bodies import JsonRequest
from minutebook.server.hanging_up import stop_on_hang_up
from minutebook.server.routes.reports import TheQuery, report_query
from minutebook.server.service import TheService
from minutebook.timeline.corrections import ALL_TIME


@get("/clients")
async def list_clients(service: TheService) -> ClientList:
    """Those in the store, and those in the settings."""
    return ClientList(await service.office.roster.clients())


@put("/clients/{name:str}")
async def set_client(service: TheService, name: FromPath[str], data: JSONBody[ClientTerms]) -> ClientInfo:
    """Store a client, or replace all its terms."""
    return await service.office.roster.set(unquote(name), data)


@delete("/clients/{name:str}", status_code=200)
async def remove_client(service: TheService, name: FromPath[str]) -> ClientInfo:
    """Remove a stored client. Its statements stay."""
    return await service.office.roster.remove(unquote(name))


@get("/projects", middleware=[stop_on_hang_up])
async def list_projects(service: TheService, request: JsonRequest, report_query: TheQuery) -> ProjectList:
    """Each project with its roots, its client and its minutes. Without a range, for all time."""
    if not any(name in request.query_params for name in ("days", "from", "to")):
        period = await service.office.timesheets.period_of(ALL_TIME, report_query.period.zone)
        report_query = replace(report_query, period=period)
    is_member = request.caller.only is not None
    return ProjectList(await service.office.roster.projects(report_query, is_member))


router = Router(
    "/",
    tags=["Billing"],
    dependencies={"report_query": Provide(report_query)},
    route_handlers=[list_clients, set_client, remove_client, list_projects],
)
