"""The latest reading of each window of each person's subscriptions."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace
from sqlalchemy import Connection, delete, select

from minutebook.messages import LimitReading
from minutebook.store.db.sql import is_of, upsert
from minutebook.store.db.tables import limits


def in_force(connection: Connection, person: str | None, now: int) -> list[tuple[str, LimitReading]]:
    """The windows that haven't reset, each with its person."""
    wanted = select(limits).where(is_of(limits.c.person, person), limits.c.resets_at > now)
    rows = connection.execute(wanted.order_by(*limits.primary_key))
    return [(whose, LimitReading(*reading)) for whose, *reading in rows]


def newer(
    connection: Connection, person: str, readings: Iterable[LimitReading], now: int
) -> list[LimitReading]:
    """For each window, the latest of these readings, if it is later than the stored one."""
    stored = {(each.agent, each.window_minutes): each for _, each in in_force(connection, person, now)}
    latest = dict(stored)
    for reading in readings:
        window = reading.agent, reading.window_minutes
        # One from a clock that is ahead mustn't outrank those that follow it.
        reading = replace(reading, seen_at=min(reading.seen_at, now))
        if reading.resets_at > now and reading.seen_at >= latest.get(window, reading).seen_at:
            latest[window] = reading
    return [reading for window, reading in latest.items() if reading != stored.get(window)]


def record(connection: Connection, person: str, readings: Iterable[LimitReading], now: int) -> None:
    if news := newer(connection, person, readings, now):
        connection.execute(delete(limits).where(limits.c.resets_at <= now))
        upsert(connection, limits, [{"person": person, **asdict(reading)} for reading in news])
