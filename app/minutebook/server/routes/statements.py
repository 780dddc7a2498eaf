"""Statements."""

from datetime import date
from typing import Annotated, Literal

import msgspec
from litestar import Response, Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from minutebook.common.values import MAX_NAME, MAX_NOTE
from minutebook.errors import InvalidInput
from minutebook.models import Extra, NewStatement, Statement, StatementList
from minutebook.server.disconnect import cancel_on_disconnect
from minutebook.server.downloads import download
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheBackend


@post("/")
async def close_statement(backend: TheBackend, data: JSONBody[NewStatement]) -> Statement:
    """Freeze a client's days."""
    return await backend.close_statement(
        data.client,
        data.first,
        data.last,
        tz=data.tz,
        sender=data.sender,
        strict=data.strict,
        accept=data.accept,
        sender_address=data.sender_address,
        extras=data.extras,
    )


@get("/preview")
async def preview_statement(
    backend: TheBackend,
    client: FromQuery[str],
    first: Annotated[date, QueryParameter(name="from")],
    last: Annotated[date, QueryParameter(name="to", description="Included.")],
    tz: FromQuery[str | None] = None,
    sender: Annotated[str | None, QueryParameter(max_length=MAX_NAME)] = None,
    sender_address: Annotated[str | None, QueryParameter(max_length=MAX_NOTE)] = None,
    extras: Annotated[str, QueryParameter(description="As JSON.")] = "[]",
) -> Statement:
    """What closing these days would give. Nothing is stored."""
    try:
        lines = msgspec.json.decode(extras, type=list[Extra])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInput(
            f"`extras` is no JSON list of texts and amounts: {error}.", "invalid_extra"
        ) from None
    return await backend.preview_statement(
        client, first, last, tz=tz, sender=sender, sender_address=sender_address, extras=lines
    )


@get("/")
async def list_statements(
    backend: TheBackend,
    session_id: Annotated[
        str | None, QueryParameter(description="Only those that name this session.")
    ] = None,
    review: Annotated[bool, QueryParameter(description="Also work out each one's changes.")] = False,
) -> StatementList:
    """Newest first, the void ones too."""
    return StatementList(await backend.statements(session_id=session_id, review=review))


@get("/{statement_id:int}")
async def get_statement(
    backend: TheBackend,
    statement_id: FromPath[int],
    form: Annotated[Literal["json", "html", "csv"], QueryParameter(name="format")] = "json",
) -> Response[Statement]:
    """As JSON, with what has changed since it was closed. The other formats are the client's copy."""
    if form == "json":
        return Response(await backend.statement(statement_id))
    return download(await backend.statement_download(statement_id, form), f"text/{form}")


@get("/{statement_id:int}/supplement")
async def preview_supplement(backend: TheBackend, statement_id: FromPath[int]) -> Statement:
    """What a supplement would bill now. Nothing is stored."""
    return await backend.preview_supplement(statement_id)


@post("/{statement_id:int}/supplement")
async def supplement_statement(backend: TheBackend, statement_id: FromPath[int]) -> Statement:
    """Close a new statement of the time that came late, on the frozen terms."""
    return await backend.supplement_statement(statement_id)


@post("/{statement_id:int}/void", status_code=200)
async def void_statement(backend: TheBackend, statement_id: FromPath[int]) -> Statement:
    """Void a statement and its supplements, which opens its days again."""
    return await backend.void_statement(statement_id)


router = Router(
    "/statements", tags=["Billing"], middleware=[cancel_on_disconnect], route_handlers=handlers_in(globals())
)
