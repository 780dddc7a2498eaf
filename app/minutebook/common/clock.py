"""Instants are UTC epoch milliseconds, and minutes UTC epoch minutes. Here they become text, and back."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from time import time_ns
from zoneinfo import ZoneInfo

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
    return milliseconds(time_ns())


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
    return to_instant(moment)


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


def in_zone(text: str, zone: tzinfo) -> datetime:
    """An answer's ISO 8601 time, as the clocks of this zone show it."""
    return datetime.fromisoformat(text).astimezone(zone)


def format_instant(instant: int) -> str:
    moment = _NAIVE_EPOCH + _MILLISECOND * instant
    return moment.isoformat(timespec="milliseconds") + "Z"


def format_optional(instant: int | None) -> str | None:
    return None if instant is None else format_instant(instant)


def format_minute(minute: int) -> str:
    return format_instant(minute * MINUTE)


# A clock time that is before the start means the next day, but more than this is likelier a slip.
LONGEST_NIGHT = 12 * 60
_DAY = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)(?:[T,\s]+|$)")
_CLOCK = re.compile(r"(\d\d?)(?:[:.h]?(\d\d))?(?::\d\d)?\s*(?:([ap])\.?m?\.?|h)?", re.IGNORECASE)
# A leading zero or an `h` says that it is on the 24-hour clock.
_TWELVE_HOUR = re.compile(r"([1-9]|1[0-2])([:.]?\d\d)?")
_EXAMPLES = "is not a time such as 14:30, 2:30pm or 2026-08-18 14:30"


def has_day(text: str) -> bool:
    return _DAY.match(text.strip()) is not None


def with_halves(start: str, end: str) -> tuple[str, str]:
    """Give a time that lacks am or pm the one that brings it nearest the other, as in 2 until 3pm."""
    clocks = [_CLOCK.fullmatch(_DAY.sub("", text.strip(), count=1)) for text in (start, end)]
    first, second = clocks
    if not (first and second) or has_day(end) or bool(first[3]) == bool(second[3]):
        return start, end
    bare = second if first[3] else first
    if not _TWELVE_HOUR.fullmatch(bare[0]):
        return start, end

    def length(half: str) -> timedelta:
        begins, ends = (
            _since_midnight(clock[0] + (half if clock is bare else "")) for clock in (first, second)
        )
        return (ends - begins) % timedelta(1) or timedelta(1)

    with suppress(ValueError):
        half = min(("am", "pm"), key=length)
        return (start.strip() + half, end) if bare is first else (start, end.strip() + half)
    return start, end


def parse_local(text: str, day: date, zone: ZoneInfo) -> int:
    """An instant, or a ValueError. `day` is for a text that has none, and a day alone means its start."""
    rest = text.strip()
    if found := _DAY.match(rest):
        try:
            day = date(*map(int, found.groups()))
        except ValueError:
            raise ValueError("has a day that doesn't exist") from None
        rest = rest[found.end() :]
    if not 1970 < day.year < 6000:
        raise ValueError("has a year that is out of range")
    midnight = datetime.combine(day, time(), zone)
    if found and not rest:
        return to_instant(midnight)
    moment = midnight + _since_midnight(rest)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        exists = moment.astimezone(UTC).astimezone(zone).time() == moment.time()
        if not exists:
            raise ValueError(f"is a time that the clocks skip in {zone}")
        raise ValueError(
            f"comes twice in {zone}. Give its offset, as in {moment.isoformat(timespec='minutes')}"
        )
    return to_instant(moment)


def _since_midnight(text: str) -> timedelta:
    found = _CLOCK.fullmatch(text)
    if not found:
        raise ValueError(_EXAMPLES)
    hour = int(found[1])
    minute = int(found[2] or 0)
    if half := found[3]:
        if not 1 <= hour <= 12:
            raise ValueError(_EXAMPLES)
        hour = hour % 12 + (12 if half.lower() == "p" else 0)
    if minute > 59 or (hour, minute) > (24, 0):
        raise ValueError(_EXAMPLES)
    return timedelta(hours=hour, minutes=minute)


def parse_duration(text: str) -> int:
    """A length in minutes, from `45m`, `1h30`, `1:30`, `01:30:00` or `1.5h`, or a ValueError."""
    text = text.strip().lower()
    if found := re.fullmatch(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d))?", text):
        return int(found[1]) * 60 + int(found[2]) + (int(found[3] or 0) >= 30)
    found = re.fullmatch(
        r"(?:(\d{1,4}(?:[.,]\d{1,9})?) ?h(?:ours?|rs?)?)? ?(?:(\d{1,5}) ?(m(?:in(?:ute)?s?)?)?)?", text
    )
    # A number alone could be hours or minutes.
    if not found or not (found[1] or found[3]):
        raise ValueError("is not a length such as 45m, 1h30 or 1.5h")
    return round(float((found[1] or "0").replace(",", ".")) * 60) + int(found[2] or 0)
