"""Timesheets, and the other reports that are made from the books."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from minutebook.billing.bill import Bill, refuse_ties, work_out
from minutebook.billing.books import Books
from minutebook.billing.records import Closed, Line
from minutebook.billing.sheet import timesheet
from minutebook.billing.terms import Options
from minutebook.common.clock import MINUTE, local_time
from minutebook.common.values import MAX_DAYS
from minutebook.models import ExpiringTime, Timesheet
from minutebook.reports.reports import Reports
from minutebook.store.billing import inputs as stored_books
from minutebook.store.billing.inputs import StoredBooks
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Query

T = TypeVar("T")

_WARNING_DAYS = 14
# Time may be added this far ahead.
DAYS_AHEAD = 31


class Billed(NamedTuple):
    """A timesheet, with the bill that its exports are written from."""

    sheet: Timesheet
    bill: Bill


@dataclass(frozen=True)
class Timesheets:
    reports: Reports

    async def compute(self, query: Query, calculation: Callable[[Books, StoredBooks], T]) -> T:
        settings = self.reports.settings
        scripts_are_attended = settings.scripted_runs == "attended"
        return await self.reports.in_turn(
            lambda connection: stored_books.read(connection, query, scripts_are_attended),
            lambda stored: calculation(Books.of(stored, settings), stored),
        )

    def query_for(self, period: Period) -> Query:
        settings = self.reports.settings
        return Query(period, settings.gap_minutes, attention=settings.attention_minutes)

    async def period_of(self, span: Span, zone: ZoneInfo) -> Period:
        """The days of this span on which there can be any time."""
        now = self.reports.clock() // MINUTE
        latest = now + DAYS_AHEAD * 1440
        first_stored = await self.reports.store.read(stored_books.first_minute)
        # An open start goes back only as far as there is time.
        start = min(span[0] or first_stored or now, latest)
        end = max(min(span[1] - 1, latest), start)
        last = local_time(end, zone).date()
        return Period(max(local_time(start, zone).date(), last - timedelta(MAX_DAYS)), last, zone)

    async def timesheet(self, query: Query, options: Options) -> Billed:
        def calculate(books: Books, _: StoredBooks) -> Billed:
            reopened = [each for each in books.closed if self._asks_for_other_terms(each, query, options)]
            bill = work_out(books, query, options, {each.original_id for each in reopened})
            refuse_ties(bill, books, options)
            sheet = timesheet(bill, books.clients, options)
            sheet.notices[:0] = _not_the_statement(reopened, query.period, options.client)
            return Billed(sheet, bill)

        billed = await self.compute(query, calculate)
        if notice := await self.reports.retention_notice(query.period):
            billed.sheet.notices.append(notice)
        return billed

    def _asks_for_other_terms(self, statement: Closed, query: Query, options: Options) -> bool:
        terms = statement.frozen.terms
        only = query.filter
        return bool(
            only.project
            or only.agent
            or only.machine
            or options.include_unattended
            or options.include_estimated
            or options.overlap != "split"
            or options.basis not in (None, terms.basis)
            or options.round_to not in (None, terms.round_to)
            or query.gap not in (self.reports.settings.gap_minutes, terms.gap)
        )

    async def expiring(self) -> list[ExpiringTime]:
        settings = self.reports.settings
        if not settings.retention_days:
            return []
        zone = settings.zone()
        kept_for = timedelta(settings.retention_days)
        oldest = local_time(self.reports.clock() // MINUTE, zone).date() - kept_for
        query = self.query_for(Period(oldest, oldest + timedelta(_WARNING_DAYS), zone))
        bill = await self.compute(query, lambda books, _: work_out(books, query, Options()))
        late = [line for lines in bill.late_lines.values() for line in lines]
        by_client: defaultdict[str, list[Line]] = defaultdict(list)
        for line in (*bill.lines, *late):
            if line.is_paying and not line.row.statement and _minutes_that_expire(line) > 0:
                by_client[line.row.client].append(line)
        found = []
        for client, lines in sorted(by_client.items()):
            first = min(line.row.date for line in lines)
            found.append(ExpiringTime(client, sum(map(_minutes_that_expire, lines)), first, first + kept_for))
        return found


def _minutes_that_expire(line: Line) -> int:
    """Added time never does."""
    return round(line.exact) - (line.row.added_minutes or 0)


def _not_the_statement(reopened: list[Closed], period: Period, client: str | None) -> list[str]:
    start, end = period.span
    numbers = [
        str(each.row.id)
        for each in reopened
        if client in (None, each.row.client) and each.span[0] < end and each.span[1] > start
    ]
    if not numbers:
        return []
    return [
        f"This is a fresh calculation with other filters or terms, and isn't statement {', '.join(numbers)}."
    ]
