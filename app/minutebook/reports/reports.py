"""Every report. Each reads the store, and has the timeline do its sums away from the event loop."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from minutebook.common import cursors
from minutebook.common.abandoning import in_thread
from minutebook.common.clock import DAY, MINUTE, Clock, local_time
from minutebook.config.settings import Settings
from minutebook.errors import InvalidInput
from minutebook.models import CalendarEvents, DaysReport, Evidence, HistoryPage, TotalsReport
from minutebook.models.reports import Heatmap, HeatmapDay
from minutebook.protocol import CatalogRow, SessionDetails
from minutebook.reports import answers, lanes
from minutebook.reports.session_days import session_days
from minutebook.reports.turns import Turns
from minutebook.store.catalog import listing
from minutebook.store.db.database import Store
from minutebook.store.ledger import retention
from minutebook.store.reports import work
from minutebook.store.reports.work import FoundWork
from minutebook.timeline.blocks import WorkBlock, added_blocks, blocks_reaching_in
from minutebook.timeline.days import (
    BusyDay,
    ProjectDay,
    WholeDay,
    busy_days,
    position,
    project_days,
    whole_days,
)
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Filter, Query, RawWork, Work

T = TypeVar("T")
Stored = TypeVar("Stored")

# About how many sessions one step of a long report reads, and how much longer the next step may be.
_STEP_SIZE = 2500
_MOST_GROWTH = 4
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
    _turns: Turns = field(default_factory=Turns)

    async def in_turn(self, read: Callable[[Any], Stored], calculate: Callable[[Stored], T]) -> T:
        """Read the store, and calculate in a thread, once it is this report's turn."""
        async with self._turns.take():
            stored = await self.store.read(read)
            return await in_thread(partial(calculate, stored))

    async def with_work(self, span: Span, only: Filter, calculate: Callable[[FoundWork], T]) -> T:
        scripts_are_attended = self.settings.scripted_runs == "attended"
        return await self.in_turn(
            lambda connection: work.between(connection, span, scripts_are_attended, only), calculate
        )

    async def _in_steps(
        self,
        query: Query,
        read: Callable[..., list[Stored]],
        calculate: Callable[[list[Stored], Query], list[T]],
        days: int = 7,
    ) -> AsyncIterator[list[T]]:
        """Go back through the period, so that a long one holds little and lets other reports in between."""

        def step(part: Query, stored: list[Stored]) -> tuple[list[T], int]:
            return calculate(stored, part), len(stored)

        period = query.period
        last = period.last
        while last >= period.first:
            first = last - timedelta(min(days - 1, (last - period.first).days))
            part = replace(query, period=Period(first, last, period.zone))
            found, size = await self.in_turn(partial(read, query=part), partial(step, part))
            yield found
            last = first - timedelta(1)
            days = math.ceil(days * min(_STEP_SIZE / max(size, 1), _MOST_GROWTH))

    def _read_work(self, connection: Any, query: Query) -> list[Work]:
        scripts_are_attended = self.settings.scripted_runs == "attended"
        return work.between(connection, query.span_to_read, scripts_are_attended, query.filter).work

    async def _whole_days(self, query: Query) -> list[WholeDay]:
        return [day async for days in self._in_steps(query, self._read_work, whole_days) for day in days]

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
        days = await self._whole_days(query)
        return TotalsReport(answers.totals(days), await self.retention_notice(query.period))

    async def days(self, query: Query) -> DaysReport:
        days = await self._whole_days(query)
        return DaysReport(
            [answers.day(each) for each in days],
            answers.totals(days),
            await self.retention_notice(query.period),
        )

    async def heatmap(self, query: Query) -> Heatmap:
        if query.filter.project:
            whole = await self._whole_days(query)
            days = [BusyDay(day.date, day.minutes["active_minutes"], day.peak_concurrency) for day in whole]
        else:
            days = [day async for some in self._in_steps(query, work.agents_in, busy_days) for day in some]
        busy = [HeatmapDay(*day) for day in days if day.active_minutes]
        return Heatmap(busy, await self.retention_notice(query.period))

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
        drawn = await self.with_work(
            query.span_to_read, query.filter, lambda found: lanes.draw(found.work, query, found.added)
        )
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
            blocks = await self.with_work(known, query.filter, partial(_whole_blocks, query, known))
            if blocks is not None:
                return blocks
            margin *= 8

    async def events(self, query: Query) -> CalendarEvents:
        blocks = await self.whole_blocks(query)
        return CalendarEvents(
            [*map(answers.project_block, blocks)], await self.retention_notice(query.period)
        )

    async def work(self, query: Query) -> RawWork:
        own = await self.with_work(query.span_to_read, query.filter, lambda found: found.work)
        period = query.period
        notice = await self.retention_notice(period)
        return RawWork(
            own, period.first, period.last, str(period.zone), query.gap, query.attention, query.filter, notice
        )

    async def calendar(self, query: Query) -> bytes:
        from minutebook.reports import calendar  # slow to import

        blocks = await self.whole_blocks(query)
        notice = await self.retention_notice(query.period)
        async with self._turns.take():
            return await asyncio.to_thread(calendar.write, blocks, notice)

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
        """Read back only until there are enough, so that the cost doesn't depend on the range."""
        period = query.period
        last = min(period.last, after.day) if after else period.last
        rest = replace(query, period=Period(period.first, last, period.zone))
        found: list[ProjectDay] = []
        async for days in self._in_steps(rest, self._read_work, project_days, days=max(5, wanted // 8)):
            if after:
                days = [
                    day for day in days if day.position > position(after.day, after.project, after.person)
                ]
            found += days
            if len(found) >= wanted:
                break
        return found


def _whole_blocks(query: Query, known: Span, found: FoundWork) -> list[WorkBlock] | None:
    blocks = blocks_reaching_in([each for each in found.work if not each.ignored], query, known)
    if blocks is None:
        return None
    return sorted([*blocks, *added_blocks(found.added, query)], key=lambda block: block.span[0])
