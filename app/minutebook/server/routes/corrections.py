"""Corrections."""

from litestar import Router, delete, get, post
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec.structs import replace

from minutebook.models import Correction, CorrectionList, CorrectionPreview, NewCorrection
from minutebook.people.callers import Caller
from minutebook.server.bodies import JsonRequest
from minutebook.server.service import Service, TheService


async def _as_callers(service: Service, caller: Caller, new: NewCorrection) -> NewCorrection:
    person = caller.writing_as(new.person) if new.kind == "add" else caller.narrowing(new.person)
    if new.session_id:
        await service.owners.require_session(new.session_id, caller.only)
    return replace(new, person=person)


@post("/")
async def make_correction(
    service: TheService, request: JsonRequest, data: JSONBody[NewCorrection]
) -> Correction:
    """Add, move or ignore time, or describe a day."""
    new = await _as_callers(service, request.caller, data)
    return await service.office.corrector.make(new, request.caller.only)


@post("/preview", status_code=200)
async def preview_correction(
    service: TheService, request: JsonRequest, data: JSONBody[NewCorrection]
) -> CorrectionPreview:
    """What a correction would do to the amounts. Nothing is stored."""
    new = await _as_callers(service, request.caller, data)
    return await service.office.corrector.preview(new, request.caller.only)


@get("/")
async def list_corrections(
    service: TheService, request: JsonRequest, person: FromQuery[str | None] = None
) -> CorrectionList:
    """Oldest first, the undone ones too."""
    return CorrectionList(await service.office.corrector.every(request.caller.narrowing(person)))


@delete("/{correction_id:int}", status_code=200)
async def undo_correction(
    service: TheService, request: JsonRequest, correction_id: FromPath[int]
) -> Correction:
    """Undo a correction. A repeat changes nothing."""
    return await service.office.corrector.undo(correction_id, request.caller.only)


router = Router(
    "/corrections",
    tags=["Billing"],
    route_handlers=[make_correction, preview_correction, list_corrections, undo_correction],
)
