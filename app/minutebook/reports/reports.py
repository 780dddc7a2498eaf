"""Every report. Each reads the store, and has the timeline do its sums away from the event loop."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from minutebook.common import cursors
from minutebook.common.clock import DAY, MINUTE, Clock, local_time
from minutebook.config.settings import Settings
from minutebook.errors import InvalidInput
from minutebook.models import CalendarEvents, DaysReport, Evidence, HistoryPage, TotalsReport
from minutebook.protocol import CatalogRow, SessionDetails
from minutebook.reports import answers, lanes
from minutebook.reports.session_days import session_days
from minutebook.store import listing, retention, work
from minutebook.store.database import Store
from minutebook.timeline.blocks import WorkBlock, added_blocks, blocks_reaching_in
from minutebook.timeline.days import ProjectDay, position, project_days, whole_days
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Query, RawWork, Work

T = TypeVar("T")

_MAX_TIMELINE_DAYS = 31
# A history cursor holds a project's name, which may be a long path.
_MAX_CURSOR_LENGTH = 32_000


class _HistoryCursor(Struct, array_like=True):
    scope: str
    day: date
    project: str
    person: str


@dataclass(frozen=True)
class Reports:
    store: Store
    settings: Settings
    clock: Clock

    async def read(self, span: Span) -> work.FoundWork:
        return await self.store.read(work.between, span, self.settings.scripted_runs == "attended")

    async def compute(self, query: Query, calculation: Callable[[list[Work], Query], T]) -> T:
        found = await self.read(query.span_to_read)
        return await asyncio.to_thread(calculation, found.work, query)

    async def retention_notice(self, period: Period) -> str | None:
        """A warning, if minutes in this period may have been swept."""
        days = self.settings.retention_days
        cutoff = (self.clock() - days * DAY) // MINUTE
        if days and period.span[0] < cutoff:
            return (
                f"The range reaches past retention ({days} days): "
                f"minutes before {local_time(cutoff, period.zone):%Y-%m-%d %H:%M} may be gone."
            )
        swept_before = await self.store.read(retention.deleted_before)
        if swept_before and period.span[0] < swept_before:
            return (
                f"Minutes before {local_time(swept_before, period.zone):%Y-%m-%d %H:%M} were swept "
                "under a shorter retention. Sync brings back only those whose transcripts are still there."
            )
        return None

    async def totals(self, query: Query) -> TotalsReport:
        days = await self.compute(query, whole_days)
        return TotalsReport(answers.totals(days), await self.retention_notice(query.period))

    async def days(self, query: Query) -> DaysReport:
        days = await self.compute(query, whole_days)
        return DaysReport(
            [answers.day(each) for each in days],
            answers.totals(days),
            await self.retention_notice(query.period),
        )

    async def evidence(self, session_id: str) -> Evidence:
        found = await self.store.read(work.of_session, session_id, self.settings.scripted_runs == "attended")
        return answers.evidence(found.work, self.settings.gap_minutes)

    async def session_details(self, row: CatalogRow, branches: list[str], zone: ZoneInfo) -> SessionDetails:
        found = []
        if row.active_minutes:
            scripts_are_attended = self.settings.scripted_runs == "attended"
            found = (await self.store.read(work.of_session, row.session_id, scripts_are_attended)).work
        return SessionDetails(row, branches, await asyncio.to_thread(session_days, found, zone))

    async def timeline(self, query: Query) -> lanes.Timeline:
        if (query.period.last - query.period.first).days >= _MAX_TIMELINE_DAYS:
            raise InvalidInput(f"A timeline has at most {_MAX_TIMELINE_DAYS} days.", "invalid_range")
        found = await self.read(query.span_to_read)
        drawn = await asyncio.to_thread(lanes.draw, found.work, query, found.added)
        drawn.notice = await self.retention_notice(query.period)
        parts = [part for lane in drawn.lanes for block in lane.blocks for part in block.sessions]
        rows = await self.store.read(listing.by_id, {part.session_id for part in parts})
        for part in parts:
            if row := rows.get(part.session_id):
                part.title = row.title
        return drawn

    async def whole_blocks(self, query: Query) -> list[WorkBlock]:
        """Without ignored work, and with added time. It reads on until no block runs into an edge."""
        start, end = query.span_to_read
        margin = 1440
        while True:
            known = start - margin, end + margin
            found = await self.read(known)
            kept = [each for each in found.work if not each.ignored]
            blocks = await asyncio.to_thread(blocks_reaching_in, kept, query, known)
            if blocks is not None:
                return sorted([*blocks, *added_blocks(found.added, query)], key=lambda block: block.span[0])
            margin *= 8

    async def events(self, query: Query) -> CalendarEvents:
        blocks = await self.whole_blocks(query)
        return CalendarEvents(
            [*map(answers.project_block, blocks)], await self.retention_notice(query.period)
        )

    async def work(self, query: Query) -> RawWork:
        found = await self.read(query.span_to_read)
        period = query.period
        notice = await self.retention_notice(period)
        # Another project's acts attend to this one, so only the person narrows it.
        own = [each for each in found.work if query.filter.person in (None, each.person)]
        return RawWork(own, period.first, period.last, str(period.zone), query.gap, query.attention, notice)

    async def calendar(self, query: Query) -> bytes:
        from minutebook.reports import calendar  # slow to import

        blocks = await self.whole_blocks(query)
        return await asyncio.to_thread(calendar.write, blocks, await self.retention_notice(query.period))

    async def history(self, query: Query, size: int, cursor: str | None = None) -> HistoryPage:
        # The dates are not in the scope, so that a walk of the last few days survives midnight.
        scope = cursors.scope(str(query.period.zone), query.gap, query.filter)
        after = None
        if cursor:
            after = cursors.decode(cursor, _HistoryCursor, _MAX_CURSOR_LENGTH)
            cursors.check_scope(after.scope, scope)
        found = await self._project_days(query, size + 1, after)
        next_cursor = None
        if len(found) > size:
            last = found[size - 1]
            next_cursor = cursors.encode(_HistoryCursor(scope, last.date, last.project, last.person))
        entries = [answers.entry(each) for each in found[:size]]
        return HistoryPage(entries, next_cursor, await self.retention_notice(query.period))

    async def _project_days(
        self, query: Query, wanted: int, after: _HistoryCursor | None
    ) -> list[ProjectDay]:
        """Read back in growing steps until there are enough, so that the cost doesn't depend on the range."""
        period = query.period
        last = min(period.last, after.day) if after else period.last
        step = max(4, wanted // 8)
        found: list[ProjectDay] = []
        while len(found) < wanted and last >= period.first:
            first = last - timedelta(min(step, (last - period.first).days))
            days = await self.compute(replace(query, period=Period(first, last, period.zone)), project_days)
            if after:
                days = [
                    day for day in days if day.position > position(after.day, after.project, after.person)
                ]
            found += days
            last = first - timedelta(1)
            step *= 2
        return found
