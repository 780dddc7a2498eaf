"""CSV that a spreadsheet shows as it is: in our own columns, or in those that Toggl and Kimai import."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from minutebook.common.clock import local_time
from minutebook.common.text import plain
from minutebook.errors import InvalidInput
from minutebook.models import Account, Row, TicketTime, UsageAndTime, UsageKey, UsageRow
from minutebook.models.reports import Download
from minutebook.models.timesheet import ExportFormat
from minutebook.timeline.period import Period
from minutebook.timeline.work import group

if TYPE_CHECKING:
    from minutebook.billing.calculation.bill import Bill
    from minutebook.billing.records import Line


OWN_COLUMNS = [name for name in Row.__struct_fields__ if name not in ("explanation", "tickets")]
# A spreadsheet would run text that starts like a formula, also after spaces. One that splits on semicolons
# starts a cell after each of those, and may take a quote off it.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[=+\-@])')


def as_csv(heading: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(heading)
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def by_ticket(accounts: Iterable[Account]) -> str:
    heading = [
        "client",
        "ticket",
        "minutes",
        "billed_minutes",
        "amount",
        "currency",
        "cost_usd",
        "cost_is_short",
    ]
    rows = (
        [
            account.client,
            time.ticket,
            time.minutes,
            time.billed_minutes,
            time.amount,
            time.amount and account.currency,
            time.cost_usd,
            time.cost_is_short or None,
        ]
        for account in accounts
        for time in account.tickets
    )
    return as_csv(heading, rows)


def by_person(accounts: Iterable[Account]) -> str:
    """A person whose rows have several currencies has a line for each, and their time in the first."""
    rows = []
    for account in accounts:
        for time in account.people:
            minutes = time.totals.minutes, time.totals.billed_minutes
            for currency, amount in time.totals.amounts.items() or [("", "")]:
                rows.append([account.client, time.person, *minutes, amount, currency])
                minutes = 0, 0
    return as_csv(["client", "person", "minutes", "billed_minutes", "amount", "currency"], rows)


def worklog(lines: Iterable["Line"]) -> str:
    """The billed time by day and ticket, for a client's tracker. Like a statement, it names no branch."""
    rows = []
    for line in lines:
        row = line.row
        times = line.shown_tickets or [TicketTime(None, row.minutes, row.billed_minutes)]
        for time in (time for time in times if time.billed_minutes):
            figures = time.billed_minutes, round(time.billed_minutes / 60, 2)
            about = _said_of(time.ticket, [each.ticket for each in times], line)
            rows.append([row.date, row.person, row.client, time.ticket, *figures, about])
    return as_csv(["date", "person", "client", "ticket", "minutes", "hours", "description"], rows)


def _said_of(ticket: str | None, tickets: list[str | None], line: "Line") -> str:
    """A ticket's part of its day's description. A note that the user wrote stands whole."""

    def is_about(item: str, ticket: str | None) -> bool:
        return ticket is not None and re.search(rf"(?<!\w){re.escape(ticket)}(?!\d)", item) is not None

    description = line.row.description or ""
    if line.is_noted:
        return description
    items = description.split("; ")
    if ticket:
        return (
            "; ".join(item.removeprefix(f"{ticket}: ") for item in items if is_about(item, ticket)) or ticket
        )
    return "; ".join(item for item in items if not any(is_about(item, each) for each in tickets))


def usage_columns(rows: Iterable[UsageRow], by: UsageKey) -> str:
    details = {"ticket": ["client"], "session": ["title", "agent", "project", "date", "person"]}
    names = [*details.get(by, []), *UsageAndTime.__struct_fields__]
    return as_csv([by, *names], ([row.key, *(getattr(row, name) for name in names)] for row in rows))


def _cell(row: Row, name: str) -> object:
    if name == "projects":
        return ", ".join(row.projects or ())
    if name == "shared_with":
        return ", ".join(f"{shared.client}: {shared.minutes}" for shared in row.shared_with or ())
    return getattr(row, name)


def _inert(cell: object) -> object:
    return plain(_BEFORE_FORMULA.sub("'", cell)) if isinstance(cell, str) else cell


_KIMAI_ROWS = 5000
_KIMAI_BYTES = 4_000_000
_KIMAI_NAME = 150
_NOT_IN_KIMAI_NAMES = re.compile(r'[<>"=]')


class _Entry(NamedTuple):
    row: Row
    is_billable: bool
    start: datetime
    end: datetime
    email: str


def _kimai_name(name: str) -> str:
    # The end of a path says more than its start.
    return _NOT_IN_KIMAI_NAMES.sub("_", name)[-(_KIMAI_NAME - 1) if len(name) > _KIMAI_NAME else 0 :].ljust(
        2, "_"
    )


