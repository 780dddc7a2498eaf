"""Timesheets, budgets and the summary. A timesheet is one snapshot, worked out once."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple, TypeVar

from minutebook.backend.billing import budgets_of, read_inputs, whole_months, with_inputs
from minutebook.backend.local import LocalBackend
from minutebook.billing import exports
from minutebook.billing.calculation.bill import Bill, refuse_ties, work_out
from minutebook.billing.calculation.timesheet import as_timesheet
from minutebook.billing.checks import find_checks, over_budget
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.billing.terms import Options, client_terms
from minutebook.calls.reports import BudgetMonth, SummaryQuery, TimesheetExport
from minutebook.common.text import file_name
from minutebook.errors import InvalidInput
from minutebook.models import Account, Budget, BudgetList, ClientTerms, Summary, Timesheet
from minutebook.models.queries import TimesheetRange
from minutebook.models.reports import Download
from minutebook.reports.summary import summarize
from minutebook.store.billing import clients
from minutebook.store.billing.inputs import Gaps, read_gaps
from minutebook.store.reports import requests
from minutebook.store.reports.requests import FoundRequests
from minutebook.store.reports.swept import with_swept_days
from minutebook.timeline.period import Period, choose_period
from minutebook.timeline.work import Query
from minutebook.usage.costs import costs_by_client

T = TypeVar("T")

# By what a row is: the file's name, and its writer.
_TABLES: dict[str | None, tuple[str, Callable[[list[Account]], str]]] = {
    "ticket": ("tickets", exports.by_ticket),
    "person": ("people", exports.by_person),
}


class _Snapshot(NamedTuple):
    # With its swept days.
    query: Query
    inputs: Inputs
    gaps: Gaps
    requests: FoundRequests | None
    notices: list[str]
    # A budget counts whole months, on the client's own terms. These are the days that the bill can't give it.
    for_budgets: list[tuple[Query, Inputs]]


async def timesheet(backend: LocalBackend, asked: TimesheetRange) -> Timesheet:
    options = _options(backend, asked)
    return await with_sheet(backend, backend.query(asked), options, lambda sheet, _: sheet, with_costs=True)


async def timesheet_file(backend: LocalBackend, asked: TimesheetExport) -> Download:
    query = backend.query(asked)
    period = query.period
    form = asked.get("format") or "csv"
    assert form != "json"
    table = _TABLES.get(asked.get("by"))
    if table and form != "csv":
        raise InvalidInput(
            f"The format `{form}` has its own rows. By {asked['by']}, the format is `csv` or `json`."
        )

    def as_file(sheet: Timesheet, bill: Bill) -> Download:
        warnings = [check.message for check in sheet.checks]
        if table:
            title, write = table
            name = [title, asked.get("client"), period.first, period.last]
            content = write(sheet.clients).encode()
        else:
            name = ["timesheet", asked.get("client"), asked.get("person"), period.first, period.last]
            name += [] if form == "csv" else [form]
            export = exports.write(bill, form, period.zone, asked.get("email"))
            content = export.content
            warnings += export.notices
        return Download(content, file_name(name, "csv"), list(dict.fromkeys([*warnings, *sheet.notices])))

    return await with_sheet(backend, query, _options(backend, asked), as_file, with_costs=bool(table))


def _options(backend: LocalBackend, asked: TimesheetRange) -> Options:
    roundings = {asked.get("round"), asked.get("round_to")} - {None}
    if len(roundings) > 1:
        raise InvalidInput("`round` and `round_to` are the same parameter. Give one of them.")
    return Options(
        client=asked.get("client") or None,
        basis=asked.get("basis"),
        round_to=next(iter(roundings), None),
        overlap=asked.get("overlap") or "split",
        include_unattended=bool(asked.get("include_unattended")),
        include_estimated=bool(asked.get("include_estimated")),
        for_member=backend.caller.member is not None,
        with_tickets=True,
    )


async def with_sheet(
    backend: LocalBackend,
    query: Query,
    options: Options,
    answer: Callable[[Timesheet, Bill], T],
    with_costs: bool = False,
) -> T:
    """Make an answer from a timesheet and its bill, in the thread that works them out.

    Even freeing a bill of years would hold the server's loop up.
    """
    period = query.period
    months = whole_months(period)
    is_plain = query == backend.query_for(period) and options == Options(options.client, with_tickets=True)

    def read(connection: Any) -> _Snapshot:
        whole = with_swept_days(connection, query)
        inputs = read_inputs(backend, connection, query)
        lacking = _around(period, months) if is_plain else [months]
        needed = lacking if _has_a_budget(backend, inputs.clients.terms, options.client) else []
        return _Snapshot(
            whole,
            inputs,
            read_gaps(connection, whole, backend.settings, backend.clock()),
            requests.between(connection, whole) if with_costs else None,
            backend.notices(connection, query, "minutes to bill", is_a_bill=True),
            [(each, read_inputs(backend, connection, each)) for each in map(backend.query_for, needed)],
        )

    def calculate(found: _Snapshot) -> T:
        inputs = found.inputs
        reopened = [each for each in inputs.closed if _has_other_terms(backend, each, query, options)]
        bill = work_out(inputs, query, options, {statement.original_id for statement in reopened})
        refuse_ties(bill, options)

        sums = Options(options.client, only_sums=True)
        others = [work_out(its_inputs, days, sums) for days, its_inputs in found.for_budgets]
        bills = [bill, *others] if is_plain else others
        used = [] if options.for_member else budgets_of(bills, inputs.clients, months)
        costs = {}
        if found.requests:
            costs = costs_by_client(found.requests, inputs, backend.settings, found.query)
        checks = [*find_checks(bill, inputs, found.gaps, query, options), *over_budget(bill, used)]
        notices = [*_not_the_statement(reopened, period, options.client), *found.notices]
        return answer(as_timesheet(bill, inputs.clients, options, checks, notices, used, costs), bill)

    return await backend.calculate(read, calculate)


def _around(period: Period, months: Period) -> list[Period]:
    """The days of these months before the period, and those after it."""
    before = Period(months.first, period.first - timedelta(1), period.zone)
    after = Period(period.last + timedelta(1), months.last, period.zone)
    return [days for days in (before, after) if days.first <= days.last]


def _has_a_budget(
    backend: LocalBackend, everyone: Mapping[str, ClientTerms], client: str | None = None
) -> bool:
    """A budget covers everyone's time, so a member sees none."""
    asked = (terms for name, terms in everyone.items() if client in (None, name))
    return not backend.caller.member and any(terms.budget_hours for terms in asked)


