"""Each person's machines that sync: when they did, and what their syncs couldn't see."""

from dataclasses import dataclass

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from minutebook.common.clock import MINUTE, MINUTES_A_DAY
from minutebook.messages import AgentRetention, Delivery, UnreadFile
from minutebook.store.db.sql import is_of, upsert
from minutebook.store.db.tables import machines
from minutebook.timeline.minute_sets import Span

# A machine that has been silent for longer than this is taken to be out of use, in minutes.
_RETIRED = 31 * MINUTES_A_DAY


class BlindSpots(Struct):
    # By agent: the minutes whose transcripts it may have deleted before any sync read them.
    holes: dict[str, list[Span]] = {}
    # What the last sync couldn't read.
    unread: list[UnreadFile] = []


@dataclass
class Machine:
    person: str
    name: str
    first_sync_at: int
    last_sync_at: int
    trusted_from: int | None
    blind_spots: BlindSpots

    def is_behind(self, minute: int) -> bool:
        return MINUTES_A_DAY < minute - self.last_sync_at // MINUTE <= _RETIRED


def load(connection: Connection, person: str | None, name: str | None) -> list[Machine]:
    wanted = select(machines).where(is_of(machines.c.person, person), is_of(machines.c.machine, name))
    return [
        Machine(person, name, first, last, trusted_from, msgspec.json.decode(blind_spots, type=BlindSpots))
        for person, name, first, last, trusted_from, blind_spots in connection.execute(
            wanted.order_by(machines.c.person, machines.c.machine)
        )
    ]


def note_sync(connection: Connection, delivery: Delivery, now: int) -> None:
    """Record a sync that is complete."""
    known = load(connection, delivery.person, delivery.machine)
    machine = known[0] if known else Machine(delivery.person, delivery.machine, now, now, None, BlindSpots())
    if delivery.coverage:
        machine.blind_spots.unread = delivery.coverage.unread
        for retention in delivery.coverage.retention:
            machine.blind_spots.holes[retention.agent] = _holes(machine, retention, now)
    row = {
        "person": machine.person,
        "machine": machine.name,
        "first_sync_at": machine.first_sync_at,
        "last_sync_at": now,
        "blind_spots": msgspec.json.encode(machine.blind_spots).decode(),
    }
    upsert(connection, machines, [row])


def _holes(machine: Machine, retention: AgentRetention, now: int) -> list[Span]:
    """An agent's holes after this sync. Nothing was deleted from its oldest transcript on."""
    kept = retention.days * MINUTES_A_DAY
    holes = machine.blind_spots.holes.get(retention.agent)
    if holes is None:
        first_sure = machine.first_sync_at // MINUTE - kept
        holes = [(0, min(first_sure, machine.trusted_from or first_sure))]
    holes = [*holes, (machine.last_sync_at // MINUTE, now // MINUTE - kept)]
    if retention.oldest is not None:
        holes = [(start, min(end, retention.oldest)) for start, end in holes]
    return [(start, end) for start, end in holes if start < end]
