"""The meetings in an iCalendar file."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import recurring_ical_events
from icalendar import Calendar

from minutebook.billing.imports.entries import Entries, FileEntry, refusal
from minutebook.common.cancellation import until_cancelled
from minutebook.common.clock import MINUTE, to_datetime, to_instant
from minutebook.common.digests import digest
from minutebook.common.text import counted

# A rule that repeats more often could take hours to unfold.
_FREQUENCIES = ("DAILY", "WEEKLY", "MONTHLY", "YEARLY")
_FAULTS = (ValueError, KeyError, TypeError, AttributeError, OverflowError)


def read_calendar(text: str, email: str | None, entries: Entries) -> None:
    try:
        calendars: list[Any] = Calendar.from_ical(text.encode(), multiple=True)
    except _FAULTS:
        calendars = []
    if not calendars:
        raise refusal("This calendar can't be read. It may have been cut short.")
    for calendar in calendars:
        # Google names a person's own calendar by their address.
        name = str(calendar.get("X-WR-CALNAME", ""))
        _read_series(calendar, email or (name if "@" in name else None), entries)


def _read_series(calendar: Any, email: str | None, entries: Entries) -> None:
    by_uid = defaultdict(list)
    for event in calendar.walk("VEVENT"):
        by_uid[str(event.get("UID") or f"{event.get('SUMMARY')} {event.get('DTSTART')}")].append(event)
    is_cancellation = str(calendar.get("METHOD")).upper() == "CANCEL"
    unknown_refusals = 0
    for uid, events in until_cancelled(by_uid.items()):
        series = digest(uid)
        repeats = any(name in event for event in events for name in ("RRULE", "RDATE", "RECURRENCE-ID"))
        try:
            meetings = [
                (
                    _entry(series, meeting, repeats, entries.period.zone),
                    _cause(uid, meeting, email, is_cancellation),
                    meeting,
                )
                for meeting in _unfold(calendar, events, entries)
            ]
            entries.covered |= {_covered_by(event, series, entries.period.zone) for event in events}
        except _FAULTS:
            entries.left_out["unreadable"] += 1
            continue
        for entry, cause, meeting in meetings:
            entries.add(entry, cause)
            unknown_refusals += not (email or cause) and bool(_who_declined(meeting))
    if unknown_refusals:
        declined = counted(unknown_refusals, "meeting")
        entries.notices.append(
            f"Someone declined {declined}. Give your email, to leave out your own refusals."
        )


def _covered_by(event: Any, series: str, zone: ZoneInfo) -> str:
    """The series, or just one meeting's key. A mailed change to one meeting says nothing of the others."""
    return f"{series} {_minute(event['RECURRENCE-ID'].dt, zone)}" if "RECURRENCE-ID" in event else series


def _unfold(calendar: Any, events: list[Any], entries: Entries) -> Iterator[Any]:
    """One series' meetings in the period. It has a calendar of its own, so that a bad one costs no other."""
    own = Calendar({name: calendar[name] for name in ("X-WR-TIMEZONE",) if name in calendar})
    for event in events:
        for rule in _each(event.get("RRULE")):
            if rule["FREQ"][0] not in _FREQUENCIES or any(
                len(rule.get(f"BY{unit}", ())) > 1 for unit in ("MINUTE", "SECOND")
            ):
                raise ValueError("It repeats too often.")
        start = event["DTSTART"]
        if "TZID" in start.params and isinstance(start.dt, datetime) and start.dt.tzinfo is None:
            raise ValueError("Its time zone is unknown.")
        own.add_component(event)
    start, end = (
        to_datetime(minute * MINUTE).astimezone(entries.period.zone) for minute in entries.period.span
    )
    # What lies further ahead isn't worth counting.
    end = min(end, to_datetime(entries.now * MINUTE) + timedelta(366))
    yield from recurring_ical_events.of(own).between(start, end) if start < end else ()


def _entry(series: str, meeting: Any, repeats: bool, zone: ZoneInfo) -> FileEntry:
    start, end = (_minute(meeting[name].dt, zone) for name in ("DTSTART", "DTEND"))
    first_planned = _minute(meeting.get("RECURRENCE-ID", meeting["DTSTART"]).dt, zone) if repeats else 0
    return FileEntry(series, str(first_planned), (start, end), str(meeting.get("SUMMARY", "")))


def _minute(moment: date, zone: ZoneInfo) -> int:
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return to_instant(moment if moment.tzinfo else moment.replace(tzinfo=zone)) // MINUTE


def _cause(uid: str, meeting: Any, email: str | None, is_cancellation: bool) -> str | None:
    """Why it is no time of the person's, if it isn't."""
    causes = {
        "own_export": uid.endswith("@minutebook"),
        "cancelled": is_cancellation or str(meeting.get("STATUS")).upper() == "CANCELLED",
        "declined": (email or "").casefold() in _who_declined(meeting),
        "all_day": not isinstance(meeting["DTSTART"].dt, datetime),
        "free": str(meeting.get("TRANSP")).upper() == "TRANSPARENT"
        or str(meeting.get("X-MICROSOFT-CDO-BUSYSTATUS")).upper() == "FREE",
    }
    return next((name for name, holds in causes.items() if holds), None)


def _who_declined(meeting: Any) -> set[str]:
    declined = (
        one for one in _each(meeting.get("ATTENDEE")) if str(one.params.get("PARTSTAT")).upper() == "DECLINED"
    )
    # Apple names an attendee by a path, and has the address beside it.
    addresses = (str(attendee.params.get("EMAIL", attendee)) for attendee in declined)
    return {address.casefold().removeprefix("mailto:") for address in addresses} - {""}


def _each(value: Any) -> list[Any]:
    """A property is a list only if it comes more than once."""
    return value if isinstance(value, list) else [] if value is None else [value]
