"""When a table's row was: its dates, times and durations, as each tool and locale writes them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from minutebook.billing.imports.entries import refusal
from minutebook.common.clock import MINUTE, SECOND, parse_instant
from minutebook.common.local_times import LONGEST_NIGHT, has_day, parse_duration, parse_local, with_halves
from minutebook.models.imports import DateOrder
from minutebook.timeline.spans import Span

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
