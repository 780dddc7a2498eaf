"""What the calls on timesheets, clients, corrections and statements share."""

import calendar
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import partial
from itertools import chain
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from minutebook.backend.local import LocalBackend
from minutebook.billing.calculation.bill import Bill
from minutebook.billing.clients import Clients
from minutebook.billing.corrections import DAYS_AHEAD
from minutebook.billing.descriptions import Descriptions
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.common.clock import MINUTE, MINUTES_A_DAY, ZONES_APART, local_time
from minutebook.common.values import MAX_DAYS, MAX_GAP
from minutebook.models import Budget
from minutebook.store.billing import corrections, inputs, statements
from minutebook.store.reports import work
from minutebook.store.sweep import retention
from minutebook.timeline.minute_sets import Span
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query

T = TypeVar("T")


async def with_inputs(backend: LocalBackend, query: Query, work_out: Callable[[Inputs], T]) -> T:
    """Calculate from all that a bill for this query depends on."""
    return await backend.calculate(partial(read_inputs, backend, query=query), work_out)


def read_inputs(backend: LocalBackend, connection: Any, query: Query) -> Inputs:
    settings, period = backend.settings, query.period
    start, end = query.span_to_read
    closed = statements.in_force(connection, (start - ZONES_APART, end + ZONES_APART))
    if closed:
        # A statement may have frozen a longer gap than today's.
        start, end = start - MAX_GAP, end + MAX_GAP
    found = work.between(connection, (start, end), settings.scripts_are_attended, query.filter, query.gap)
    clients = backend.read_clients(connection)

    labels = inputs.session_labels(connection, {part.session_id for part in found.evidence}, clients.projects)
    # A title goes to whoever is billed its session's first minute.
    since = min([start, *(label.first_minute for label in labels.values())])
    earlier = corrections.of_time(connection, (since, end))
    # A statement in another time zone has other dates.
    notes = corrections.notes(connection, period.first - timedelta(2), period.last + timedelta(2))
    has_older = any(row.has_earlier_defaults for row in closed)
    return Inputs(
        work=found.work,
        clients=clients,
        descriptions=Descriptions(clients, labels, [*earlier, *notes]),
        closed=[*map(Closed.of, closed)],
        swept=retention.swept_times(connection, query.filter.person),
        evidence=found.evidence,
        corrections=found.corrections,
        gap=query.gap,
        statement_count=statements.count(connection),
        now=backend.clock() // MINUTE,
        unaffected=statements.unaffected_by_defaults(connection) if has_older else statements.Unaffected(),
        set_by_hand=settings.set_by_hand,
    )


async def period_of(backend: LocalBackend, span: Span, zone: ZoneInfo) -> Period:
    """The days of this span on which there can be any time."""
    now = backend.clock() // MINUTE
    latest = now + DAYS_AHEAD * MINUTES_A_DAY
    first_stored = await backend.store.read(inputs.first_minute)
    # An open start goes back only as far as there is time.
    start = min(span[0] or first_stored or now, latest)
    end = max(min(span[1] - 1, latest), start)
    last = local_time(end, zone).date()
    return Period(max(local_time(start, zone).date(), last - timedelta(MAX_DAYS)), last, zone)


def whole_months(period: Period) -> Period:
    _, days = calendar.monthrange(period.last.year, period.last.month)
    return Period(period.first.replace(day=1), period.last.replace(day=days), period.zone)


def budgets_of(bills: Iterable[Bill], everyone: Clients, months: Period) -> list[Budget]:
    """Each client's budget in each of these months. Together, the bills must have all their days."""
    billed = Counter[tuple[str, date]]()
    for bill in bills:
        for line in chain(bill.lines, *bill.late_lines.values()):
            billed[line.row.client, line.row.date.replace(day=1)] += line.row.billed_minutes
    firsts = [day for day in months.dates if day.day == 1]
    return [
        Budget(name, f"{first:%Y-%m}", terms.budget_hours, billed[name, first])
        for name, terms in sorted(everyone.terms.items())
        if terms.budget_hours
        for first in firsts
    ]
