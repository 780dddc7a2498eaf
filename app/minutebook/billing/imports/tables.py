"""The rows of a CSV file: Toggl's or Clockify's detailed export, or plain columns."""

import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from minutebook.billing.corrections.drafts import LONGEST_NIGHT
from minutebook.billing.exports.formats import is_own_heading
from minutebook.billing.imports.entries import Entries, FileEntry, refusal
from minutebook.common.clock import MINUTE, parse_instant
from minutebook.common.digests import digest
from minutebook.common.local_times import has_day, parse_duration, parse_local, with_halves
from minutebook.common.text import fold
from minutebook.models.imports import DateOrder

# What each column may be called, the best name first.
_NAMES = {
    "date": ("start date", "date", "day"),
    "start": ("start time", "start", "from"),
    "end_date": ("end date", "stop date"),
    "end": ("end time", "stop time", "end", "stop", "to"),
    "duration": ("duration", "duration (h)"),
    "hours": ("duration (decimal)", "hours"),
    "minutes": ("minutes",),
    "project": ("project",),
    "client": ("client", "customer"),
    "note": ("description", "note", "notes", "title"),
    "billable": ("billable",),
    "email": ("email", "e-mail"),
    "user": ("user", "member"),
}
_DATE = re.compile(r"(\d{1,4})([./-])(\d\d?)\2(\d{1,4})\.?")
# A row by column, with "" for those that the file lacks.
_Row = dict[str, str]


def read_table(text: str, email: str | None, date_order: DateOrder | None, entries: Entries) -> None:
    heading, lines = _cells(text)
    if is_own_heading(heading):
        entries.left_out["own_export"] = len(lines)
        return
    columns = _columns(heading)
    rows = {
        number: dict.fromkeys(_NAMES, "")
        | {name: cells[at] for name, at in columns.items() if at < len(cells)}
        for number, cells in lines.items()
    }
    emails = {row["email"].casefold() for row in rows.values()} - {""}
    if len(emails) > 1 and not email:
        raise refusal(
            f"The file has the rows of {len(emails):,} people. Give your email, to take only yours."
        )
    users = {row["user"].casefold() for row in rows.values()} - {""}
    if len(users) > 1 and not emails:
        raise refusal(
            f"The file has the rows of {len(users):,} people, and no email addresses. Export only yours."
        )
    unpaid = {number for number, row in rows.items() if row["billable"].casefold() in ("no", "false", "0")}
    if rows and len(unpaid) == len(rows):
        # Toggl's free plan has no such flag, and exports every row so.
        entries.notices.append("Every row is marked as not billable, so that column is passed over.")
        unpaid.clear()
    order = date_order or _date_order([row[name] for row in rows.values() for name in ("date", "end_date")])
    for number, row in rows.items():
        try:
            if any(lines[number][len(heading) :]):
                raise ValueError("has more cells than the heading. Put a decimal comma in quotes")
            if _has_split_hours(lines[number], columns):
                raise ValueError(
                    "may have hours that a comma has split. Put them in quotes, or write them with a point"
                )
            span = _span(row, order, entries.period.zone)
        except ValueError as error:
            raise refusal(f"Line {number} {error}. Nothing was imported.") from None
        entry = FileEntry(
            digest((row["project"], row["note"])),
            str(span[0]),
            span,
            row["note"],
            row["project"],
            row["client"],
        )
        is_anothers = email and row["email"].casefold() not in ("", email.casefold())
        entries.add(entry, "other_people" if is_anothers else "not_billable" if number in unpaid else None)


def _cells(text: str) -> tuple[list[str], dict[int, list[str]]]:
    """The heading, and the other lines by their numbers."""
    # Excel may name the separator in a line of its own.
    text = re.sub(r"\Asep=.(?=[\r\n])", "", text)
    first_line = next(iter(text.lstrip().splitlines()), "")
    reader = csv.reader(
        io.StringIO(text, newline=None),
        delimiter=max(",;\t", key=first_line.count),
        skipinitialspace=True,
        strict=True,
    )
    lines = {}
    try:
        for cells in reader:
            if "".join(cells).strip():
                lines[reader.line_num] = [cell.strip() for cell in cells]
    except csv.Error as error:
        raise refusal(f"Line {reader.line_num} isn't CSV: {error}.") from None
    if not lines:
        raise refusal("The file is empty.")
    return lines.pop(min(lines)), lines


