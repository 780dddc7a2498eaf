"""Times as people type them."""

import re
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from minutebook.common.clock import to_instant

_DAY = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)(?:[T,\s]+|$)")
_CLOCK = re.compile(r"(\d\d?)(?:[:.h]?(\d\d))?(?::\d\d)?\s*(?:([ap])\.?m?\.?|h)?", re.IGNORECASE)
_EXAMPLES = "is not a time such as 14:30, 2:30pm or 2026-08-18 14:30"


def has_day(text: str) -> bool:
    return _DAY.match(text.strip()) is not None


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
