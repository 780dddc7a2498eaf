"""Blocks as iCalendar events."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta

import msgspec
from icalendar import Calendar, Event, Timezone, TimezoneStandard, vDuration, vText

from minutebook.common.cancellation import until_cancelled
from minutebook.common.clock import MINUTE, format_minute, to_datetime
from minutebook.common.text import duration, plain
from minutebook.timeline.days import WorkBlock


def write(blocks: Sequence[WorkBlock], notice: str | None = None) -> bytes:
    calendar = Calendar()
    calendar.add("prodid", "-//Minutebook//Work blocks//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", "Minutebook")
    calendar.add("refresh-interval", vDuration(timedelta(minutes=15)), parameters={"VALUE": "DURATION"})
    calendar.add("x-published-ttl", "PT15M")  # the same, for Outlook
    if notice:
        calendar["x-wr-caldesc"] = _Text(notice)
    if not blocks:
        calendar.add_component(_utc())  # a calendar must have a component
    several_people = len({block.person for block in blocks}) > 1
    for block in until_cancelled(blocks):
        calendar.add_component(_event(block, several_people))
    written: bytes = calendar.to_ical()
    return written


class _Text(vText):
    def to_ical(self) -> bytes:
        # icalendar takes the \N in C:\Users\Nina for a line break, and ends up writing one.
        return b"\\\\".join(vText(piece).to_ical() for piece in self.split("\\"))


def _utc() -> Timezone:
    standard = TimezoneStandard()
    standard.add("dtstart", to_datetime(0).replace(tzinfo=None))
    standard.add("tzoffsetfrom", timedelta())
    standard.add("tzoffsetto", timedelta())
    zone = Timezone()
    zone.add("tzid", "UTC")
    zone.add_component(standard)
    return zone


def _event(block: WorkBlock, with_person: bool) -> Event:
    start, end = (to_datetime(minute * MINUTE) for minute in block.span)
    # Without the end, so that a block stays the same event as it grows.
    names = [block.project, block.person, format_minute(block.span[0])]
    identity = msgspec.json.encode([*names, block.added.added_by] if block.added else names)
    event = Event()
    event.add("uid", f"{hashlib.blake2b(identity, digest_size=16).hexdigest()}@minutebook")
    event.add("sequence", block.minutes)
    event.add("dtstamp", end)
    event.add("dtstart", start)
    event.add("dtend", end)
    event["summary"] = _Text(_summary(block, with_person))
    event["description"] = _Text(_description(block, plain(block.person) if with_person else "You"))
    event.add("transp", "TRANSPARENT")
    return event


def _summary(block: WorkBlock, with_person: bool) -> str:
    notes = []
    if with_person:
        notes.append(block.person)
    if block.added:
        notes.append("added")
    elif not block.active_minutes:
        notes.append("estimated")
    return plain(f"{block.project} ({', '.join(notes)})" if notes else block.project)


def _description(block: WorkBlock, whose: str) -> str:
    if block.added:
        return plain(block.added.note or f"{duration(block.minutes)} added by hand")
    facts = {"Agents": block.agents, "Branches": block.branches, "Machines": block.machines}
    lines = [f"{whose} {duration(block.focus_minutes)}, agents {duration(block.agent_minutes)}"]
    lines += [f"{label}: {plain(', '.join(names))}" for label, names in facts.items() if names]
    return "\n".join(lines)
