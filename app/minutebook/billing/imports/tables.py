"""The rows of a CSV file: a time tracker's detailed export, Outlook's, or plain columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from minutebook.billing.exports import is_own_heading
from minutebook.billing.imports.reading import Entries, FileEntry, refusal
from minutebook.common.clock import (
    LONGEST_NIGHT,
    MINUTE,
    SECOND,
    has_day,
    local_time,
    parse_duration,
    parse_instant,
    parse_local,
    with_halves,
)
from minutebook.common.ids import digest
from minutebook.common.text import fold
from minutebook.models.billing import DateOrder
from minutebook.timeline.minute_sets import Span
from minutebook.timeline.period import midnight

_DATE = re.compile(r"(\d{1,4})([./-])(\d\d?)\2(\d{1,4})\.?")
_DATE_AND_TIME = re.compile(r"(\d{1,4}[./-]\d\d?[./-]\d{1,4}\.?),?\s+(.+)")
_SECONDS = re.compile(r"\d:\d\d:(\d\d)")
# By column, with "" for those that the file lacks.
Row = dict[str, str]


def split_days(row: Row) -> Row:
    """Take the date out of a cell such as `14/12/2026 09:00`, and a spreadsheet's midnight out of a date."""
    for day, clock in (("date", "start"), ("end_date", "end")):
        if found := _DATE_AND_TIME.fullmatch(row[day]):
            row[day] = found[1]
        if not has_day(row[clock]) and (found := _DATE_AND_TIME.fullmatch(row[clock])):
            row[day], row[clock] = found[1], found[2]
    return row


def date_order_of(texts: Sequence[str]) -> DateOrder:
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


def day_of(text: str, order: DateOrder) -> date:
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


def span_of(row: Row, order: DateOrder, zone: ZoneInfo) -> Span:
    """A duration beats the end, since it leaves breaks out, and no change of the clocks puts it in doubt."""
    day = day_of(row["date"] if row["date"] or not has_day(row["start"]) else row["start"][:10], order)
    start_text, end_text = with_halves(row["start"], row["end"])
    end_day = day_of(row["end_date"], order) if row["end_date"] else day
    length = _length(row)
    try:
        start = _instant("a start", start_text, day, zone)
    except ValueError:
        if length is None or not end_text:
            raise
        end = _instant("an end", end_text, end_day, zone) // MINUTE
        # Only a start that is in doubt gives way to the end. One that is no time doesn't.
        _instant("a start", start_text, day, ZoneInfo("UTC"))
        return end - length, end

    if length is None and not end_text:
        raise ValueError("has neither an end nor a duration")
    if length is None:
        end = _instant("an end", end_text, end_day, zone)
        if end < start and not (row["end_date"] or has_day(end_text)):
            next_day = _instant("an end", end_text, day + timedelta(1), zone)
            end = next_day if next_day - start <= LONGEST_NIGHT * MINUTE else end
        if end < start:
            raise ValueError("ends before it starts")
        length = (end - start + MINUTE // 2) // MINUTE
    return start // MINUTE, start // MINUTE + length


def _instant(name: str, text: str, day: date, zone: ZoneInfo) -> int:
    with suppress(ValueError):
        return parse_instant(text)
    seconds = _SECONDS.search(text)
    try:
        return parse_local(text, day, zone) + (int(seconds[1]) * SECOND if seconds else 0)
    except ValueError as error:
        raise ValueError(f"has {name} that {error}") from None


def _length(row: Row) -> int | None:
    """In minutes, or None if the end must tell."""
    text = row["duration"] or (row["hours"] and f"{row['hours']}h") or f"{row['minutes']}m"
    # A number with a fraction is hours. One without could be minutes too, and is refused.
    text += "h" if re.fullmatch(r"\d+[.,]\d+", text) else ""
    try:
        length = parse_duration(text)
    except ValueError as error:
        if row["end"] or text == "m":
            return None
        raise ValueError(f"has a duration that {error}") from None
    return None if row["end"] and not length else length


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
    # Outlook's description is the invitation's body.
    "note": ("subject", "description", "note", "notes", "title"),
    "billable": ("billable", "billable?"),
    "email": ("email", "e-mail"),
    "user": ("user", "member"),
    "private": ("private",),
    "all_day": ("all day event",),
    "shown_as": ("show time as",),
}
_LENGTHS = {"end", "duration", "hours", "minutes"}
# A spreadsheet writes these in its own language.
_YES = frozenset(
    [
        "yes",
        "y",
        "true",
        "1",
        "x",
        "billable",
        "ja",
        "wahr",
        "waar",
        "oui",
        "vrai",
        "sí",
        "si",
        "sì",
        "sim",
        "verdadero",
        "verdadeiro",
        "vero",
    ]
)
# Outlook's numbers.
_SHOWN_AS = {"1": "tentative", "3": "free", "4": "out_of_office"}
# A title and the like may come before the heading.
_MOST_LINES_BEFORE = 20
_MOST_ROWS = 100_000


