"""The typed keywords of the reports. None leaves one out."""

from typing import TypedDict

from minutebook.models import Basis, Overlap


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
