"""Reports over a range of days."""

from datetime import date
from typing import Annotated

from litestar import Response, Router, get, head
from litestar.di import NamedDependency, Provide
from litestar.params import FromQuery, QueryParameter, SkipValidation

from minutebook.common.values import MAX_DAYS, MAX_GAP
from minutebook.models import CalendarEvents, DaysReport, HistoryPage, TotalsReport
from minutebook.models.queries import Range
from minutebook.models.reports import Heatmap
from minutebook.reports.lanes import Timeline
from minutebook.server.access.guard import Access
from minutebook.server.disconnect import cancel_on_disconnect
from minutebook.server.downloads import download
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheBackend
from minutebook.timeline.work import RawWork


async def _asked_range(
    days: Annotated[int | None, QueryParameter(ge=1, le=MAX_DAYS, description="Today included.")] = None,
    first: Annotated[date | None, QueryParameter(name="from")] = None,
    last: Annotated[date | None, QueryParameter(name="to", description="Included.")] = None,
    tz: Annotated[str | None, QueryParameter(description="An IANA name.")] = None,
    gap: Annotated[int | None, QueryParameter(ge=0, le=MAX_GAP, description="Minutes.")] = None,
    project: Annotated[str | None, QueryParameter(description="A project, or its root folder.")] = None,
    agent: FromQuery[str | None] = None,
    machine: FromQuery[str | None] = None,
    person: FromQuery[str | None] = None,
) -> Range:
    return Range(
        days=days,
        first=first,
        last=last,
        tz=tz,
        gap=gap,
        project=project,
        agent=agent,
        machine=machine,
        person=person,
    )


# A handler under a router with these dependencies gets the range and the filters as `asked`.
WITH_RANGE = {"asked": Provide(_asked_range)}
TheRange = NamedDependency[SkipValidation[Range]]


@get("/sessions/history", access=Access.MEMBERS)
async def get_history(
    backend: TheBackend,
    asked: TheRange,
    size: Annotated[int, QueryParameter(ge=1, le=500)] = 50,
    cursor: FromQuery[str | None] = None,
) -> HistoryPage:
    """Work blocks by day, project and person, newest day first."""
    return await backend.history_page(size, cursor, **asked)


@get("/reports/totals", access=Access.MEMBERS)
async def get_totals(backend: TheBackend, asked: TheRange) -> TotalsReport:
    """The measures over all projects, with no minute counted twice."""
    return await backend.totals_report(**asked)


@get("/reports/days", access=Access.MEMBERS)
async def get_days(backend: TheBackend, asked: TheRange) -> DaysReport:
    """The same totals for each day that has any time, with its peak concurrency."""
    return await backend.days_report(**asked)


@get("/reports/heatmap", access=Access.MEMBERS)
async def get_heatmap(backend: TheBackend, asked: TheRange) -> Heatmap:
    """Only each day's active minutes and peak concurrency, which is several times faster."""
    return await backend.heatmap_report(**asked)


@get("/reports/timeline", access=Access.MEMBERS)
async def get_timeline(backend: TheBackend, asked: TheRange) -> Timeline:
    """Each project's blocks with their worked minutes and sessions, for up to 31 days."""
    return await backend.timeline(**asked)


@get("/reports/calendar", access=Access.MEMBERS)
async def get_events(backend: TheBackend, asked: TheRange) -> CalendarEvents:
    """The calendar's events, as JSON."""
    return await backend.calendar(**asked)


@get("/reports/work", access=Access.MEMBERS)
async def get_work(backend: TheBackend, asked: TheRange) -> RawWork:
    """What `minutebook report` draws from. Unlike the other answers, this one may change with any release."""
    return await backend.work(**asked)


@head("/calendar.ics", access=Access.CALENDARS, include_in_schema=False)
async def probe_calendar(backend: TheBackend, asked: TheRange) -> Response[None]:
    """Some calendars ask this before they subscribe."""
    backend.query(asked)  # refuses what the feed would
    return Response(None, media_type="text/calendar")


@get("/calendar.ics", media_type="text/calendar", access=Access.CALENDARS)
async def get_calendar(backend: TheBackend, asked: TheRange) -> Response[bytes]:
    """One event for each project block of the last 90 days. `?token=` takes a calendar token."""
    return download(await backend.calendar_file(**asked), "text/calendar")


router = Router(
    "/",
    tags=["Reports"],
    middleware=[cancel_on_disconnect],
    dependencies=WITH_RANGE,
    route_handlers=handlers_in(globals()),
)
