"""Statements."""

from datetime import date
from typing import Annotated, Any, Literal

import msgspec
from litestar import Response, Router, get, post
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter, SkipValidation

from minutebook.common.values import MAX_NAME, MAX_NOTE
from minutebook.errors import InvalidInput
from minutebook.models import Closing, Extra, NewStatement, Statement, StatementList, TokenTerms
from minutebook.models.billing import ClosingOptions
from minutebook.server.disconnect import cancel_on_disconnect
from minutebook.server.downloads import download
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheBackend


@post("/")
async def close_statement(backend: TheBackend, data: JSONBody[NewStatement]) -> Statement:
    """Freeze a client's days."""
    return await backend.close_statement(**msgspec.structs.asdict(data))


async def _lines_asked_for(
    extras: Annotated[str, QueryParameter(description="As JSON.")] = "[]",
    write_down: FromQuery[bool] = False,
    tokens: Annotated[str, QueryParameter(description="As JSON.")] = "null",
) -> ClosingOptions:
    return ClosingOptions(
        extras=_from_json("extras", extras, list[Extra]),
        write_down=write_down,
        tokens=_from_json("tokens", tokens, TokenTerms | None),
    )


def _from_json(name: str, text: str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInput(f"`{name}` can't be read as JSON of its kind: {error}.", "invalid_extra") from None


_WITH_LINES = {"lines": Provide(_lines_asked_for)}
_TheLines = NamedDependency[SkipValidation[ClosingOptions]]


@get("/preview", dependencies=_WITH_LINES)
async def preview_statement(
    backend: TheBackend,
    lines: _TheLines,
    client: FromQuery[str],
    first: Annotated[date, QueryParameter(name="from")],
    last: Annotated[date, QueryParameter(name="to", description="Included.")],
    tz: FromQuery[str | None] = None,
    sender: Annotated[str | None, QueryParameter(max_length=MAX_NAME)] = None,
    sender_address: Annotated[str | None, QueryParameter(max_length=MAX_NOTE)] = None,
) -> Statement:
    """What closing these days would give. Nothing is stored."""
    return await backend.preview_statement(
        client, first, last, tz=tz, sender=sender, sender_address=sender_address, **lines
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
    with_copy: Annotated[bool, QueryParameter(description="Put the HTML in the JSON, as `copy`.")] = False,
) -> Response[Statement]:
    """As JSON, with what has changed since it was closed. The other formats are the client's copy."""
    if form != "json":
        return download(await backend.statement_download(statement_id, form), f"text/{form}")
    answer = await backend.statement(statement_id)
    if with_copy:
        answer.copy = (await backend.statement_file(statement_id)).decode()
    return Response(answer)


@get("/{statement_id:int}/supplement", dependencies=_WITH_LINES)
async def preview_supplement(backend: TheBackend, statement_id: FromPath[int], lines: _TheLines) -> Statement:
    """What a supplement would bill now. Nothing is stored."""
    return await backend.preview_supplement(statement_id, **lines)


@post("/{statement_id:int}/supplement")
async def supplement_statement(
    backend: TheBackend, statement_id: FromPath[int], data: JSONBody[Closing | None] = None
) -> Statement:
    """Close a new statement of the time that came late, on the frozen terms."""
    return await backend.supplement_statement(statement_id, **msgspec.structs.asdict(data or Closing()))


@post("/{statement_id:int}/void", status_code=200)
async def void_statement(backend: TheBackend, statement_id: FromPath[int]) -> Statement:
    """Void a statement and its supplements, which opens its days again."""
    return await backend.void_statement(statement_id)


router = Router(
    "/statements", tags=["Billing"], middleware=[cancel_on_disconnect], route_handlers=handlers_in(globals())
)
