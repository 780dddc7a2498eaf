"""Statements."""

from datetime import date
from typing import Annotated, Literal

from litestar import Response, Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from minutebook.common.values import MAX_NAME
from minutebook.models import NewStatement, Statement, StatementList
from minutebook.server.downloads import download
from minutebook.server.service import TheService


@post("/")
async def close_statement(service: TheService, data: JSONBody[NewStatement]) -> Statement:
    """Freeze a client's days."""
    return await service.office.statements.close(data)


@get("/preview")
async def preview_statement(
    service: TheService,
    client: FromQuery[str],
    first: Annotated[date, QueryParameter(name="from")],
    last: Annotated[date, QueryParameter(name="to", description="Included.")],
    tz: FromQuery[str | None] = None,
    sender: Annotated[str | None, QueryParameter(max_length=MAX_NAME)] = None,
) -> Statement:
    """What closing these days would give. Nothing is stored."""
    return await service.office.statements.preview(NewStatement(client, first, last, tz, sender))


@get("/")
async def list_statements(
    service: TheService,
    session_id: Annotated[
        str | None, QueryParameter(description="Only those that name this session.")
    ] = None,
) -> StatementList:
    """Newest first, the void ones too."""
    return StatementList(await service.office.statements.every(session_id))


@get("/{statement_id:int}")
async def get_statement(
    service: TheService,
    statement_id: FromPath[int],
    form: Annotated[Literal["json", "html", "csv"], QueryParameter(name="format")] = "json",
) -> Response[Statement]:
    """As JSON, with what has changed since it was closed. The other formats are the client's copy."""
    if form == "json":
        return Response(await service.office.statements.get(statement_id))
    found, text = await service.office.statements.document(statement_id, form)
    return download(text, ["statement", found.number, found.client, found.first, found.last], form)


@get("/{statement_id:int}/supplement")
async def preview_supplement(service: TheService, statement_id: FromPath[int]) -> Statement:
    """What a supplement would bill now. Nothing is stored."""
    return await service.office.statements.preview_supplement(statement_id)


@post("/{statement_id:int}/supplement")
async def supplement_statement(service: TheService, statement_id: FromPath[int]) -> Statement:
    """Close a new statement of the time that came late, on the frozen terms."""
    return await service.office.statements.supplement(statement_id)


@post("/{statement_id:int}/void", status_code=200)
async def void_statement(service: TheService, statement_id: FromPath[int]) -> Statement:
    """Void a statement and its supplements, which opens its days again."""
    return await service.office.statements.void(statement_id)


router = Router(
    "/statements",
    tags=["Billing"],
    route_handlers=[
        close_statement,
        preview_statement,
        list_statements,
        get_statement,
        preview_supplement,
        supplement_statement,
        void_statement,
    ],
)
