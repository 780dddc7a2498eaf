"""Reports over a range of days."""

from datetime import date
from typing import Annotated

from litestar import Response, Router, get, head
from litestar.di import NamedDependency, Provide
from litestar.params import FromQuery, QueryParameter, SkipValidation

from minutebook.common.values import MAX_DAYS, MAX_GAP
from minutebook.models import CalendarEvents, DaysReport, HistoryPage, TotalsReport
from minutebook.models.reports import Heatmap
from minutebook.reports.lanes import Timeline
from minutebook.server.bodies import JsonRequest
from minutebook.server.hanging_up import stop_on_hang_up
from minutebook.server.service import TheService
from minutebook.timeline.period import DEFAULT_DAYS, choose_period
from minutebook.timeline.work import Filter, Query, RawWork

TheQuery = NamedDependency[SkipValidation[Query]]


async def report_query(
    service: TheService,
    request: JsonRequest,
    days: Annotated[int | None, QueryParameter(ge=1, le=MAX_DAYS, description="Today included.")] = None,
    first: Annotated[date | None, QueryParameter(name="from")] = None,
    last: Annotated[date | None, QueryParameter(name="to", description="Included.")] = None,
    tz: Annotated[str | None, QueryParameter(description="An IANA name.")] = None,
    gap: Annotated[int | None, QueryParameter(ge=0, le=MAX_GAP, description="Minutes.")] = None,
    project: Annotated[str | None, QueryParameter(description="A project, or its root folder.")] = None,
    agent: FromQuery[str | None] = None,
    machine: FromQuery[str | None] = None,
    person: FromQuery[str | None] = None,
) -> Query:
    settings = service.settings
    default_days = request.route_handler.opt.get("days", DEFAULT_DAYS)
    return Query(
        period=choose_period(service.clock(), settings.zone(tz), days, first, last, default_days),
        gap=settings.gap_minutes if gap is None else gap,
        filter=Filter(project or None, agent or None, machine or None, request.caller.narrowing(person)),
        attention=settings.attention_minutes,
    )


@get("/sessions/history")
async def get_history(
    service: TheService,
    report_query: TheQuery,
    size: Annotated[int, QueryParameter(ge=1, le=500)] = 50,
    cursor: FromQuery[str | None] = None,
) -> HistoryPage:
    """Work blocks by day, project and person, newest day first."""
    return await service.reports.history(report_query, size, cursor)


@get("/reports/totals")
async def get_totals(service: TheService, report_query: TheQuery) -> TotalsReport:
    """The measures over all projects, with no minute counted twice."""
    return await service.reports.totals(report_query)


@get("/reports/days")
async def get_days(service: TheService, report_query: TheQuery) -> DaysReport:
    """The same totals for each day that has any time, with its peak concurrency."""
    return await service.reports.days(report_query)


@get("/reports/heatmap")
async def get_heatmap(service: TheService, report_query: TheQuery) -> Heatmap:
    """Only each day's active minutes and peak concurrency, which is several times faster."""
    return await service.reports.heatmap(report_query)


@get("/reports/timeline")
async def get_timeline(service: TheService, report_query: TheQuery) -> Timeline:
    """Each project's blocks with their worked minutes and sessions, for up to 31 days."""
    return await service.reports.timeline(report_query)


@get("/reports/calendar")
async def get_events(service: TheService, report_query: TheQuery) -> CalendarEvents:
    """The calendar's events, as JSON."""
    return await service.reports.events(report_query)


@get("/reports/work")
async def get_work(service: TheService, report_query: TheQuery) -> RawWork:
    """What `minutebook report` draws from. Unlike the other answers, this one may change with any release."""
    return await service.reports.work(report_query)


_FEED = {"days": 90}


@head("/calendar.ics", opt=_FEED, include_in_schema=False)
async def probe_calendar(report_query: TheQuery) -> Response[None]:
    """Some calendars ask this before they subscribe."""
    return Response(None, media_type="text/calendar")


@get("/calendar.ics", media_type="text/calendar", opt=_FEED)
async def get_calendar(service: TheService, report_query: TheQuery) -> bytes:
    """One event for each project block of the last 90 days. `?token=` takes a calendar token."""
    return await service.reports.calendar(report_query)


router = Router(
    "/",
    tags=["Reports"],
    middleware=[stop_on_hang_up],
    dependencies={"report_query": Provide(report_query)},
    route_handlers=[
        get_history,
        get_totals,
        get_days,
        get_heatmap,
        get_timeline,
        get_events,
        get_work,
        probe_calendar,
        get_calendar,
    ],
)
