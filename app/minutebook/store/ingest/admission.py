"""Which of the delivered minutes are stored, and the form in which they then go into the tables."""

from bisect import bisect_left
from collections.abc import Collection, Iterable

from msgspec import Struct

from minutebook.common.clock import DAY, MINUTE
from minutebook.messages import Receipt, RequestFigures, Tick
from minutebook.store.db.tables import Driver
from minutebook.store.ledger.contexts import Context
from minutebook.store.ledger.purging import PurgedMinutes
from minutebook.store.ledger.rows import SessionRow


class AdmittedWork(Struct, kw_only=True, gc=False):
    """The minutes that one file or post gives a session in one context."""

    session: SessionRow
    context: Context
    driver: Driver
    # Without one, the kind of its minutes is unknown, and it leaves no marks.
    file_key: int
    # The minutes that this context is the first to have, and all in which it has work.
    own: set[int]
    worked: set[int]
    acts: Collection[int] = ()
    running: Collection[int] = ()
    # The rest is for a transcript's visits. The first and last minute may be expired ones.
    covers: tuple[int, int] = (0, 0)
    is_repository: bool = False
    alias: str | None = None


class Admission:
    """Holds one session's work against retention, purges and the clock, and counts what it drops."""

    def __init__(self, purged: PurgedMinutes, first_kept: int, now: int, receipt: Receipt) -> None:
        self._purged = purged
        self._first_kept = first_kept
        self._latest = now + DAY
        self._receipt = receipt
        # The first minute that `ticks` has dropped as too far ahead.
        self.ahead_from: int | None = None

    def ticks(self, ticks: Iterable[Tick]) -> list[Tick]:
        """The ticks that count for the session, in order. That includes expired ones, which widen it."""
        ordered = sorted(ticks)
        # In order of time, they are: before 1970, purged, expired, kept, and too far ahead.
        ahead = bisect_left(ordered, (self._latest + 1,))
        dated = bisect_left(ordered, (0,), hi=ahead)
        unpurged = bisect_left(ordered, ((self._purged.through + 1) * MINUTE,), hi=ahead)
        admitted = [tick for tick in ordered[unpurged:ahead] if tick[0] // MINUTE not in self._purged.later]
        unexpired = bisect_left(admitted, (self._first_kept * MINUTE,))

        self._receipt.skipped_expired += _records(ordered[:dated] + admitted[:unexpired])
        self._receipt.skipped_future += _records(ordered[ahead:])
        if ordered[ahead:]:
            minute = ordered[ahead][0] // MINUTE
            self.ahead_from = min(minute, self.ahead_from or minute)
        if self._purged.through >= 0:
            self._receipt.skipped_purged += _records(ordered[dated:ahead]) - _records(admitted)
        return admitted

    def minutes(self, minutes: Iterable[int]) -> set[int]:
        """Those of these minutes that may be stored. `ticks` has counted the records behind the others."""
        first, last = self._bounds()
        return {minute for minute in minutes if first <= minute <= last} - self._purged.later

    def requests(self, requests: Iterable[RequestFigures]) -> list[RequestFigures]:
        """Those of these requests that may be stored. Their answers are counted among the ticks."""
        first, last = self._bounds()
        later = self._purged.later
        return [request for request in requests if first <= request[1] <= last and request[1] not in later]

    def _bounds(self) -> tuple[int, int]:
        return max(self._first_kept, self._purged.through + 1), self._latest // MINUTE


def _records(ticks: list[Tick]) -> int:
    return sum(tick[2] for tick in ticks)
