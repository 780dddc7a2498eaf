"""Timesheets, and what the agents cost."""

from typing import Annotated, Literal

from litestar import Response, Router, get
from litestar.di import Provide
from litestar.params import FromQuery, QueryParameter

from minutebook.billing import exports
from minutebook.billing.terms import Options
from minutebook.common.ids import check_session_id
from minutebook.errors import InvalidInput
from minutebook.models import Basis, ExpiringList, Overlap, Timesheet
from minutebook.models.usage import UsageKey, UsageReport
from minutebook.server.bodies import JsonRequest
from minutebook.server.downloads import download
from minutebook.server.hanging_up import stop_on_hang_up
from minutebook.server.parameters import unknown_parameter_notices
from minutebook.server.routes.reports import TheQuery, report_query
from minutebook.server.service import TheService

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
        client or None,
        basis,
        round or round_to,
        overlap,
        include_unattended,
        include_estimated,
        for_member=request.caller.only is not None,
    )
    sheet, bill = await service.office.timesheets.timesheet(report_query, options)
    sheet.notices += unknown_parameter_notices(request)
    if form == "json":
        await service.office.costs.add_to(sheet, report_query)
        return Response(sheet)
    period = report_query.period
    export = exports.write(bill, form, period.zone, email)
    name = ["timesheet", client, period.first, period.last, form != "csv" and form]
    return download(export.text, name, "csv", [*export.notices, *sheet.notices])


@get("/reports/usage")
async def get_usage(
    service: TheService,
    request: JsonRequest,
    report_query: TheQuery,
    by: FromQuery[UsageKey] = "client",
    client: FromQuery[str | None] = None,
    session_id: Annotated[str | None, QueryParameter(description="Of all time, without a range.")] = None,
) -> UsageReport:
    """Requests and tokens, with their cost at list prices."""
    if session_id:
        await service.owners.require_session(session_id, request.caller.only)
    if session_id and not request.query_params.keys() & {"days", "from", "to"}:
        report_query = report_query.for_all_time()
    report = await service.office.costs.usage(
        report_query, by, session_id and check_session_id(session_id), client
    )
    report.notices += unknown_parameter_notices(request)
    return report


@get("/reports/expiring")
async def get_expiring(service: TheService) -> ExpiringList:
    """The unbilled time of paying clients that retention takes within two weeks."""
    return ExpiringList(await service.office.timesheets.expiring())


router = Router(
    "/",
    tags=["Reports"],
    middleware=[stop_on_hang_up],
    dependencies={"report_query": Provide(report_query)},
    route_handlers=[get_timesheet, get_usage, get_expiring],
)
