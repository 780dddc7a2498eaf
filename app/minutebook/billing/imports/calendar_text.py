"""Cut an iCalendar file into its events, as text.

So a bad line costs only its own event, and years of other meetings needn't be parsed, which takes minutes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

from minutebook.billing.imports.entries import refusal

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
