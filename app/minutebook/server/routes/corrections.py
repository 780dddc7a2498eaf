"""Corrections."""

from litestar import Router, delete, get, post
from litestar.params import FromPath, JSONBody

from minutebook.models import Correction, CorrectionList, CorrectionPreview, NewCorrection
from minutebook.server.service import TheService


@post("/")
async def make_correction(service: TheService, data: JSONBody[NewCorrection]) -> Correction:
    """Add, move or ignore time, or describe a day."""
    return await service.office.corrector.make(data)


@post("/preview", status_code=200)
async def preview_correction(service: TheService, data: JSONBody[NewCorrection]) -> CorrectionPreview:
    """What a correction would do to the amounts. Nothing is stored."""
    return await service.office.corrector.preview(data)


@get("/")
async def list_corrections(service: TheService) -> CorrectionList:
    """Oldest first, the undone ones too."""
    return CorrectionList(await service.office.corrector.every())


@delete("/{correction_id:int}", status_code=200)
async def undo_correction(service: TheService, correction_id: FromPath[int]) -> Correction:
    """Undo a correction. A repeat changes nothing."""
    return await service.office.corrector.undo(correction_id)


router = Router(
    "/corrections",
    tags=["Billing"],
    route_handlers=[make_correction, preview_correction, list_corrections, undo_correction],
)
