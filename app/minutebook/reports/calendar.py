"""Blocks as iCalendar events."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta

import msgspec
from icalendar import Calendar, Event, vDuration

from minutebook.common.clock import MINUTE, format_minute, to_datetime
from minutebook.common.text import duration, plain
from minutebook.timeline.blocks import WorkBlock


def write(blocks: Sequence[WorkBlock], notice: str | None = None) -> bytes:
    calendar = Calendar()
    calendar.add("prodid", "-//Minutebook//Work blocks//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", "Minutebook")
    calendar.add("refresh-interval", vDuration(timedelta(minutes=15)), parameters={"VALUE": "DURATION"})
    if notice:
        calendar.add("x-wr-caldesc", notice)
    several_people = len({block.person for block in blocks}) > 1
    for block in blocks:
        calendar.add_component(_event(block, several_people))
    written: bytes = calendar.to_ical()
    return written


def _event(block: WorkBlock, with_person: bool) -> Event:
    start, end = (to_datetime(minute * MINUTE) for minute in block.span)
    # Without the end, so that a block stays the same event as it grows.
    identity = msgspec.json.encode([block.project, block.person, format_minute(block.span[0])])
    event = Event()
    event.add("uid", f"{hashlib.blake2b(identity, digest_size=16).hexdigest()}@minutebook")
    event.add("sequence", block.minutes)
    event.add("dtstamp", end)
    event.add("dtstart", start)
    event.add("dtend", end)
    event.add("summary", _summary(block, with_person))
    event.add("description", _description(block))
    event.add("transp", "TRANSPARENT")
    return event


def _summary(block: WorkBlock, with_person: bool) -> str:
    notes = []
    if with_person:
        notes.append(block.person)
    if not block.active_minutes:
        notes.append("estimated")
    return plain(f"{block.project} ({', '.join(notes)})" if notes else block.project)


def _description(block: WorkBlock) -> str:
    facts = {"Agents": block.agents, "Branches": block.branches, "Machines": block.machines}
    lines = [f"{duration(block.active_minutes)} active in a block of {duration(block.minutes)}"]
    lines += [f"{label}: {plain(', '.join(names))}" for label, names in facts.items() if names]
    return "\n".join(lines)
