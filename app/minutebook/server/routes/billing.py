"""Timesheets and the calendar feed."""

import asyncio
from typing import Annotated, Any, Literal

from litestar import Response, Router, get
from litestar.di import Provide
from litestar.params import FromQuery, QueryParameter

from minutebook import reports
from minutebook.exports import spreadsheets
from minutebook.server.calls import Call
from minutebook.server.routes.reports import Asked, asked, notice
from minutebook.timeline.timesheet import Basis, Options, Overlap, Timesheet


@get("/reports/timesheet")
async def get_timesheet(
    request: Call,
    asked: Asked,
    client: FromQuery[str | None] = None,
    basis: FromQuery[Basis | None] = None,
    round_to: Annotated[int | None, QueryParameter(name="round", ge=1, le=1440)] = None,
    overlap: FromQuery[Overlap] = "split",
    include_unattended: FromQuery[bool] = False,
    include_estimated: FromQuery[bool] = False,
    form: Annotated[Literal["json", "csv", "toggl", "kimai"], QueryParameter(name="format")] = "json",
    email: Annotated[str | None, QueryParameter(description="For Toggl and Kimai.")] = None,
) -> Response[Timesheet]:
    """One row per client, person and local day, as JSON or as a CSV download."""
    service = request.service
    options = Options(client or None, basis, round_to, overlap, include_unattended, include_estimated)
    sheet, lines = await reports.bill(service.store, asked, service.settings, options, service.clock())
    if form == "json":
        return Response(sheet)
    name = f"timesheet-{asked.period.first}-{asked.period.last}{'' if form == 'csv' else f'-{form}'}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    if sheet.notices:
        headers["Minutebook-Notice"] = " ".join(sheet.notices)
    text: Any = spreadsheets.write(lines, form, asked.period.zone, email)
    return Response(text, media_type="text/csv", headers=headers)


@get("/calendar.ics", media_type="text/calendar", opt={"days": 90})
async def get_calendar(request: Call, asked: Asked) -> bytes:
    """One event for each project block of the last 90 days. `?token=` takes the read token."""
    return await asyncio.to_thread(
        _calendar, await reports.whole_blocks(request.service.store, asked), notice(request, asked)
    )


def _calendar(*arguments: Any) -> bytes:
    from minutebook.exports import calendar  # slow to import

    return calendar.write(*arguments)


router = Router(
    "/",
    tags=["Reports"],
    dependencies={"asked": Provide(asked)},
    route_handlers=[get_timesheet, get_calendar],
)
