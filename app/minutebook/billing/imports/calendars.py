"""The meetings in an iCalendar file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import recurring_ical_events
from icalendar import Calendar, Event

from minutebook.billing.imports.reading import Entries, FileEntry, refusal
from minutebook.common.clock import MINUTE, local_time, to_datetime, to_instant
from minutebook.common.ids import digest
from minutebook.common.text import counted

# So a bad line costs only its own event, and years of other meetings needn't be parsed, which takes minutes.

# All that is read of an event. Its description, its place and its attachments never are.
_NEEDED = frozenset(
    [
        "UID",
        "SUMMARY",
        "DTSTART",
        "DTEND",
        "DURATION",
        "RRULE",
        "RDATE",
        "EXDATE",
        "RECURRENCE-ID",
        "SEQUENCE",
        "STATUS",
        "TRANSP",
        "CLASS",
        "ATTENDEE",
        "ORGANIZER",
        "X-MICROSOFT-CDO-BUSYSTATUS",
    ]
)
_DAY = re.compile(r"(?<![0-9])[0-9]{8}(?![0-9])")
_UNTIL = re.compile(r"UNTIL=([0-9]{8})", re.IGNORECASE)
# The most by which two time zones' dates differ.
_MARGIN = timedelta(2)


class EventText(defaultdict[str, list[str]]):
    """An event's lines, by their names."""

    def value(self, name: str) -> str:
        return self[name][0].partition(":")[2] if self.get(name) else ""

    def as_text(self) -> str:
        return "\r\n".join(
            ["BEGIN:VEVENT", *(line for lines in self.values() for line in lines), "END:VEVENT"]
        )

    def may_touch(self, first: date, last: date) -> bool:
        """Whether it can have a meeting on these days, or have had one. In doubt, it can."""
        start, end = (f"{day:%Y%m%d}" for day in (first - _MARGIN, last + _MARGIN))
        begins = _DAY.findall("".join(self.get("DTSTART", ())))
        if not begins or "RANGE" in "".join(self.get("RECURRENCE-ID", ())).upper():
            return True
        others = _DAY.findall(" ".join([*self.get("RDATE", ()), *self.get("RECURRENCE-ID", ())]))
        if any(start <= day <= end for day in (*begins, *others)):
            return True
        untils = (_UNTIL.search(rule) for rule in self.get("RRULE", ()))
        return begins[0] <= end and any(until is None or until[1] >= start for until in untils)


@dataclass
class CalendarText:
    # Its own properties, such as `METHOD`.
    about: dict[str, str] = field(default_factory=dict)
    zones: list[str] = field(default_factory=list)
    by_uid: defaultdict[str, list[EventText]] = field(default_factory=lambda: defaultdict(list))


def calendars_in(content: bytes) -> Iterator[CalendarText]:
    # Before decoding, since some programs fold a line within a character.
    text = re.sub(rb"(?:\r*\n|\r)[ \t]", b"", content).decode()
    calendar, event, zone = CalendarText(), EventText(list), []
    inside: list[str] = []
    for found in re.finditer(r"[^\r\n]+", text):
        line = found[0].rstrip()
        name = line.partition(":")[0].partition(";")[0].upper()
        value = line.partition(":")[2].strip()
        if name == "BEGIN":
            # An event that was never ended takes no other with it.
            inside = [*(inside[:1] if value.upper() in ("VEVENT", "VTODO") else inside), value.upper()]

        if "VTIMEZONE" in inside:
            zone.append(line)
        elif inside[-1:] == ["VEVENT"] and name in _NEEDED:
            event[name].append(line)
        elif inside == ["VCALENDAR"] and name not in ("BEGIN", "END"):
            calendar.about[name] = line.rpartition(":")[2].strip() if name == "X-OWNER" else value

        if event and name in ("BEGIN", "END") and value.upper() in ("VEVENT", "VCALENDAR"):
            uid = event.value("UID") or f"{event.value('SUMMARY')} {event.value('DTSTART')}"
            calendar.by_uid[uid].append(event)
            event = EventText(list)
        if name == "END" and value.upper() in inside:
            del inside[inside.index(value.upper()) :]
            if value.upper() == "VTIMEZONE":
                calendar.zones.append("\r\n".join(zone))
                zone = []
            if not inside:
                yield calendar
                calendar = CalendarText()
    if inside:
        raise refusal("This calendar has no `END:VCALENDAR`. It may have been cut short.")


