"""The reports on time. Each reads the store, and has the timeline do its sums away from the event loop."""

import math
from collections.abc import AsyncIterator, Callable
from datetime import date, timedelta
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from minutebook.backend.local import LocalBackend
from minutebook.common import cursors
from minutebook.common.cancellation import in_thread, until_cancelled
from minutebook.common.clock import MINUTES_A_DAY
from minutebook.errors import InvalidInput
from minutebook.models import CalendarEvents, DaysReport, HistoryPage, TotalsReport
from minutebook.models.queries import HistoryRange, Range, names_days
from minutebook.models.reports import Download, Heatmap, HeatmapDay, Timeline, WorkReport
from minutebook.reports import answers
from minutebook.store.catalog import listing
from minutebook.store.reports import work as stored_work
from minutebook.timeline.days import (
    ProjectDay,
    WholeDay,
    WorkBlock,
    blocks_reaching_in,
    busy_days,
    position,
    project_days,
    whole_days,
)
from minutebook.timeline.minute_sets import Span, union
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query, Work

T = TypeVar("T")
Stored = TypeVar("Stored")

# About how many sessions one step of a long report reads, and how much longer the next step may be.
_STEP_SIZE = 2500
_MOST_GROWTH = 4
_MAX_TIMELINE_DAYS = 31
_FEED_DAYS = 90
# A history cursor holds a project's name, which may be a long path.
_MAX_CURSOR_LENGTH = 32_000


class _HistoryCursor(Struct, array_like=True):
    scope: str
    # Where the walk's range begins, and then its last entry so far.
    first: date
    day: date
    project: str
    person: str


async def _in_steps(
    backend: LocalBackend,
    query: Query,
    read: Callable[[Any, Query], list[Stored]],
    calculate: Callable[[list[Stored], Query], list[T]],
    days: int = 7,
) -> AsyncIterator[T]:
    """Go back through the period, so that a long one holds little and lets other reports in between."""

    def step(stored: list[Stored], part: Query) -> tuple[list[T], int]:
        return calculate(stored, part), len(stored) + len(part.swept.days)

    period = query.period
    last = period.last
    while last >= period.first:
        first = last - timedelta(min(days - 1, (last - period.first).days))
        part = replace(query, period=Period(first, last, period.zone))
        found, size = await backend.calculate_with_totals(part, read, step)
        for each in found:
            yield each
        last = first - timedelta(1)
        days = math.ceil(days * min(_STEP_SIZE / max(size, 1), _MOST_GROWTH))


def _read_work(backend: LocalBackend, connection: Any, query: Query, span: Span | None = None) -> list[Work]:
    """The agents' work, editor time and added time, of this span or else of the period with its margins."""
    scripts = backend.settings.scripts_are_attended
    return stored_work.between(connection, span or query.span_to_read, scripts, query.filter, query.gap).work


async def _whole_days(backend: LocalBackend, query: Query) -> list[WholeDay]:
    return [day async for day in _in_steps(backend, query, partial(_read_work, backend), whole_days)]


async def totals(backend: LocalBackend, asked: Range) -> TotalsReport:
    query = backend.query(asked)
    days = await _whole_days(backend, query)
    return TotalsReport(answers.totals(days), await backend.notice_for(query))


async def days(backend: LocalBackend, asked: Range) -> DaysReport:
    query = backend.query(asked)
    days = await _whole_days(backend, query)
    return DaysReport(
        [answers.as_day(day) for day in days],
        answers.totals(days),
        await backend.notice_for(query),
    )


async def heatmap(backend: LocalBackend, asked: Range) -> Heatmap:
    query = backend.query(asked)
    if query.filter.project:
        days = await _whole_days(backend, query)
    else:
        days = [day async for day in _in_steps(backend, query, stored_work.agents_in, busy_days)]
    busy = [
        HeatmapDay(day.date, active, day.peak_concurrency, day.is_swept)
        for day in days
        if (active := day.minutes["active_minutes"])
    ]
    swept = {day.date for day in days if day.is_swept and day.minutes["focus_minutes"]}

    def days_of(own: list[Work]) -> set[date]:
        return query.period.dates_of(union(part.every_minute for part in own))

    others = await backend.calculate(partial(stored_work.without_agents, query=query), days_of)
    others = (others | swept) - {day.work_date for day in busy}
    return Heatmap(busy, await backend.notice_for(query), sorted(others, reverse=True))