def read_table(
    text: str, email: str | None, date_order: DateOrder | None, zone: ZoneInfo, entries: Entries
) -> None:
    heading, lines = _heading_and_lines(text)
    if is_own_heading(heading):
        for number in lines:
            entries.add(FileEntry("", str(number), (entries.span[0],) * 2, f"Line {number}"), "own_export")
        return

    columns = _columns(heading)
    rows = {number: _as_row(cells, columns) for number, cells in lines.items()}
    # A total or a remark has no start, and no date.
    rows = {
        number: row
        for number, row in rows.items()
        if re.search(r"\d", row["start"]) or row["date"][:1].isdigit()
    }
    _require_one_person(list(rows.values()), email)
    if _is_toggls_free_plan(heading, list(rows.values())):
        entries.notices.append(
            "Toggl's free plan marks every row as not billable, so that column is passed over."
        )
        rows = {number: row | {"billable": ""} for number, row in rows.items()}

    order = date_order or date_order_of([row[name] for row in rows.values() for name in ("date", "end_date")])
    starts = []
    entries.table_series = set()
    for number, row in rows.items():
        series = digest((row["project"], row["note"]))
        try:
            _check_cells(lines[number], heading, columns)
            span = span_of(row, order, zone)
        except ValueError as error:
            entries.doubtful.add(series)
            _note_unreadable(row, f"Line {number} {error}", order, zone, entries)
            continue
        starts.append(span[0])
        entries.table_series.add(series)
        entry = FileEntry(
            series, str(span[0]), span, row["note"], row["project"], row["client"], _is_yes(row["private"])
        )
        entries.add(entry, _cause(row, email))

    if entries.unreadable and not starts:
        raise refusal(f"{entries.unreadable[0].problem}. No row can be read, so nothing was imported.")
    if starts:
        first, last = (local_time(minute, zone).date() for minute in (min(starts), max(starts)))
        entries.whole_within = midnight(first, zone), midnight(last + timedelta(1), zone)
        entries.source = digest(("table", sorted(columns)))


def _heading_and_lines(text: str) -> tuple[list[str], dict[int, list[str]]]:
    """The first line that names the needed columns, and the lines after it by their numbers."""
    # Excel may name the separator in a line of its own.
    text = re.sub(r"\Asep=.(?=[\r\n])", "", text)
    seen = []
    for separator in ",;\t":
        lines = _lines(text, separator)
        for _, cells in islice(lines, _MOST_LINES_BEFORE):
            found = _columns(cells)
            if is_own_heading(cells) or ("start" in found and found.keys() & _LENGTHS):
                rest = dict(islice(lines, _MOST_ROWS + 1))
                if len(rest) > _MOST_ROWS:
                    raise refusal(f"A table has at most {_MOST_ROWS:,} rows. Export a shorter range.")
                return cells, rest
            seen.append(cells)
    raise refusal(_what_is_lacking(seen))


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise refusal(f"Line {reader.line_num} isn't CSV: {error}.") from None