# A rule that repeats more often could take hours to unfold.
_FREQUENCIES = ("DAILY", "WEEKLY", "MONTHLY", "YEARLY")
_ADDRESS = re.compile(r"""[^\s:;="'<>]+@[^\s:;="'<>]+""")
# With fewer, the one address that they all have may well be a guest's.
_FEWEST_TO_TELL_THE_OWNER = 3
_ANSWERS = {
    "DECLINED": "declined",
    "DELEGATED": "delegated",
    "TENTATIVE": "tentative",
    "NEEDS-ACTION": "unanswered",
}
_SHOWN_AS = {"OOF": "out_of_office", "TENTATIVE": "tentative", "FREE": "free"}


class _Fault(Exception):
    """What is wrong with an event, for its reader."""


def read_calendar(
    content: bytes, file_name: str, email: str | None, zone: ZoneInfo, entries: Entries
) -> None:
    for calendar in calendars_in(content):
        name = calendar.about.get("X-WR-RELCALID") or calendar.about.get("X-WR-CALNAME") or file_name
        entries.source = digest(("calendar", name)) if name else None
        if calendar.about.get("METHOD", "PUBLISH").upper() == "PUBLISH":
            entries.whole_within = entries.span
        _Reader(calendar, (email or _owner_of(calendar, file_name) or "").casefold(), zone, entries).read()

    if doubtful := sum(cause == "unknown_answer" for _, cause in entries.left_out):
        entries.needs_email = True
        entries.notices.append(
            f"Someone declined {counted(doubtful, 'meeting')}, or didn't accept. "
            "Give your email, so that only your own answers count."
        )


def _owner_of(calendar: CalendarText, file_name: str) -> str | None:
    """Outlook names them, and Google names their own calendar by them. Or else they are in every meeting."""
    for name in (calendar.about.get("X-OWNER", ""), calendar.about.get("X-WR-CALNAME", ""), file_name):
        if _ADDRESS.fullmatch(name) and not name.endswith(".calendar.google.com"):
            return name
    circles = [
        set(_ADDRESS.findall(" ".join([*event["ATTENDEE"], *event.get("ORGANIZER", ())]).casefold()))
        for events in calendar.by_uid.values()
        for event in events[:1]
        if "ATTENDEE" in event
    ]
    in_all = set.intersection(*circles) if len(circles) >= _FEWEST_TO_TELL_THE_OWNER else set()
    return in_all.pop() if len(in_all) == 1 else None


