"""The typed keywords of the reports. None leaves one out."""

from datetime import date
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from minutebook.common.values import MAX_DAYS, MAX_GAP, MAX_ROUNDING
from minutebook.models.timesheet import Basis, Overlap

Zone = Annotated[str | None, Meta(description="The IANA time zone that days follow.")]
Cursor = Annotated[str | None, Meta(description="Where to go on, as the last page gave it.")]
OnlyAgent = Annotated[str | None, Meta(description="Only this agent, such as `claude`.")]
OnlyPerson = Annotated[str | None, Meta(description="Only this person.")]
OnlyClient = Annotated[str | None, Meta(description="Only this client.")]
_Rounding = Annotated[int, Meta(ge=1, le=MAX_ROUNDING, description="Round each row up to these minutes.")]


class _LastDays(TypedDict, total=False):
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS, description="The last days, today included.")] | None
    tz: Zone


class Days(_LastDays, total=False):
    """Some days. A route has `from` and `to` for `first` and `last`."""

    first: Annotated[date | None, Meta(description="The first day.")]
    last: Annotated[date | None, Meta(description="The last day, which is included.")]


class RangeQuery(_LastDays, total=False):
    """The keywords that every report takes, besides `first` and `last`."""

    gap: (
        Annotated[int, Meta(ge=0, le=MAX_GAP, description="The longest pause in a block, in minutes.")] | None
    )
    project: Annotated[str | None, Meta(description="Only this project, or root folder.")]
    agent: OnlyAgent
    machine: Annotated[str | None, Meta(description="Only this machine.")]
    person: OnlyPerson


class HistoryQuery(RangeQuery, total=False):
    size: Annotated[int, Meta(ge=1, le=500, description="The entries of a page; 50 by default.")] | None
    cursor: Cursor


class TimesheetQuery(RangeQuery, total=False):
    client: OnlyClient
    basis: Annotated[Basis | None, Meta(description="What to bill, in place of each client's own basis.")]
    round_to: _Rounding | None
    round: _Rounding | None
    overlap: Annotated[Overlap | None, Meta(description="Share a minute among clients, or give it to each.")]
    include_unattended: Annotated[bool | None, Meta(description="Also bill scheduled and scripted work.")]
    include_estimated: Annotated[bool | None, Meta(description="Also bill fallback spans.")]
    by: Annotated[Literal["day", "ticket", "person"] | None, Meta(description="What a row of CSV is.")]


class Range(RangeQuery, Days, total=False):
    pass


class HistoryRange(HistoryQuery, Range, total=False):
    pass


class TimesheetRange(TimesheetQuery, Range, total=False):
    pass


def names_days(asked: Days) -> bool:
    """Whether it chooses days at all. Some reports cover all time otherwise."""
    return bool(asked.get("days") or asked.get("first") or asked.get("last"))