def _what_is_lacking(seen: list[list[str]]) -> str:
    if not seen:
        return "The file is empty."
    heading = max(seen, key=lambda cells: (len(_columns(cells)), sum(map(bool, cells))))
    found = ", ".join(repr(name[:40]) for name in heading[:15])
    if _columns(heading).keys() & _LENGTHS:
        return (
            f"The file has no start times, which say where each row's minutes lie. Its columns are {found}."
        )
    return (
        "This is neither a calendar nor CSV with the columns date, start, and end or duration, and perhaps "
        f"project and note. Its columns are {found}. Rename them, or export it in English."
    )


def _columns(heading: Sequence[str]) -> dict[str, int]:
    given = [fold(name).replace("_", " ") for name in heading]
    return {
        column: given.index(present[0])
        for column, names in _NAMES.items()
        if (present := [name for name in names if name in given])
    }


def _as_row(cells: Sequence[str], columns: dict[str, int]) -> Row:
    # Toggl writes a dash in an empty cell.
    given = {name: cells[at] for name, at in columns.items() if at < len(cells) and cells[at] != "-"}
    return split_days(dict.fromkeys(_NAMES, "") | given)


def _require_one_person(rows: list[Row], email: str | None) -> None:
    emails = {row["email"].casefold() for row in rows} - {""}
    if len(emails) > 1 and not email:
        raise refusal(
            f"The file has the rows of {len(emails):,} people. Give your email, to take only yours."
        )
    users = {row["user"].casefold() for row in rows} - {""}
    if len(users) > 1 and not emails:
        raise refusal(
            f"The file has the rows of {len(users):,} people, and no email addresses. Export only yours."
        )


def _is_toggls_free_plan(heading: list[str], rows: list[Row]) -> bool:
    """That has no way to mark a row as billable, and its export has no amounts."""
    is_toggls = heading[:7] == ["User", "Email", "Client", "Project", "Task", "Description", "Billable"]
    has_amounts = any(re.fullmatch(r"Amount \(.+\)", name) for name in heading)
    return is_toggls and not has_amounts and not any(_is_yes(row["billable"]) for row in rows)


def _check_cells(cells: Sequence[str], heading: Sequence[str], columns: dict[str, int]) -> None:
    if any(cells[len(heading) :]):
        raise ValueError("has more cells than the heading. Put a decimal comma in quotes")
    if re.search(r"\n[^\n]*[,;\t]\s*\d\d?:\d\d", cells[-1]):
        raise ValueError("has a quote that is never closed, which takes in the lines after it")
    at = columns.get("hours")
    is_before_text = at is not None and at + 1 in (
        columns.get(name) for name in ("project", "client", "note")
    )
    if at is not None and is_before_text and re.fullmatch(r"\d+,\d\d?", ",".join(cells[at : at + 2])):
        raise ValueError(
            "may have hours that a comma has split. Put them in quotes, or write them with a point"
        )


def _note_unreadable(row: Row, problem: str, order: DateOrder, zone: ZoneInfo, entries: Entries) -> None:
    start = None
    with suppress(ValueError, OverflowError):
        start = midnight(day_of(row["date"] or row["start"][:10], order), zone)
    if start is None or entries.span[0] <= start < entries.span[1]:
        entries.add_unreadable(row["note"].partition("\n")[0], start, problem)


def _cause(row: Row, email: str | None) -> str | None:
    causes = {
        "other_people": email and row["email"].casefold() not in ("", email.casefold()),
        "all_day": _is_yes(row["all_day"]),
        "private": _is_yes(row["private"]),
        "not_billable": row["billable"] and not _is_yes(row["billable"]),
    }
    return next((name for name, holds in causes.items() if holds), _SHOWN_AS.get(row["shown_as"]))


def _is_yes(cell: str) -> bool:
    return cell.casefold() in _YES