class _Reader:
    def __init__(self, calendar: CalendarText, owner: str, zone: ZoneInfo, entries: Entries) -> None:
        self._calendar = calendar
        self._owner = owner
        self._zone = zone
        self._entries = entries

    def read(self) -> None:
        # Parsing a time zone makes it known to icalendar. An event in one that can't be parsed says so.
        for definition in self._calendar.zones:
            with suppress(Exception):
                Calendar.from_ical(f"BEGIN:VCALENDAR\r\n{definition}\r\nEND:VCALENDAR".encode())

        first, last = (local_time(minute, self._zone).date() for minute in self._entries.span)
        for uid, texts in self._calendar.by_uid.items():
            if any(text.may_touch(first, last) for text in texts):
                self._read_series(uid, texts)
            elif any("RECURRENCE-ID" not in text for text in texts):
                self._entries.covered.add(digest(uid))

    def _read_series(self, uid: str, texts: list[EventText]) -> None:
        events = []
        for text in texts:
            try:
                events.append(_parsed(text))
            # The libraries raise all kinds, such as `IsADirectoryError` for a time zone named "Europe".
            except Exception as error:
                self._note_unreadable(uid, text, error)

        for index, own in enumerate(_told_apart(events)):
            series = digest((uid, index) if index else uid)
            try:
                meetings = list(self._meetings(uid, series, own))
                self._entries.covered |= {self._covered_by(event, series) for event in own}
            except Exception as error:
                self._note_unreadable(uid, texts[0], error)
                continue
            for entry, cause in meetings:
                self._entries.add(entry, cause)

    def _note_unreadable(self, uid: str, text: EventText, error: Exception) -> None:
        if isinstance(error, MemoryError):
            raise error
        start = None
        with suppress(ValueError, OverflowError):
            start = self._minute(datetime.fromisoformat("".join(text.get("DTSTART", ())).rpartition(":")[2]))
        problem = str(error) if isinstance(error, _Fault) else "Its times or its rule can't be read"
        self._entries.doubtful.add(digest(uid))
        self._entries.add_unreadable(text.value("SUMMARY"), start, problem)

    def _covered_by(self, event: Any, series: str) -> str:
        """The series, or one meeting's key. A mailed change to one meeting says nothing of the others."""
        return f"{series} {self._minute(event['RECURRENCE-ID'].dt)}" if "RECURRENCE-ID" in event else series

    def _meetings(self, uid: str, series: str, events: list[Any]) -> Iterator[tuple[FileEntry, str | None]]:
        repeats = any(name in event for event in events for name in ("RRULE", "RDATE", "RECURRENCE-ID"))
        main: Any = next((event for event in events if "RECURRENCE-ID" not in event), {})
        for meeting in self._unfold(events):
            start, end = (self._minute(meeting[name].dt) for name in ("DTSTART", "DTEND"))
            first_planned = (
                self._minute(meeting.get("RECURRENCE-ID", meeting["DTSTART"]).dt) if repeats else 0
            )
            # A change to one meeting may say only what differs.
            title = str(_first(meeting.get("SUMMARY") or main.get("SUMMARY", "")))
            is_private = _word(meeting if "CLASS" in meeting else main, "CLASS") in (
                "PRIVATE",
                "CONFIDENTIAL",
            )
            entry = FileEntry(series, str(first_planned), (start, end), title, is_private=is_private)
            yield entry, self._cause(uid, meeting, is_private)

    def _unfold(self, events: list[Any]) -> list[Any]:
        """One series' meetings in the period."""
        own = Calendar(
            {name: value for name, value in self._calendar.about.items() if name == "X-WR-TIMEZONE"}
        )
        for event in events:
            own.add_component(event)
        start, end = (local_time(minute, self._zone) for minute in self._entries.span)
        # What lies further ahead isn't worth counting.
        end = min(end, to_datetime(self._entries.now * MINUTE) + timedelta(366))
        return list(recurring_ical_events.of(own).between(start, end)) if start < end else []

    def _minute(self, moment: date) -> int:
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        return to_instant(moment if moment.tzinfo else moment.replace(tzinfo=self._zone)) // MINUTE

    def _cause(self, uid: str, meeting: Any, is_private: bool) -> str | None:
        """Why it is no work of the person's, if it isn't."""
        answer = self._answer(meeting)
        is_cancellation = self._calendar.about.get("METHOD", "").upper() == "CANCEL"
        causes = {
            "own_export": uid.endswith("@minutebook"),
            "cancelled": is_cancellation or _word(meeting, "STATUS") == "CANCELLED",
            "declined": answer == "declined",
            "all_day": not isinstance(meeting["DTSTART"].dt, datetime),
            "private": is_private,
            # Google marks it only by its title.
            "out_of_office": _word(meeting, "SUMMARY") == "OUT OF OFFICE",
            "free": _word(meeting, "TRANSP") == "TRANSPARENT",
            "tentative": _word(meeting, "STATUS") == "TENTATIVE",
        }
        shown_as = _SHOWN_AS.get(_word(meeting, "X-MICROSOFT-CDO-BUSYSTATUS"))
        return next((name for name, holds in causes.items() if holds), shown_as or answer)

    def _answer(self, meeting: Any) -> str | None:
        """The owner's, unless that is a yes. Where the owner isn't known, anybody's may be theirs."""
        answers = {
            _address(one): _ANSWERS.get(str(one.params.get("PARTSTAT")).upper())
            for one in _each(meeting.get("ATTENDEE"))
        }
        for organizer in map(_address, _each(meeting.get("ORGANIZER"))):
            # Nobody answers their own invitation.
            if answers.get(organizer) == "unanswered":
                del answers[organizer]
        if self._owner:
            return answers.get(self._owner)
        return "unknown_answer" if any(answers.values()) else None