def _has_other_terms(backend: LocalBackend, statement: Closed, query: Query, options: Options) -> bool:
    terms = statement.frozen.terms
    filter = query.filter
    return bool(
        filter.project
        or filter.agent
        or filter.machine
        or options.include_unattended
        or options.include_estimated
        or options.overlap != "split"
        or options.basis not in (None, terms.basis)
        or options.round_to not in (None, terms.round_to)
        or query.gap not in (backend.settings.gap_minutes, terms.gap)
    )


def _not_the_statement(reopened: list[Closed], period: Period, client: str | None) -> list[str]:
    numbers = [
        str(statement.row.id)
        for statement in reopened
        if client in (None, statement.row.client) and statement.overlaps(period.span)
    ]
    if not numbers:
        return []
    return [
        f"This is a fresh calculation with other filters or terms, and isn't statement {', '.join(numbers)}."
    ]


async def budgets(backend: LocalBackend, asked: BudgetMonth) -> BudgetList:
    day = choose_period(backend.clock(), backend.settings.zone(asked.tz), last=asked.day, default_days=1)
    if not _has_a_budget(backend, client_terms(backend.settings, await backend.store.read(clients.every))):
        return BudgetList([])
    query = backend.query_for(whole_months(day))

    def add_up(inputs: Inputs) -> list[Budget]:
        return budgets_of([work_out(inputs, query, Options(only_sums=True))], inputs.clients, query.period)

    return BudgetList(await with_inputs(backend, query, add_up))


async def summary(backend: LocalBackend, asked: SummaryQuery) -> Summary:
    # Whoever has a token of their own means their own work, also as an admin.
    asked["person"] = asked.get("person") or backend.caller.person
    query = backend.query(asked)

    def calculate(inputs: Inputs, query: Query) -> Summary:
        by = asked.get("by") or "day"
        return summarize(inputs.work, query, by, inputs.descriptions.title, inputs.clients.ticket_keys_of)

    found = await backend.calculate_with_totals(query, partial(read_inputs, backend), calculate)
    found.notice = await backend.notice_for(query)
    return found
