"""Timesheets as CSV: our own columns, and those that Toggl Track and Kimai import."""

import csv
import io
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from minutebook.billing.bill import Line
from minutebook.billing.sheet import row
from minutebook.common.clock import local_time
from minutebook.common.text import plain
from minutebook.errors import InvalidInput
from minutebook.models import Row

Format = Literal["csv", "toggl", "kimai"]


class _Export(NamedTuple):
    """All that one row of a file is written from."""

    line: Line
    row: Row
    start: datetime
    email: str


_Columns = dict[str, Callable[[_Export], object]]


def _clock_duration(each: _Export) -> str:
    hours, minutes = divmod(each.row.billed_minutes, 60)
    return f"{hours:02}:{minutes:02}:00"


def _end_time(each: _Export) -> str:
    # Kimai reads a `To` before `From` as the next day's, and goes by the duration.
    end = each.start.astimezone(UTC) + timedelta(minutes=each.row.billed_minutes)
    return f"{end.astimezone(each.start.tzinfo):%H:%M}"


_OWN: _Columns = {name: attrgetter(f"row.{name}") for name in Row.__struct_fields__}
_TOGGL: _Columns = {
    "User": lambda each: each.row.person,
    "Email": lambda each: each.email,
    "Client": lambda each: each.row.client,
    "Project": lambda each: each.row.client,
    "Description": lambda each: ", ".join(each.line.projects),
    "Billable": lambda each: "Yes" if each.row.amount else "No",
    "Start date": lambda each: each.start.date(),
    "Start time": lambda each: f"{each.start:%H:%M:%S}",
    "Duration": _clock_duration,
}
_KIMAI: _Columns = {
    "Date": lambda each: each.start.date(),
    "From": lambda each: f"{each.start:%H:%M}",
    "To": _end_time,
    "Duration": lambda each: each.row.billed_minutes * 60,
    "User": lambda each: each.row.person,
    "Email": lambda each: each.email,
    "Customer": lambda each: each.row.client,
    "Project": lambda each: each.row.client,
    "Activity": lambda _: "Development",
    "Description": lambda each: ", ".join(each.line.projects),
    "Rate": lambda each: each.row.amount,
    "HourlyRate": lambda each: each.line.terms.rate,
}
_COLUMNS = {"csv": _OWN, "toggl": _TOGGL, "kimai": _KIMAI}


def write(lines: Sequence[Line], form: Format, zone: ZoneInfo, email: str | None = None) -> str:
    if email and len(_people_without_email(lines)) > 1:
        raise InvalidInput(
            "`email` is one person's, but the timesheet has several. Choose one with `person`."
        )
    columns = _COLUMNS[form]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for line in lines:
        if line.billed_minutes or form == "csv":
            address = line.person if "@" in line.person else email
            export = _Export(line, row(line), local_time(line.first_minute, zone), address or "")
            writer.writerow(_inert(cell(export)) for cell in columns.values())
    return text.getvalue()


def lacks_email(lines: Sequence[Line], form: str, email: str | None) -> bool:
    return form in ("toggl", "kimai") and not email and bool(_people_without_email(lines))


def _people_without_email(lines: Sequence[Line]) -> set[str]:
    return {line.person for line in lines if "@" not in line.person}


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula, also after spaces."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{plain(cell)}" if is_formula else plain(cell)