def _parsed(text: EventText) -> Any:
    if "DTSTART" not in text:
        raise _Fault("It has no start")
    named = re.search(r'TZID=("[^"]*"|[^;:]*)', text["DTSTART"][0], re.IGNORECASE)
    zone_name = named[1].strip('"') if named else ""
    unknown_zone = _Fault(f"Its time zone {zone_name[:100]!r} is unknown")
    try:
        event: Any = Event.from_ical(text.as_text().encode())
    except OSError:
        raise unknown_zone from None
    if event.errors:
        raise _Fault(f"Its {event.errors[0][0] or 'text'} can't be read")

    start = event["DTSTART"].dt
    if named and isinstance(start, datetime) and start.tzinfo is None:
        raise unknown_zone
    for rule in _each(event.get("RRULE")):
        _mend(rule, start)
    return event


def _mend(rule: Any, start: date) -> None:
    if rule["FREQ"][0] not in _FREQUENCIES or any(
        len(rule.get(f"BY{unit}", ())) > 1 for unit in ("MINUTE", "SECOND")
    ):
        raise _Fault("It repeats more often than daily")
    if rule.get("INTERVAL", [1])[0] < 1:
        raise _Fault("Its rule has an interval below 1")
    if "UNTIL" in rule and isinstance(start, datetime):
        # An end without a zone is in the start's, and a date includes its day.
        until = rule["UNTIL"][0]
        if not isinstance(until, datetime):
            until = datetime.combine(until, time(23, 59, 59))
        if start.tzinfo and not until.tzinfo:
            until = until.replace(tzinfo=start.tzinfo).astimezone(UTC)
        rule["UNTIL"] = [until]


def _told_apart(events: list[Any]) -> list[list[Any]]:
    """The series that share one UID. A higher `SEQUENCE` replaces a lower one, and equal ones are two."""
    by_sequence = defaultdict[int, dict[str, Any]](dict)
    for event in events:
        if "RECURRENCE-ID" not in event:
            by_sequence[int(_first(event.get("SEQUENCE", 0)))][str(event["DTSTART"].dt)] = event
    latest = by_sequence[max(by_sequence, default=0)]
    mains = [[latest[start]] for start in sorted(latest)] or [[]]
    mains[0] += [event for event in events if "RECURRENCE-ID" in event]
    return [own for own in mains if own]


def _address(person: Any) -> str:
    # Apple names a person by a path, and has the address beside it.
    return str(person.params.get("EMAIL", person)).casefold().removeprefix("mailto:")


def _word(event: Any, name: str) -> str:
    return str(_first(event.get(name, ""))).upper()


def _first(value: Any) -> Any:
    return _each(value)[0]


def _each(value: Any) -> list[Any]:
    """A property is a list only if it comes more than once."""
    return value if isinstance(value, list) else [] if value is None else [value]
