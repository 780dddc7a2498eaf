"""Reports over a range of days."""

from datetime import date
from typing import Annotated

from litestar import Router, get
from litestar.di import NamedDependency, Provide
from litestar.params import FromQuery, QueryParameter, SkipValidation
from msgspec import Struct
from msgspec.structs import replace

from minutebook import reports
from minutebook.errors import InvalidInput
from minutebook.server.calls import Call
from minutebook.settings import MAX_DAYS, MAX_GAP
from minutebook.timeline import history, lanes
from minutebook.timeline.period import DEFAULT_DAYS, choose_period
from minutebook.timeline.work import Filter, Query

Asked = NamedDependency[SkipValidation[Query]]


class DaysReport(Struct, omit_defaults=True):
    days: list[history.Day]
    totals: history.Totals
    notice: str | None = None


async def asked(
    request: Call,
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
    settings, default_days = request.service.settings, request.route_handler.opt.get("days", DEFAULT_DAYS)
    return Query(
        choose_period(request.service.clock(), settings.zone(tz), days, first, last, default_days),
        settings.gap_minutes if gap is None else gap,
        Filter(project or None, agent or None, machine or None, person or None),
    )


def notice(request: Call, asked: Query) -> str | None:
    return asked.period.retention_notice(request.service.settings.retention_days, request.service.clock())


@get("/sessions/history")
async def get_history(
    request: Call,
    asked: Asked,
    size: Annotated[int, QueryParameter(ge=1, le=500)] = 50,
    cursor: FromQuery[str | None] = None,
) -> history.HistoryPage:
    """Work blocks by day, project and person, newest day first."""
    page = await reports.history_page(request.service.store, asked, size, cursor)
    return replace(page, notice=notice(request, asked))


@get("/reports/totals")
async def get_totals(request: Call, asked: Asked) -> history.TotalsReport:
    """The four measures over all projects, with no minute counted twice."""
    days = await reports.compute(request.service.store, asked, history.days)
    return history.TotalsReport(history.totals(days), notice(request, asked))


@get("/reports/days")
async def get_days(request: Call, asked: Asked) -> DaysReport:
    """The same totals for each day that has any time, with its peak concurrency."""
    days = await reports.compute(request.service.store, asked, history.days)
    return DaysReport(days, history.totals(days), notice(request, asked))


@get("/reports/timeline")
async def get_timeline(request: Call, asked: Asked) -> lanes.Timeline:
    """Each project's blocks with their worked minutes and sessions, for up to 31 days."""
    if (asked.period.last - asked.period.first).days >= 31:
        raise InvalidInput("A timeline has at most 31 days.", "invalid_range")
    return replace(await reports.timeline(request.service.store, asked), notice=notice(request, asked))


router = Router(
    "/",
    tags=["Reports"],
    dependencies={"asked": Provide(asked)},
    route_handlers=[get_history, get_totals, get_days, get_timeline],
)
