"""Blocks as iCalendar events."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta

import msgspec
from icalendar import Calendar, Event, vDuration

from minutebook.clock import parse_instant, to_datetime
from minutebook.timeline.history import ProjectBlock
from minutebook.values import duration, plain


def write(blocks: Sequence[ProjectBlock], notice: str | None = None) -> bytes:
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


def _event(block: ProjectBlock, with_person: bool) -> Event:
    start, end = to_datetime(parse_instant(block.start)), to_datetime(parse_instant(block.end))
    minutes = (end - start) // timedelta(minutes=1)
    notes = [*([block.person] if with_person else []), *([] if block.active_minutes else ["estimated"])]
    facts = {"Agents": block.agents, "Branches": block.branches, "Machines": block.machines}
    description = [f"{duration(block.active_minutes)} active in a block of {duration(minutes)}"]
    description += [f"{label}: {plain(', '.join(names))}" for label, names in facts.items() if names]
    # Without the end, so that a block stays the same event as it grows.
    identity = msgspec.json.encode([block.project, block.person, block.start])
    event = Event()
    event.add("uid", f"{hashlib.blake2b(identity, digest_size=16).hexdigest()}@minutebook")
    event.add("sequence", minutes)
    event.add("dtstamp", end)
    event.add("dtstart", start)
    event.add("dtend", end)
    event.add("summary", plain(block.project + (f" ({', '.join(notes)})" if notes else "")))
    event.add("description", "\n".join(description))
    event.add("transp", "TRANSPARENT")
    return event