async def timeline(backend: LocalBackend, asked: Range) -> Timeline:
    query = backend.query(asked)
    if (query.period.last - query.period.first).days >= _MAX_TIMELINE_DAYS:
        raise InvalidInput(f"A timeline has at most {_MAX_TIMELINE_DAYS} days.", "invalid_range")
    drawn = await backend.calculate_with_totals(query, partial(_read_work, backend), answers.draw)
    drawn.notice = await backend.notice_for(query)
    parts = [part for lane in drawn.lanes for block in lane.blocks for part in block.sessions]
    rows = await backend.store.read(listing.by_id, {part.session_id for part in parts})
    for part in parts:
        if row := rows.get(part.session_id):
            part.title = row.title
    return drawn


async def _whole_blocks(backend: LocalBackend, query: Query) -> list[WorkBlock]:
    """The blocks without ignored work, and with added time. It reads on until none runs into an edge."""
    start, end = query.span_to_read
    margin = MINUTES_A_DAY
    while True:
        known = start - margin, end + margin
        blocks = await backend.calculate_with_totals(
            query, partial(_read_work, backend, span=known), partial(blocks_reaching_in, known=known)
        )
        if blocks is not None:
            return blocks
        margin *= 8


async def calendar(backend: LocalBackend, asked: Range) -> CalendarEvents:
    query = backend.query(asked)
    blocks = await _whole_blocks(backend, query)
    events = await in_thread(lambda: [*map(answers.project_block, until_cancelled(blocks))])
    return CalendarEvents(events, await backend.notice_for(query, "clock times"))


async def work(backend: LocalBackend, asked: Range) -> WorkReport:
    query = backend.query(asked)
    found, sums = await backend.calculate_with_totals(query, partial(_read_work, backend), answers.work_days)
    period = query.period
    notice = await backend.notice_for(query)
    return WorkReport(
        period.first, period.last, str(period.zone), query.gap, found, sums, notice, backend.caller.person
    )


async def calendar_file(backend: LocalBackend, asked: Range) -> Download:
    from minutebook.reports import calendar as icalendar  # slow to import

    query = backend.query(asked, _FEED_DAYS)
    blocks = await _whole_blocks(backend, query)
    notice = await backend.notice_for(query, "clock times")
    async with backend.limiter.take():
        feed = await in_thread(partial(icalendar.write, blocks, notice))
    return Download(feed, notices=[notice] if notice else [], media_type="text/calendar")


async def history_page(backend: LocalBackend, asked: HistoryRange) -> HistoryPage:
    query = backend.query(asked)
    size = asked.get("size") or 50
    # The dates are not in the scope, so that a walk of the last few days survives midnight.
    scope = cursors.scope(str(query.period.zone), query.gap, query.filter)
    after = None
    if cursor := asked.get("cursor"):
        after = cursors.decode(cursor, _HistoryCursor, _MAX_CURSOR_LENGTH)
        cursors.check_scope(after.scope, scope)
        if not names_days(asked):
            try:
                query = backend.query(asked | {"first": after.first, "last": after.day})
            except InvalidInput:
                raise cursors.invalid("its days are no range") from None
    found = await _project_days(backend, query, size + 1, after)
    next_cursor = None
    if len(found) > size:
        last = found[size - 1]
        reached = _HistoryCursor(scope, query.period.first, last.date, last.project, last.person)
        next_cursor = cursors.encode(reached)
    entries = [answers.as_entry(day) for day in found[:size]]
    return HistoryPage(entries, next_cursor, await backend.notice_for(query))


async def _project_days(
    backend: LocalBackend, query: Query, wanted: int, after: _HistoryCursor | None
) -> list[ProjectDay]:
    """The next `wanted` entries, if there are as many. It stops there, so the range doesn't set the cost."""
    period = query.period
    last = min(period.last, after.day) if after else period.last
    rest = replace(query, period=Period(period.first, last, period.zone))
    found: list[ProjectDay] = []
    reached = position(after.day, after.project, after.person) if after else None
    async for day in _in_steps(
        backend, rest, partial(_read_work, backend), project_days, max(5, wanted // 8)
    ):
        if day.has_agents_work and (reached is None or day.position > reached):
            found.append(day)
        if len(found) >= wanted:
            break
    return found
