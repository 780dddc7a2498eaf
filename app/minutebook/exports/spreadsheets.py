"""Timesheets as CSV: our own columns, and those that Toggl Track and Kimai import."""

import csv
import io
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from minutebook.errors import InvalidInput
from minutebook.timeline.timesheet import Line, Row
from minutebook.values import plain

Format = Literal["csv", "toggl", "kimai"]


def write(lines: Sequence[Line], form: Format, zone: ZoneInfo, email: str | None = None) -> str:
    if email and len({line.row.person for line in lines if "@" not in line.row.person}) > 1:
        raise InvalidInput(
            "`email` is one person's, but the timesheet has several. Choose one with `person`."
        )
    columns, cells = _FORMATS[form]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    for line in lines:
        if line.row.billed_minutes or form == "csv":
            start = datetime.fromtimestamp(line.first_minute * 60, zone)
            address = line.row.person if "@" in line.row.person else email or ""
            writer.writerow(map(_inert, cells(line, start, address)))
    return text.getvalue()


def lacks_email(lines: Sequence[Line], form: str, email: str | None) -> bool:
    return form in ("toggl", "kimai") and not email and any("@" not in line.row.person for line in lines)


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula, also after spaces."""
    if not isinstance(cell, str):
        return cell
    return ("'" if cell.lstrip().startswith(("=", "+", "-", "@")) else "") + plain(cell)


def _own(line: Line, _start: datetime, _email: str) -> list[object]:
    return [getattr(line.row, name) for name in Row.__struct_fields__]


def _toggl(line: Line, start: datetime, email: str) -> list[object]:
    row, (hours, minutes) = line.row, divmod(line.row.billed_minutes, 60)
    when = [start.date(), f"{start:%H:%M:%S}", f"{hours:02}:{minutes:02}:00"]
    return [
        row.person,
        email,
        row.client,
        row.client,
        ", ".join(line.projects),
        "Yes" if row.amount else "No",
        *when,
    ]


def _kimai(line: Line, start: datetime, email: str) -> list[object]:
    row = line.row
    # Kimai reads a `To` before `From` as the next day's, and goes by the duration.
    end = datetime.fromtimestamp(start.timestamp() + row.billed_minutes * 60, start.tzinfo)
    when = [start.date(), f"{start:%H:%M}", f"{end:%H:%M}", row.billed_minutes * 60]
    what = [row.client, row.client, "Development", ", ".join(line.projects)]
    return [*when, row.person, email, *what, row.amount, line.terms.rate]


_FORMATS: dict[str, tuple[Sequence[str], Callable[[Line, datetime, str], list[object]]]] = {
    "csv": (Row.__struct_fields__, _own),
    "toggl": (
        (
            "User",
            "Email",
            "Client",
            "Project",
            "Description",
            "Billable",
            "Start date",
            "Start time",
            "Duration",
        ),
        _toggl,
    ),
    "kimai": (
        (
            "Date",
            "From",
            "To",
            "Duration",
            "User",
            "Email",
            "Customer",
            "Project",
            "Activity",
            "Description",
            "Rate",
            "HourlyRate",
        ),
        _kimai,
    ),
}
