"""Reports: read the store, and let the timeline do the sums away from the event loop."""

import asyncio
from collections.abc import Callable
from datetime import date, timedelta
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from minutebook import cursors
from minutebook.settings import Settings
from minutebook.store import listing, work
from minutebook.store.database import Store
from minutebook.timeline import history, lanes, timesheet
from minutebook.timeline.history import Entry, HistoryPage, ProjectBlock
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query, Work

T = TypeVar("T")


async def compute(store: Store, query: Query, report: Callable[[list[Work], Query], T]) -> T:
    return await asyncio.to_thread(report, await store.read(work.between, query.reach), query)


async def bill(
    store: Store, query: Query, settings: Settings, options: timesheet.Options, now: int
) -> timesheet.Bill:
    result = await compute(
        store, query, lambda found, _: timesheet.bill(found, query, settings.clients, options)
    )
    if notice := query.period.retention_notice(settings.retention_days, now):
        result.sheet.notices.append(notice)
    return result


async def timeline(store: Store, query: Query) -> lanes.Timeline:
    drawn = await compute(store, query, lanes.draw)
    parts = [part for lane in drawn.lanes for block in lane.blocks for part in block.sessions]
    rows = await store.read(listing.by_id, {part.session_id for part in parts})
    for part in parts:
        part.title = row.title if (row := rows.get(part.session_id)) else None
    return drawn


async def whole_blocks(store: Store, query: Query) -> list[ProjectBlock]:
    """Read ever further past the edges, until no block runs into one."""
    (start, end), margin = query.reach, 1440
    while True:
        known = start - margin, end + margin
        found = await store.read(work.between, known)
        if (blocks := await asyncio.to_thread(history.whole_blocks, found, query, known)) is not None:
            return blocks
        margin *= 8


class _HistoryCursor(Struct, array_like=True):
    scope: str
    day: date
    project: str
    person: str


async def history_page(store: Store, query: Query, size: int, cursor: str | None = None) -> HistoryPage:
    # The dates are not in the scope, so that a walk of the last few days survives midnight.
    period = query.period
    scope = cursors.scope(str(period.zone), query.gap, query.filter)
    last, after = period.last, None
    if cursor:
        # It holds a project's name, which may be a long path.
        mark = cursors.decode(cursor, _HistoryCursor, max_length=32_000)
        cursors.check_scope(mark.scope, scope)
        last, after = min(last, mark.day), history.position(mark.day, mark.project, mark.person)

    # Read back in growing steps until the page is full, so that its cost doesn't depend on the range.
    found: list[Entry] = []
    step = max(4, size // 8)
    while len(found) <= size and last >= period.first:
        first = last - timedelta(min(step, (last - period.first).days))
        entries = await compute(
            store, replace(query, period=Period(first, last, period.zone)), history.entries
        )
        found += [
            entry
            for entry in entries
            if after is None or history.position(entry.work_date, entry.project, entry.person) > after
        ]
        last, step = first - timedelta(1), step * 2
    if len(found) <= size:
        return HistoryPage(found, None)
    edge = found[size - 1]
    return HistoryPage(
        found[:size], cursors.encode(_HistoryCursor(scope, edge.work_date, edge.project, edge.person))
    )
