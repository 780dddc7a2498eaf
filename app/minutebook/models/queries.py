"""The typed keywords of the reports. None leaves one out."""

from datetime import date
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from minutebook.common.values import MAX_DAYS, MAX_GAP, MAX_ROUNDING
from minutebook.models.timesheet import Basis, Overlap

_Rounding = Annotated[int, Meta(ge=1, le=MAX_ROUNDING)]


class _LastDays(TypedDict, total=False):
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] | None
    """The last days, today included. Most reports cover 7 by default."""
    tz: str | None


class Days(_LastDays, total=False):
    """Some days. A route has `from` and `to` for `first` and `last`."""

    first: date | None
    last: date | None


class RangeQuery(_LastDays, total=False):
    """The keywords that every report takes, besides `first` and `last`."""

    gap: Annotated[int, Meta(ge=0, le=MAX_GAP)] | None
    """The longest pause in a block, in minutes. By default, the setting `gap_minutes`."""
    project: str | None
    """Only this project, by its name or by its top folder."""
    agent: str | None
    """Only this agent, such as `claude`."""
    machine: str | None
    """Only this machine."""
    person: str | None
    """Only this person."""


class HistoryQuery(RangeQuery, total=False):
    size: Annotated[int, Meta(ge=1, le=500)] | None
    """The entries of a page; 50 by default."""
    cursor: str | None


class TimesheetQuery(RangeQuery, total=False):
    client: str | None
    """Only this client."""
    basis: Basis | None
    """What to bill, in place of each client's own basis."""
    round_to: _Rounding | None
    round: _Rounding | None
    """The same as `round_to`."""
    overlap: Overlap | None
    """Share a minute among clients, or give it to each."""
    include_unattended: bool | None
    """Also bill scheduled and scripted work."""
    include_estimated: bool | None
    """Also bill fallback spans."""
    by: Literal["day", "ticket", "person"] | None
    """What a row of CSV is."""


class Range(RangeQuery, Days, total=False):
    pass


class HistoryRange(HistoryQuery, Range, total=False):
    pass


class TimesheetRange(TimesheetQuery, Range, total=False):
    pass


def names_days(asked: Days) -> bool:
    """Whether it chooses days at all. Some reports cover all time otherwise."""
    return bool(asked.get("days") or asked.get("first") or asked.get("last"))
