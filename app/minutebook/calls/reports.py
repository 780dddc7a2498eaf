"""The calls for reports on time and on what the agents cost."""

from datetime import date
from typing import Annotated, Literal, Unpack

from msgspec import Meta, Struct

from minutebook.calls.describing import MEMBERS, Access, Call, CallGroup
from minutebook.common.values import Name
from minutebook.models import (
    BudgetList,
    CalendarEvents,
    DaysReport,
    LimitList,
    NewLimit,
    Summary,
    Timesheet,
    TotalsReport,
    UsageKey,
    UsageReport,
)
from minutebook.models.queries import Range, TimesheetRange
from minutebook.models.reports import Download, Heatmap, Timeline, WorkReport
from minutebook.models.timesheet import ExportFormat


class ReportCalls(CallGroup):
    _module, _tag = "reports", "Reports"

    totals = Call(
        "GET /reports/totals",
        Range,
        TotalsReport,
        "The measures over all projects, with no minute counted twice.",
        MEMBERS,
    ).then(lambda report: report.totals)
    days = Call(
        "GET /reports/days",
        Range,
        DaysReport,
        "The totals of each day that has any time, newest first.",
        MEMBERS,
    ).then(lambda report: report.days)
    heatmap = Call(
        "GET /reports/heatmap",
        Range,
        Heatmap,
        "Only each day's active minutes and peak concurrency, which is several times faster.",
        MEMBERS,
    ).then(lambda report: report.days)
    timeline = Call(
        "GET /reports/timeline",
        Range,
        Timeline,
        "Each project's blocks with their worked minutes and sessions, for up to 31 days.",
        MEMBERS,
    )
    work = Call(
        "GET /reports/work",
        Range,
        WorkReport,
        "The days as `minutebook report` prints them. This answer alone may change in any release.",
        MEMBERS,
    )
    calendar = Call(
        "GET /reports/calendar", Range, CalendarEvents, "One event for each project block.", MEMBERS
    )
    calendar_file = Call(
        "GET /calendar.ics",
        Range,
        Download,
        "The calendar's events of the last 90 days, as iCalendar. `?token=` takes a calendar token.",
        Access.CALENDARS,
        media_types=("text/calendar",),
    )


class UsageFilter(Range, total=False):
    client: str | None
    """Only this client."""
    ticket: str | None
    """Only this ticket, such as `ACME-12`."""
    session_id: str | None
    """Only this session, of all time without a range."""


class UsageQuery(UsageFilter, total=False):
    by: UsageKey | None
    """What each row is; a client by default."""


class UsageExport(UsageQuery, total=False):
    format: Literal["json", "csv"] | None
    """JSON by default."""


def _usage(by: UsageKey = "client", **asked: Unpack[UsageFilter]) -> UsageQuery:
    return UsageQuery(**asked, by=by)


def _usage_export(by: UsageKey = "client", **asked: Unpack[UsageFilter]) -> UsageExport:
    return UsageExport(**asked, by=by, format="csv")


class Whose(Struct):
    person: str | None = None
    """Only this person's."""


class NewLimits(Struct, forbid_unknown_fields=True):
    limits: Annotated[list[NewLimit], Meta(max_length=100)]
    """Up to 100 readings."""
    person: Name | None = None


class UsageCalls(CallGroup):
    _module, _tag = "usage", "Reports"

    usage = Call(
        "GET /reports/usage",
        _usage,
        UsageReport,
        "What each client, ticket or other key took: time, tokens, and their cost at list prices.",
        MEMBERS,
    )
    usage_file = Call(
        "GET /reports/usage",
        _usage_export,
        Download,
        "With `format=csv`, the rows as a file.",
        MEMBERS,
        media_types=("text/csv",),
    )
    limits = Call(
        "GET /limits",
        Whose,
        LimitList,
        "How much of each subscription is used, as Codex and Claude Code last reported.",
        MEMBERS,
    ).then(lambda found: found.limits)
    record_limits = Call(
        "POST /limits",
        NewLimits,
        LimitList,
        "Record readings of a subscription's limits, and get that person's latest ones.",
        MEMBERS,
    ).then(lambda found: found.limits)


class TimesheetExport(TimesheetRange, total=False):
    format: Literal["json", ExportFormat] | None
    """JSON by default."""
    email: str | None
    """Your address in Toggl or Kimai."""


class SummaryQuery(Range, total=False):
    by: Literal["day", "week"] | None
    """What each part is; a day by default."""


class BudgetMonth(Struct):
    day: date | None = None
    """Any of the month; today by default."""
    tz: str | None = None


def _timesheet_export(
    form: ExportFormat = "csv", *, email: str | None = None, **asked: Unpack[TimesheetRange]
) -> TimesheetExport:
    return TimesheetExport(**asked, format=form, email=email)


def _summary(by: Literal["day", "week"] = "day", **asked: Unpack[Range]) -> SummaryQuery:
    return SummaryQuery(**asked, by=by)


class TimesheetCalls(CallGroup):
    _module, _tag = "timesheets", "Reports"

    timesheet = Call(
        "GET /reports/timesheet",
        TimesheetRange,
        Timesheet,
        "One row for each client, person and day.",
        MEMBERS,
    )
    timesheet_file = Call(
        "GET /reports/timesheet",
        _timesheet_export,
        Download,
        "With a `format` other than `json`, a CSV file: our own columns, a worklog, or for Toggl or Kimai.",
        MEMBERS,
        media_types=("text/csv",),
    )
    summary = Call(
        "GET /reports/summary",
        _summary,
        Summary,
        "What was done, by day or week, project and ticket. Its `markdown` is ready to paste.",
        MEMBERS,
    )
    budgets = Call(
        "GET /reports/budgets",
        BudgetMonth,
        BudgetList,
        "The clients that have a budget, each with its billed minutes in a calendar month.",
    ).then(lambda found: found.budgets)
