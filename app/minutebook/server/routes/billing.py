"""Timesheets."""

from typing import Annotated, Any, Literal

from litestar import Response, Router, get
from litestar.di import Provide
from litestar.params import FromQuery, QueryParameter

from minutebook.billing import spreadsheets
from minutebook.billing.billing import Billed, make_timesheet
from minutebook.billing.terms import Options
from minutebook.common.text import plain
from minutebook.errors import InvalidInput
from minutebook.models import Basis, Overlap, Timesheet
from minutebook.server.bodies import JsonRequest
from minutebook.server.parameters import unknown_parameter_notices
from minutebook.server.routes.reports import TheQuery, report_query
from minutebook.server.service import TheService
from minutebook.timeline.period import Period

_Rounding = Annotated[int | None, QueryParameter(ge=1, le=1440, description="Minutes.")]


@get("/reports/timesheet")
async def get_timesheet(
    service: TheService,
    request: JsonRequest,
    report_query: TheQuery,
    client: FromQuery[str | None] = None,
    basis: FromQuery[Basis | None] = None,
    round: _Rounding = None,
    round_to: _Rounding = None,
    overlap: FromQuery[Overlap] = "split",
    include_unattended: FromQuery[bool] = False,
    include_estimated: FromQuery[bool] = False,
    form: Annotated[Literal["json", "csv", "toggl", "kimai"], QueryParameter(name="format")] = "json",
    email: Annotated[str | None, QueryParameter(description="For Toggl and Kimai.")] = None,
) -> Response[Timesheet]:
    """One row per client, person and local day, as JSON or as a CSV download. `round_to` is `round`."""
    if round and round_to and round != round_to:
        raise InvalidInput("`round` and `round_to` are the same parameter. Give one of them.")
    options = Options(
        client or None, basis, round or round_to, overlap, include_unattended, include_estimated
    )
    billed = await make_timesheet(service.reports, report_query, options)
    billed.sheet.notices += unknown_parameter_notices(request)
    if form == "json":
        return Response(billed.sheet)
    return _download(billed, form, report_query.period, email)


def _download(billed: Billed, form: spreadsheets.Format, period: Period, email: str | None) -> Response[Any]:
    suffix = "" if form == "csv" else f"-{form}"
    headers = {
        "Content-Disposition": f'attachment; filename="timesheet-{period.first}-{period.last}{suffix}.csv"'
    }
    if billed.sheet.notices:
        # A header holds ASCII alone.
        headers["Minutebook-Notice"] = (
            plain(" ".join(billed.sheet.notices)).encode("ascii", "backslashreplace").decode()
        )
    text = spreadsheets.write(billed.lines, form, period.zone, email)
    return Response(text, media_type="text/csv", headers=headers)


router = Router(
    "/",
    tags=["Reports"],
    dependencies={"report_query": Provide(report_query)},
    route_handlers=[get_timesheet],
)
