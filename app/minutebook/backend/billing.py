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
from minutebook.billing.inputs import Inputs
from minutebook.common.clock import MINUTE, MINUTES_A_DAY, local_time
from minutebook.common.values import MAX_DAYS
from minutebook.models import Budget
from minutebook.store.billing import inputs
from minutebook.store.billing.inputs import Gaps
from minutebook.timeline.minute_sets import Span
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query

T = TypeVar("T")


async def with_inputs(backend: LocalBackend, query: Query, work_out: Callable[[Inputs], T]) -> T:
    """Calculate from all that a bill for this query depends on."""
    return await backend.calculate(
        lambda connection: read_inputs(backend, connection, query),
        lambda stored: work_out(inputs_of(backend, stored)),
    )


async def with_totals(backend: LocalBackend, query: Query, work_out: Callable[[Inputs, Query], T]) -> T:
    """Calculate from a bill's inputs, for a report. `work_out` gets a query that has the swept days."""
    return await backend.calculate_with_totals(
        query,
        partial(read_inputs, backend),
        lambda stored, whole: work_out(inputs_of(backend, stored), whole),
    )


def read_inputs(backend: LocalBackend, connection: Any, query: Query) -> inputs.StoredInputs:
    return inputs.read(connection, query, backend.settings.scripts_are_attended)


def inputs_of(backend: LocalBackend, stored: inputs.StoredInputs) -> Inputs:
    return Inputs.of(stored, backend.settings, backend.clock())


def read_gaps(backend: LocalBackend, connection: Any, query: Query) -> Gaps:
    """What the checks need, beside the inputs. The query must have its swept days."""
    return inputs.read_gaps(connection, query, backend.settings, backend.clock())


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
