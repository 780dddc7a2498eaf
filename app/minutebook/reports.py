"""Reports: read the store, and let the timeline do the sums away from the event loop."""

import asyncio
from collections.abc import Callable
from datetime import date, timedelta
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from minutebook import cursors
from minutebook.store import work
from minutebook.store.database import Store
from minutebook.timeline import history
from minutebook.timeline.history import Entry, HistoryPage
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query, Work

T = TypeVar("T")


async def compute(store: Store, query: Query, report: Callable[[list[Work], Query], T]) -> T:
    return await asyncio.to_thread(report, await store.read(work.between, query.reach), query)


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
