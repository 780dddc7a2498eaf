"""Instants are UTC epoch milliseconds, and minutes are UTC epoch minutes."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

Clock = Callable[[], int]

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_MILLISECOND = timedelta(milliseconds=1)
# Pages and reports format thousands of instants, and these make that several times as quick.
_THREE = [f"{number:03}" for number in range(1000)]
_TWO = [digits[1:] for digits in _THREE[:60]]


def system_clock() -> int:
    return time.time_ns() // 1_000_000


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
    return to_instant(moment)


def to_instant(moment: datetime) -> int:
    since = moment - _EPOCH  # dividing this by a millisecond would take twice as long
    return since.days * DAY + since.seconds * SECOND + since.microseconds // 1000


def format_instant(instant: int) -> str:
    hour, rest = divmod(instant, HOUR)
    return f"{_format_hour(hour)}:{_TWO[rest // MINUTE]}:{_TWO[rest // SECOND % 60]}.{_THREE[rest % SECOND]}Z"


@lru_cache(maxsize=8192)
def _format_hour(hour: int) -> str:
    return (_NAIVE_EPOCH + timedelta(hours=hour)).isoformat(timespec="hours")


def format_optional(instant: int | None) -> str | None:
    return None if instant is None else format_instant(instant)


def format_minute(minute: int) -> str:
    return format_instant(minute * MINUTE)


def to_datetime(instant: int) -> datetime:
    return _EPOCH + _MILLISECOND * instant
