"""Timesheets, and what the agents cost."""

from datetime import date
from typing import Annotated, Literal

from litestar import Response, Router, get
from litestar.params import FromQuery, QueryParameter

from minutebook.common.values import MAX_ROUNDING
from minutebook.models import Basis, BudgetList, Overlap, Summary, Timesheet
from minutebook.models.queries import TimesheetRange
from minutebook.models.usage import UsageKey, UsageReport
from minutebook.server.access.guard import Access
from minutebook.server.bodies import JsonRequest
from minutebook.server.disconnect import cancel_on_disconnect
from minutebook.server.downloads import download
from minutebook.server.parameters import naming_unknown_parameters
from minutebook.server.routes import handlers_in
from minutebook.server.routes.reports import WITH_RANGE, TheRange
from minutebook.server.service import TheBackend

_Rounding = Annotated[int | None, QueryParameter(ge=1, le=MAX_ROUNDING, description="Minutes.")]


@get("/reports/timesheet", access=Access.MEMBERS)
async def get_timesheet(
    backend: TheBackend,
    request: JsonRequest,
    asked: TheRange,
    client: FromQuery[str | None] = None,
    basis: FromQuery[Basis | None] = None,
    round: _Rounding = None,
    round_to: _Rounding = None,
    overlap: FromQuery[Overlap] = "split",
    include_unattended: FromQuery[bool] = False,
    include_estimated: FromQuery[bool] = False,
    by: Annotated[
        Literal["day", "ticket", "person"], QueryParameter(description="What a row of CSV is.")
    ] = "day",
    form: Annotated[Literal["json", "csv", "toggl", "kimai"], QueryParameter(name="format")] = "json",
    email: Annotated[str | None, QueryParameter(description="For Toggl and Kimai.")] = None,
) -> Response[Timesheet]:
    """One row per client, person and local day, as JSON or as a CSV download. `round_to` is `round`."""
    terms = TimesheetRange(
        **asked,
        client=client,
        basis=basis,
        round=round,
        round_to=round_to,
        overlap=overlap,
        include_unattended=include_unattended,
        include_estimated=include_estimated,
        by=by,
    )
    if form == "json":
        return Response(naming_unknown_parameters(request, await backend.timesheet(**terms)))
    file = await backend.timesheet_file(form, email=email, **terms)
    return download(naming_unknown_parameters(request, file), "text/csv")


@get("/reports/usage", access=Access.MEMBERS)
async def get_usage(
    backend: TheBackend,
    request: JsonRequest,
    asked: TheRange,
    by: FromQuery[UsageKey] = "client",
    client: FromQuery[str | None] = None,
    session_id: Annotated[str | None, QueryParameter(description="Of all time, without a range.")] = None,
    form: Annotated[Literal["json", "csv"], QueryParameter(name="format")] = "json",
) -> Response[UsageReport]:
    """Requests and tokens, with their cost at list prices, as JSON or as a CSV download."""
    if form == "csv":
        file = await backend.usage_file(by, session_id=session_id, client=client, **asked)
        return download(naming_unknown_parameters(request, file), "text/csv")
    report = await backend.usage(by, session_id=session_id, client=client, **asked)
    return Response(naming_unknown_parameters(request, report))


@get("/reports/budgets")
async def get_budgets(
    backend: TheBackend,
    day: Annotated[date | None, QueryParameter(description="Any of the month; today by default.")] = None,
    tz: FromQuery[str | None] = None,
) -> BudgetList:
    """The clients that have a budget, each with its billed minutes in a calendar month."""
    return BudgetList(await backend.budgets(day, tz=tz))


@get("/reports/summary", access=Access.MEMBERS)
async def get_summary(
    backend: TheBackend, asked: TheRange, by: FromQuery[Literal["day", "week"]] = "day"
) -> Summary:
    """What was done, by day or week, project and ticket, also as Markdown."""
    return await backend.summary(by, **asked)


router = Router(
    "/",
    tags=["Reports"],
    middleware=[cancel_on_disconnect],
    dependencies=WITH_RANGE,
    route_handlers=handlers_in(globals()),
)
