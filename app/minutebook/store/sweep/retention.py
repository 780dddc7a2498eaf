"""Which of a person's days are swept, and which still take minutes."""

from datetime import timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, bindparam, select

from minutebook.common.clock import MINUTE, local_time
from minutebook.config.settings import Settings
from minutebook.store.db.sql import unindexed, upsert
from minutebook.store.db.tables import editor_minutes, editor_places, hours, sessions, sweeps
from minutebook.timeline.minute_sets import MinuteSet, Span
from minutebook.timeline.period import midnight

_EVERYONE = select(sweeps)
_ONE_PERSON = _EVERYONE.where(sweeps.c.person == bindparam("person"))
_OLDEST_WORK = (
    select(hours.c.hour, hours.c.minutes)
    .join_from(hours, sessions)
    .where(
        hours.c.hour.between(bindparam("first"), bindparam("last")),
        # In some time zones, a day begins in mid-hour.
        (hours.c.hour > bindparam("first")) | (hours.c.minutes.bitwise_and(bindparam("bits")) != 0),
        # Few hours are past retention, and a person has many sessions.
        unindexed(sessions.c.person) == bindparam("person"),
    )
    .order_by(hours.c.hour)
    .limit(1)
)
_OLDEST_SAVE = (
    select(editor_minutes.c.minute)
    .join_from(editor_minutes, editor_places)
    .where(
        editor_minutes.c.minute.between(bindparam("first"), bindparam("last")),
        editor_places.c.person == bindparam("person"),
    )
    .order_by(editor_minutes.c.minute)
    .limit(1)
)


class SweptTime(NamedTuple):
    """How far one person's time has been swept."""

    # The end of the last swept day. It goes back when a longer retention brings minutes back.
    swept_before: int = 0
    # The minutes from here to `swept_before` are kept only because they shape the next day.
    kept_from: int = 0
    # No minute was ever deleted from here on.
    deleted_before: int = 0

    @property
    def context(self) -> list[Span]:
        """The kept minutes that no report and no bill counts."""
        return [(self.kept_from, self.swept_before)] if self.kept_from < self.swept_before else []


class Retention(NamedTuple):
    """`cutoff` is the local midnight before which days are past retention, or 0 if everything is kept."""

    cutoff: int
    zone: ZoneInfo

    @classmethod
    def of(cls, settings: Settings, now: int) -> "Retention":
        zone = settings.zone_or_utc()
        if not settings.retention_days:
            return cls(0, zone)
        first_day = local_time(now // MINUTE, zone).date() - timedelta(settings.retention_days)
        return cls(max(0, midnight(first_day, zone)), zone)


def swept_times(connection: Connection, person: str | None = None) -> dict[str, SweptTime]:
    """Those of everyone who was ever swept, or of one person."""
    found = connection.execute(_EVERYONE if person is None else _ONE_PERSON, {"person": person})
    return {name: SweptTime(*minutes) for name, *minutes in found}


def swept_time(connection: Connection, person: str) -> SweptTime:
    return swept_times(connection, person).get(person, SweptTime())


def save(connection: Connection, person: str, swept: SweptTime) -> None:
    upsert(connection, sweeps, [{"person": person, **swept._asdict()}])


def first_kept(connection: Connection, person: str, retention: Retention) -> int:
    """The first minute that is stored for a person. A day past retention takes minutes until it is swept."""
    cutoff, zone = retention
    start = swept_time(connection, person).swept_before if cutoff else 0
    oldest = _oldest_minute(connection, person, (start, cutoff)) if start < cutoff else None
    return cutoff if oldest is None else max(start, midnight(local_time(oldest, zone).date(), zone))


def _oldest_minute(connection: Connection, person: str, span: Span) -> int | None:
    """A minute of the first hour within this span in which the person has work or a save."""
    start, end = span
    found = [*connection.scalars(_OLDEST_SAVE, {"first": start, "last": end - 1, "person": person})]
    in_hours = {"first": start // 60, "last": (end - 1) // 60, "bits": -1 << start % 60, "person": person}
    for hour, bits in connection.execute(_OLDEST_WORK, in_hours):
        found += [first for first, _ in MinuteSet(hour * 60, bits).within(span).spans()]
    return min(found, default=None)
