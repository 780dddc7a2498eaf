"""A run of local days, as minutes."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise
from zoneinfo import ZoneInfo

from minutebook.common.clock import to_datetime
from minutebook.common.values import MAX_DAYS
from minutebook.errors import InvalidInput
from minutebook.timeline.minute_sets import MinuteSet, Span

DEFAULT_DAYS = 7
_EARLIEST, _LATEST = date(1900, 1, 1), date(9998, 12, 31)


@dataclass(frozen=True)
class Period:
    """The days from `first` to `last`, both included."""

    first: date
    last: date
    zone: ZoneInfo
    # Its span, if that isn't from midnight to midnight. The first and the last day take the difference.
    ends: Span | None = None

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"

    @cached_property
    def dates(self) -> list[date]:
        return [self.first + timedelta(days) for days in range((self.last - self.first).days + 1)]

    @cached_property
    def days(self) -> list[Span]:
        """Each date's minutes. A day may have 23 or 25 hours."""
        midnights = [midnight(day, self.zone) for day in (*self.dates, self.last + timedelta(1))]
        if self.ends:
            start, end = self.ends
            midnights = [start, *(min(max(start, minute), end) for minute in midnights[1:-1]), end]
        return list(pairwise(midnights))

    @cached_property
    def by_date(self) -> dict[date, Span]:
        return dict(zip(self.dates, self.days, strict=True))

    @property
    def span(self) -> Span:
        return self.ends or (midnight(self.first, self.zone), midnight(self.last + timedelta(1), self.zone))

    def dates_of(self, minutes: MinuteSet) -> set[date]:
        """Its dates that have any of these minutes."""
        return {self.dates[index] for index, _ in minutes.split(self.days)}

    def in_steps(self, days: int) -> list["Period"]:
        """Its days in order, so many at a time."""
        steps = []
        for first in range(0, len(self.dates), days):
            last = min(first + days, len(self.dates)) - 1
            ends = self.ends and (self.days[first][0], self.days[last][1])
            steps.append(Period(self.dates[first], self.dates[last], self.zone, ends))
        return steps


def midnight(day: date, zone: ZoneInfo) -> int:
    """A day's first minute. Where the clocks skip midnight, this is the moment of the skip."""
    return int(datetime.combine(day, time(), zone).timestamp()) // 60


def span_between(zone: ZoneInfo, first: date | None, last: date | None) -> Span:
    """The minutes of these days. An end that isn't given is open."""
    _check_dates(first, last)
    return _in_order(Period(first or _EARLIEST, last or _LATEST, zone)).span


def _in_order(period: Period) -> Period:
    if period.first > period.last:
        raise InvalidInput(f"`from` ({period.first}) is after `to` ({period.last}).", "invalid_range")
    return period


def _check_dates(*days: date | None) -> None:
    if any(day and not _EARLIEST <= day <= _LATEST for day in days):
        raise InvalidInput(f"Dates must be from {_EARLIEST} to {_LATEST}.", "invalid_range")


def choose_period(
    now: int,
    zone: ZoneInfo,
    days: int | None = None,
    first: date | None = None,
    last: date | None = None,
    default_days: int = DEFAULT_DAYS,
) -> Period:
    """The period that `days`, or `from` and `to`, ask for. `to` defaults to today."""
    if days is not None and (first or last):
        raise InvalidInput("Give either `days` or `from` and `to`, not both.", "invalid_range")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise InvalidInput(f"`days` must be from 1 to {MAX_DAYS}.", "invalid_range")
    _check_dates(first, last)
    last = last or to_datetime(now).astimezone(zone).date()
    first = first or last - timedelta((days or default_days) - 1)
    if (last - first).days >= MAX_DAYS:
        raise InvalidInput(f"A range has at most {MAX_DAYS} days.", "invalid_range")
    return _in_order(Period(first, last, zone))
