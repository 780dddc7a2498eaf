"""The typed keywords of the reports and the catalog. None leaves one out."""

from datetime import date
from typing import Literal, TypedDict

from minutebook.models.timesheet import Basis, Overlap


class RangeQuery(TypedDict, total=False):
    """The keywords that every report takes."""

    days: int | None
    tz: str | None
    gap: int | None
    project: str | None
    agent: str | None
    machine: str | None
    person: str | None


class HistoryQuery(RangeQuery, total=False):
    size: int | None
    cursor: str | None


class TimesheetQuery(RangeQuery, total=False):
    client: str | None
    basis: Basis | None
    round_to: int | None
    round: int | None
    overlap: Overlap | None
    include_unattended: bool | None
    include_estimated: bool | None
    by: Literal["day", "ticket", "person"] | None


class Range(RangeQuery, total=False):
    """Those of `RangeQuery`, and the dates that a route calls `from` and `to`."""

    first: date | None
    last: date | None


class HistoryRange(HistoryQuery, Range, total=False):
    pass


class TimesheetRange(TimesheetQuery, Range, total=False):
    pass


class CatalogQuery(TypedDict, total=False):
    """The filters of `Client.sessions`."""

    archived: bool
    organized: bool
    group: str | None
    source_type: str | None
    source_id: str | None
    parent_session_id: str | None
    agent: str | None
    person: str | None
    live: bool
    order: Literal["activity", "created"]
    q: str | None
    project: str | None
    first: date | None
    last: date | None
    tz: str | None


def names_days(asked: Range) -> bool:
    """Whether it chooses days at all. Some reports cover all time otherwise."""
    return bool(asked.get("days") or asked.get("first") or asked.get("last"))
