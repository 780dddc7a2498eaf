"""Corrections."""

from datetime import date
from typing import Annotated

from litestar import Router, delete, get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from minutebook.common.values import MAX_DAYS
from minutebook.models import Correction, CorrectionList, CorrectionPreview, NewCorrection
from minutebook.models.imports import MAX_IMPORT_BYTES, ImportResult, NewImport, UndoneImport
from minutebook.server.access.guard import Access
from minutebook.server.disconnect import cancel_on_disconnect
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheBackend


@post("/", access=Access.MEMBERS)
async def make_correction(backend: TheBackend, data: JSONBody[NewCorrection]) -> Correction:
    """Add, move or ignore time, or describe a day."""
    return await backend.correct(data)


@post("/preview", status_code=200, access=Access.MEMBERS)
async def preview_correction(backend: TheBackend, data: JSONBody[NewCorrection]) -> CorrectionPreview:
    """What a correction would do to the amounts. Nothing is stored."""
    return await backend.preview_correction(data)


@get("/", access=Access.MEMBERS)
async def list_corrections(
    backend: TheBackend,
    person: FromQuery[str | None] = None,
    days: Annotated[int | None, QueryParameter(ge=1, le=MAX_DAYS)] = None,
    first: Annotated[date | None, QueryParameter(name="from")] = None,
    last: Annotated[date | None, QueryParameter(name="to", description="Included.")] = None,
    tz: FromQuery[str | None] = None,
) -> CorrectionList:
    """Oldest first, the undone ones too. Without a range, for all time."""
    return CorrectionList(await backend.corrections(person=person, days=days, first=first, last=last, tz=tz))


@delete("/{correction_id:int}", status_code=200, access=Access.MEMBERS)
async def undo_correction(backend: TheBackend, correction_id: FromPath[int]) -> Correction:
    """Undo a correction. A repeat changes nothing."""
    return await backend.undo_correction(correction_id)


# In JSON, a file's line ends and quotes take two bytes each.
@post("/import", status_code=200, request_max_body_size=2 * MAX_IMPORT_BYTES, access=Access.MEMBERS)
async def import_time(backend: TheBackend, data: JSONBody[NewImport]) -> ImportResult:
    """Add time from a calendar or a CSV file, of up to 32 MB. Importing it again adds nothing."""
    return await backend.import_time(data)


@delete("/imports/{import_id:int}", status_code=200, access=Access.MEMBERS)
async def undo_import(backend: TheBackend, import_id: FromPath[int]) -> UndoneImport:
    """Take an import back. A repeat changes nothing."""
    return await backend.undo_import(import_id)


router = Router(
    "/corrections", tags=["Billing"], middleware=[cancel_on_disconnect], route_handlers=handlers_in(globals())
)
