"""Which of the delivered minutes are stored. Every record that is dropped is counted."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from minutebook.common.clock import DAY, MINUTE
from minutebook.messages.delivery import Receipt, RequestFigures, Tick
from minutebook.store.ledger.purging import PurgedMinutes


class SiftedWork(NamedTuple):
    """`first` and `last` are instants. They take in expired work too, which still widens a session."""

    minutes: set[int]
    first: int
    last: int


class Sieve:
    def __init__(self, purged: PurgedMinutes, first_kept: int, now: int, receipt: Receipt) -> None:
        self._purged = purged
        self._first_kept = first_kept
        self._latest = now + DAY
        self._receipt = receipt

    def ticks(self, ticks: Iterable[Tick]) -> SiftedWork | None:
        """None if there is nothing left, not even expired work."""
        ordered = sorted(ticks)
        # In order of time, they are: before 1970, purged, expired, kept, and too far ahead.
        ahead = bisect_left(ordered, (self._latest + 1,))
        dated = bisect_left(ordered, (0,), hi=ahead)
        unpurged = bisect_left(ordered, ((self._purged.through + 1) * MINUTE,), hi=ahead)
        admitted = [tick for tick in ordered[unpurged:ahead] if tick[0] // MINUTE not in self._purged.later]
        unexpired = bisect_left(admitted, (self._first_kept * MINUTE,))

        self._receipt.skipped_expired += _records(ordered[:dated] + admitted[:unexpired])
        self._receipt.skipped_future += _records(ordered[ahead:])
        if self._purged.through >= 0:
            self._receipt.skipped_purged += _records(ordered[dated:ahead]) - _records(admitted)
        if not admitted:
            return None
        first, last, _ = admitted[-1]
        end_of_minute = (first // MINUTE + 1) * MINUTE - 1
        minutes = {tick[0] // MINUTE for tick in admitted[unexpired:]}
        return SiftedWork(minutes, admitted[0][0], min(max(first, last), end_of_minute))

    def minutes(self, minutes: Iterable[int]) -> set[int]:
        """The same limits for marks. They stand for no record of their own, so they aren't counted."""
        first, last = self._bounds()
        return {minute for minute in minutes if first <= minute <= last} - self._purged.later

    def requests(self, requests: Iterable[RequestFigures]) -> list[RequestFigures]:
        """And for requests, whose answers are counted among the ticks."""
        first, last = self._bounds()
        later = self._purged.later
        return [each for each in requests if first <= each[1] <= last and each[1] not in later]

    def _bounds(self) -> tuple[int, int]:
        return max(self._first_kept, self._purged.through + 1), self._latest // MINUTE


def _records(ticks: list[Tick]) -> int:
    return sum(tick[2] for tick in ticks)
