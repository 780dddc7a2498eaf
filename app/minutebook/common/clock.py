"""Instants are UTC epoch milliseconds, and minutes are UTC epoch minutes."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo

Clock = Callable[[], int]

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MINUTES_A_DAY = 24 * 60
# The same date begins up to this many minutes earlier in one time zone than in another.
ZONES_APART = 26 * 60

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_MILLISECOND = timedelta(milliseconds=1)


def system_clock() -> int:
    return milliseconds(time.time_ns())


def milliseconds(nanoseconds: int) -> int:
    return nanoseconds // 1_000_000


def parse_instant(text: str) -> int:
    """Read ISO 8601 with an offset, or raise ValueError.

    msgspec's own parser won't do: it rejects `+02`, and rounds a seventh digit up into the next minute.
    """
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise ValueError("is not an ISO 8601 time") from None
    if moment.tzinfo is None:
        raise ValueError("has no UTC offset, such as Z or +02:00")
    return (moment - _EPOCH) // _MILLISECOND


def parse_instants(texts: list[str]) -> list[int]:
    """Read many times as programs write them, or raise ValueError."""
    try:
        elapsed = [datetime.fromisoformat(text) - _EPOCH for text in texts]
    except TypeError:
        raise ValueError("has no UTC offset") from None
    # Dividing one `timedelta` by another takes twice as long.
    return [delta.days * DAY + delta.seconds * SECOND + delta.microseconds // 1000 for delta in elapsed]


def to_instant(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def to_datetime(instant: int) -> datetime:
    return _EPOCH + _MILLISECOND * instant


def local_time(minute: int, zone: tzinfo) -> datetime:
    return to_datetime(minute * MINUTE).astimezone(zone)


def format_instant(instant: int) -> str:
    moment = _NAIVE_EPOCH + _MILLISECOND * instant
    return moment.isoformat(timespec="milliseconds") + "Z"


def format_optional(instant: int | None) -> str | None:
    return None if instant is None else format_instant(instant)


def format_minute(minute: int) -> str:
    return format_instant(minute * MINUTE)
