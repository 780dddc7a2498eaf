"""Usage in the totals of swept days: adding it up for the sweep, and reading it for a report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from itertools import groupby
from typing import Any, cast

from msgspec.structs import astuple, replace

from minutebook.common.clock import local_time
from minutebook.store.ledger.requests import Model
from minutebook.store.reports.requests import StoredRequest
from minutebook.timeline.totals import UsageTotals
from minutebook.timeline.work import Query, Work, stand_in
from minutebook.usage.spending import QUARTER, Spending, Tariffs, add_up_spending


def add_up_by_day(
    requests_by_work: Iterable[tuple[Work, list[StoredRequest]]],
    models: dict[int, Model],
    tariffs: Tariffs,
    query: Query,
    ticket_of: Callable[[Work], str],
) -> dict[tuple[date, str, str], list[UsageTotals]]:
    """By date, project and person."""
    spent: defaultdict[tuple[tuple[date, str, str], tuple[Any, ...]], Spending] = defaultdict(Spending)
    for work, requests in requests_by_work:
        ticket = ticket_of(work)
        for (quarter, model), own in groupby(requests, lambda request: (request[0] // QUARTER, request[1])):
            day = local_time(quarter * QUARTER, query.period.zone).date()
            names = ticket, work.agent, models[model].name, work.billed_to, work.ignored
            spent[(day, work.project, work.person), names].add(own, tariffs)

    found = defaultdict(list)
    for (key, (ticket, agent, model_name, billed_to, ignored)), spending in spent.items():
        sums = cast(Any, astuple(add_up_spending([spending])))
        conditions = sorted(spending.unpriced_conditions())
        found[key].append(UsageTotals(ticket, agent, model_name, billed_to, ignored, sums, conditions))
    return found


def swept_usage(query: Query) -> Iterator[tuple[date, Work, UsageTotals]]:
    """The totals that a query admits, each with its date and a stand-in for its work."""
    for day in () if query.filter.machine else query.swept.days:
        for project in day.projects:
            for usage in project.usage:
                if query.filter.agent in (None, usage.agent):
                    work = stand_in(day.person, project.name)
                    yield day.date, replace(work, agent=usage.agent, billed_to=usage.billed_to), usage
