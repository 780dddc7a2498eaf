"""Timesheets."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from minutebook.backend.budgets import BudgetMethods, budgets_of, whole_months
from minutebook.billing.calculation.bill import Bill, refuse_ties, work_out
from minutebook.billing.calculation.timesheet import timesheet
from minutebook.billing.checks.finding import find_checks
from minutebook.billing.checks.of_lines import over_budget
from minutebook.billing.clients import Clients
from minutebook.billing.exports import formats
from minutebook.billing.exports.spreadsheets import by_person, by_ticket
from minutebook.billing.records import Closed
from minutebook.billing.terms import Options
from minutebook.common.cancellation import in_thread
from minutebook.common.text import duration, file_name
from minutebook.errors import InvalidInput
from minutebook.models import Account, Timesheet
from minutebook.models.queries import TimesheetRange
from minutebook.models.reports import Download
from minutebook.models.timesheet import ExportFormat, messages
from minutebook.store.billing.gaps import Gaps
from minutebook.store.billing.inputs import StoredInputs
from minutebook.store.reports import requests
from minutebook.store.reports.requests import FoundRequests
from minutebook.store.reports.swept import with_swept_days
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query
from minutebook.usage.costs import add_costs

# By what a row is: the file's name, and its writer.
_TABLES: dict[str | None, tuple[str, Callable[[list[Account]], str]]] = {
    "ticket": ("tickets", by_ticket),
    "person": ("people", by_person),
}


class TimesheetMethods(BudgetMethods):
    async def timesheet(self, **asked: Unpack[TimesheetRange]) -> Timesheet:
        query = self.query(asked)
        sheet, _ = await self._timesheet(query, self._options(asked), with_costs=True)
        undivided = sum(row.billed_minutes for row in sheet.rows if row.tickets is None)
        if undivided and asked.get("by") == "ticket":
            sheet.notices.append(
                f"The tickets leave out {duration(undivided)} that an earlier release closed."
            )
        return sheet

    async def _add_budgets(
        self, sheet: Timesheet, bill: Bill, everyone: Clients, query: Query, options: Options
    ) -> None:
        """Give each client its budget of the last month, and check the months that have open days."""
        with_one = {name for name, terms in everyone.terms.items() if terms.budget_hours}
        rows = [row for row in sheet.rows if row.client in with_one]
        if self.caller.member or not rows:
            return
        period = query.period
        first_open = min((row.date for row in rows if not row.statement), default=period.last)
        is_plain = options == Options(options.client, with_tickets=True)
        if is_plain and query == self.query_for(whole_months(period)):
            budgets = await in_thread(partial(budgets_of, bill, everyone, period))
        else:
            budgets = await self.budgets_around(Period(first_open, period.last, period.zone), options.client)
        latest = {budget.client: budget for budget in budgets}
        for account in sheet.clients:
            account.budget = latest.get(account.client)
        sheet.checks += over_budget(bill, budgets)

    async def timesheet_file(
        self, form: ExportFormat = "csv", *, email: str | None = None, **asked: Unpack[TimesheetRange]
    ) -> Download:
        query = self.query(asked)
        period = query.period
        if (by := asked.get("by")) in _TABLES:
            if form != "csv":
                raise InvalidInput(f"Toggl and Kimai take days. By {by}, the format is `csv` or `json`.")
            title, write = _TABLES[by]
            sheet = await self.timesheet(**asked)
            name = file_name([title, asked.get("client"), period.first, period.last], "csv")
            text = await in_thread(partial(write, sheet.clients))
            return Download(text.encode(), name, messages(sheet.checks, sheet.notices))
        sheet, bill = await self._timesheet(query, self._options(asked))
        export = await in_thread(partial(formats.write, bill, form, period.zone, email))
        name = file_name(
            [
                "timesheet",
                asked.get("client"),
                asked.get("person"),
                period.first,
                period.last,
                form != "csv" and form,
            ],
            "csv",
        )
        return Download(export.content, name, messages(sheet.checks, [*export.notices, *sheet.notices]))

    def _options(self, asked: TimesheetRange) -> Options:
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
            for_member=self.caller.member is not None,
            with_tickets=True,
        )

    async def _timesheet(
        self, query: Query, options: Options, with_costs: bool = False
    ) -> tuple[Timesheet, Bill]:
        def read(connection: Any) -> tuple[StoredInputs, Gaps, FoundRequests | None, Query]:
            with_totals = with_swept_days(connection, query)
            made = requests.between(connection, with_totals) if with_costs else None
            return (
                self.read_inputs(connection, query),
                self.read_gaps(connection, with_totals),
                made,
                with_totals,
            )

        def calculate(
            found: tuple[StoredInputs, Gaps, FoundRequests | None, Query],
        ) -> tuple[Timesheet, Bill, Clients]:
            stored, gaps, made, with_totals = found
            inputs = self.inputs_of(stored)
            reopened = [
                statement
                for statement in inputs.closed
                if self._asks_for_other_terms(statement, query, options)
            ]
            bill = work_out(inputs, query, options, {statement.original_id for statement in reopened})
            refuse_ties(bill, options)
            sheet = timesheet(bill, inputs.clients, options, find_checks(bill, inputs, gaps, query, options))
            sheet.notices[:0] = _not_the_statement(reopened, query.period, options.client)
            if made:
                add_costs(sheet.clients, made, stored.found, inputs, self.settings, with_totals)
            return sheet, bill, inputs.clients

        sheet, bill, everyone = await self.calculate(read, calculate)
        await self._add_budgets(sheet, bill, everyone, query, options)
        sheet.notices += await self.notices_for(query, "minutes to bill", is_a_bill=True)
        return sheet, bill

    def _asks_for_other_terms(self, statement: Closed, query: Query, options: Options) -> bool:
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
            or query.gap not in (self.settings.gap_minutes, terms.gap)
        )


def _not_the_statement(reopened: list[Closed], period: Period, client: str | None) -> list[str]:
    start, end = period.span
    numbers = [
        str(statement.row.id)
        for statement in reopened
        if client in (None, statement.row.client) and statement.span[0] < end and statement.span[1] > start
    ]
    if not numbers:
        return []
    return [
        f"This is a fresh calculation with other filters or terms, and isn't statement {', '.join(numbers)}."
    ]