_Columns = dict[str, Callable[[_Entry], object]]
_TOGGL: _Columns = {
    "User": lambda entry: entry.row.person,
    "Email": lambda entry: entry.email,
    "Client": lambda entry: entry.row.client,
    "Project": lambda entry: entry.row.client,
    "Description": lambda entry: entry.row.description,
    "Billable": lambda entry: "Yes" if entry.is_billable else "No",
    "Start date": lambda entry: entry.start.date(),
    "Start time": lambda entry: f"{entry.start:%H:%M:%S}",
    "Duration": lambda entry: f"{entry.row.billed_minutes // 60:02}:{entry.row.billed_minutes % 60:02}:00",
}
_KIMAI: _Columns = {
    "Date": lambda entry: entry.start.date(),
    "From": lambda entry: f"{entry.start:%H:%M}",
    # Kimai reads a `To` before `From` as the next day's, and goes by the duration.
    "To": lambda entry: f"{entry.end:%H:%M}",
    "Duration": lambda entry: entry.row.billed_minutes * 60,
    "User": lambda entry: entry.row.person,
    "Email": lambda entry: entry.email,
    "Customer": lambda entry: _kimai_name(entry.row.client),
    "Project": lambda entry: _kimai_name(entry.row.client),
    "Activity": lambda _: "Development",
    "Description": lambda entry: entry.row.description,
    "Rate": lambda entry: entry.row.amount,
    "HourlyRate": lambda entry: entry.row.rate,
}


def write(bill: "Bill", form: ExportFormat, zone: ZoneInfo, email: str | None = None) -> Download:
    if form == "worklog":
        return Download(worklog(bill.lines).encode())
    without_email = {line.row.person for line in bill.lines if "@" not in line.row.person}
    if email and len(without_email) > 1:
        raise InvalidInput(
            "`email` is one person's, but the timesheet has several. Choose one with `person`."
        )
    if form == "csv":
        rows = ([_cell(line.row, name) for name in OWN_COLUMNS] for line in bill.lines)
        return Download(as_csv(OWN_COLUMNS, rows).encode())
    starts = _starts(bill.all_lines, zone)
    entries = [_entry(line, starts[id(line)], zone, email) for line in bill.lines if line.row.billed_minutes]
    columns = _TOGGL if form == "toggl" else _KIMAI
    text = as_csv(list(columns), ([cell(entry) for cell in columns.values()] for entry in entries))
    notices = list(_kimai_notices(entries, text, zone)) if form == "kimai" else []
    if without_email and not email:
        notices.append(
            "The import needs an email address for each person. Pass `--email`, or fill the column in."
        )
    return Download(text.encode(), notices=notices)


def _entry(line: "Line", start: int, zone: ZoneInfo, email: str | None) -> _Entry:
    row = line.row
    address = row.person if "@" in row.person else email
    return _Entry(
        row,
        line.is_paying,
        local_time(start, zone),
        local_time(start + row.billed_minutes, zone),
        address or "",
    )


def _starts(lines: Sequence["Line"], zone: ZoneInfo) -> dict[int, int]:
    """When each entry starts, by its line's identity. One person's follow each other, near their real times.

    All clients are laid out, so that files which are made one client at a time fit together.
    """
    billed = sorted((line for line in lines if line.row.billed_minutes), key=lambda line: line.first_minute)
    by_day = group(billed, lambda line: (line.row.person, line.row.date))
    starts = {}
    for (_, day), own in by_day.items():
        day_start, day_end = Period(day, day, zone).span
        free_from = day_start
        for line in own:
            starts[id(line)] = max(line.first_minute, free_from)
            free_from = starts[id(line)] + line.row.billed_minutes
        # Those that have run past midnight move back, and push the others before them.
        free_until = day_end
        for line in reversed(own):
            latest = free_until - line.row.billed_minutes
            starts[id(line)] = free_until = max(day_start, min(starts[id(line)], latest))
    return starts


def _kimai_notices(entries: Sequence[_Entry], text: str, zone: ZoneInfo) -> Iterator[str]:
    if len(entries) > _KIMAI_ROWS or len(text.encode()) > _KIMAI_BYTES:
        raise InvalidInput(
            f"Kimai imports at most {_KIMAI_ROWS:,} rows and 4 MB. This has {len(entries):,} rows and "
            f"{len(text.encode()) / 1e6:.1f} MB. Choose a shorter range, or one client or person at a time.",
            "too_large_for_kimai",
        )
    yield f"Kimai reads these times in each user's own time zone. Set that to {zone} there."
    currencies = {f"{entry.row.client!r} to {entry.row.currency}" for entry in entries if entry.row.currency}
    if currencies:
        yield f"Kimai's import has no currency. Set the customer's there: {', '.join(sorted(currencies))}."
    for client in sorted({entry.row.client for entry in entries}):
        if _kimai_name(client) != client:
            yield f"Kimai doesn't take the name {client!r}, so the file has {_kimai_name(client)!r}."


def is_own_heading(heading: list[str]) -> bool:
    """Whether a CSV file is one of ours. Every release's own columns begin alike."""
    return heading in (list(_TOGGL), list(_KIMAI)) or heading[:7] == OWN_COLUMNS[:7]