def _columns(heading: Sequence[str]) -> dict[str, int]:
    given = [fold(name).replace("_", " ") for name in heading]
    found = {
        column: given.index(present[0])
        for column, names in _NAMES.items()
        if (present := [name for name in names if name in given])
    }
    if "start" not in found or not found.keys() & {"end", "duration", "hours", "minutes"}:
        raise refusal(
            "This is neither a calendar nor CSV whose first line names the columns date, start, "
            "and end or duration. It may have project and note too."
        )
    return found


def _has_split_hours(cells: Sequence[str], columns: dict[str, int]) -> bool:
    """Whether whole hours are followed by a bare number, in a column for text."""
    at = columns.get("hours")
    if at is None or at + 1 not in (columns.get(name) for name in ("project", "client", "note")):
        return False
    return re.fullmatch(r"\d+,\d\d?", ",".join(cells[at : at + 2])) is not None


def _date_order(texts: Sequence[str]) -> DateOrder:
    """Whether the day or the month comes first, where the year doesn't. The whole file must tell."""
    dates = [found for text in texts if (found := _DATE.fullmatch(text)) and len(found[1]) < 3]
    if any(int(found[1]) > 12 or found[2] == "." for found in dates):
        return "dmy"
    unclear = [found[0] for found in dates if int(found[1]) != int(found[3])]
    if unclear and not any(int(found[3]) > 12 for found in dates):
        raise refusal(
            f"In {unclear[0]}, the day or the month may come first. Give the date order: dmy or mdy."
        )
    return "mdy"


def _day(text: str, order: DateOrder) -> date:
    found = _DATE.fullmatch(text)
    try:
        if found is None:
            raise ValueError
        first, middle, last = (int(found[index]) for index in (1, 3, 4))
        if first > 31:
            return date(first, middle, last)
        year = last if last > 99 else 2000 + last
        return date(year, middle, first) if order == "dmy" else date(year, first, middle)
    except ValueError:
        raise ValueError(f"has no date such as 2026-08-18, but {text[:40]!r}") from None


def _span(row: _Row, order: DateOrder, zone: ZoneInfo) -> tuple[int, int]:
    day = _day(row["date"] if row["date"] or not has_day(row["start"]) else row["start"][:10], order)
    row["start"], row["end"] = with_halves(row["start"], row["end"])
    start = _minute("a start", row["start"], day, zone)
    if not row["end"]:
        return start, start + _length(row)
    end = _minute("an end", row["end"], _day(row["end_date"], order) if row["end_date"] else day, zone)
    if end < start and not (row["end_date"] or has_day(row["end"])):
        next_day = _minute("an end", row["end"], day + timedelta(1), zone)
        end = next_day if next_day - start <= LONGEST_NIGHT else end
    if end < start:
        raise ValueError("ends before it starts")
    return start, end


def _minute(name: str, text: str, day: date, zone: ZoneInfo) -> int:
    with suppress(ValueError):
        return parse_instant(text) // MINUTE
    try:
        return parse_local(text, day, zone) // MINUTE
    except ValueError as error:
        raise ValueError(f"has {name} that {error}") from None


def _length(row: _Row) -> int:
    text = row["duration"] or (row["hours"] and f"{row['hours']}h") or f"{row['minutes']}m"
    # A number with a fraction is hours. One without could be minutes too, and is refused.
    text += "h" if re.fullmatch(r"\d+[.,]\d+", text) else ""
    try:
        return parse_duration(text)
    except ValueError as error:
        raise ValueError(f"has a duration that {error}") from None
