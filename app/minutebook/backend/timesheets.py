"""Timesheets, and what the agents cost."""

import calendar
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Unpack
from zoneinfo import ZoneInfo

from minutebook.backend.billing import BillingContext
from minutebook.billing.calculation.bill import Bill, refuse_ties, work_out
from minutebook.billing.calculation.timesheet import timesheet
from minutebook.billing.checks.finding import find_checks, unread_saves
from minutebook.billing.exports import formats
from minutebook.billing.exports.spreadsheets import by_ticket
from minutebook.billing.inputs import Inputs, client_terms
from minutebook.billing.records import Closed, Line
from minutebook.billing.terms import Options
from minutebook.common.clock import MINUTE, local_time
from minutebook.common.ids import check_session_id
from minutebook.common.text import duration, file_name
from minutebook.errors import InvalidInput
from minutebook.models import Account, Budget, ExpiringTime, TicketTime, Timesheet, UsageKey, UsageReport
from minutebook.models.queries import Range, TimesheetRange, names_days
from minutebook.models.reports import Download
from minutebook.models.timesheet import ExportFormat, messages
from minutebook.store.billing import clients, inputs as stored_inputs
from minutebook.timeline.period import Period, choose_period
from minutebook.timeline.work import Query
from minutebook.usage.costs import spending_by_ticket, usage_report
from minutebook.usage.spending import Spending, add_up_spending

_WARNING_DAYS = 14


class TimesheetMethods(BillingContext):
    async def timesheet(self, **asked: Unpack[TimesheetRange]) -> Timesheet:
        query = self.query(asked)
        sheet, _ = await self._timesheet(query, self._options(asked))
        spending = await self.calculate(
            lambda connection: stored_inputs.read_usage(connection, query, None),
            lambda stored: spending_by_ticket(stored, self.settings, query),
        )
        budgets = {
            budget.client: budget for budget in await self._budgets(query.period.last, query.period.zone)
        }
        for account in sheet.clients:
            account.budget = budgets.get(account.client)
            if own := spending.get(account.client):
                _add_costs(account, own)
        undivided = sum(row.billed_minutes for row in sheet.rows if row.tickets is None)
        if undivided and asked.get("by") == "ticket":
            sheet.notices.append(
                f"The tickets leave out {duration(undivided)} that an earlier release closed."
            )
        return sheet

    async def budgets(self, day: date | None = None, *, tz: str | None = None) -> list[Budget]:
        period = choose_period(self.clock(), self.settings.zone(tz), last=day)
        return await self._budgets(period.last, period.zone)

    async def _budgets(self, day: date, zone: ZoneInfo) -> list[Budget]:
        """Those of that day's month. They cover everyone's time, so a member gets none."""
        everyone = (
            {} if self.caller.member else client_terms(self.settings, await self.store.read(clients.every))
        )
        hours = {name: terms.budget_hours for name, terms in sorted(everyone.items()) if terms.budget_hours}
        if not hours:
            return []
        last = day.replace(day=calendar.monthrange(day.year, day.month)[1])
        query = self.query_for(Period(day.replace(day=1), last, zone))
        bill = await self.with_inputs(query, lambda inputs: work_out(inputs, query, Options()))
        billed = Counter[str]()
        for line in (*bill.lines, *(line for lines in bill.late_lines.values() for line in lines)):
            billed[line.row.client] += line.row.billed_minutes
        return [Budget(name, f"{day:%Y-%m}", own, billed[name]) for name, own in hours.items()]

    async def timesheet_file(
        self, form: ExportFormat = "csv", *, email: str | None = None, **asked: Unpack[TimesheetRange]
    ) -> Download:
        query = self.query(asked)
        period = query.period
        if asked.get("by") == "ticket":
            if form != "csv":
                raise InvalidInput("Toggl and Kimai take days. By ticket, the format is `csv` or `json`.")
            sheet = await self.timesheet(**asked)
            name = file_name(["tickets", asked.get("client"), period.first, period.last], "csv")
            return Download(by_ticket(sheet.clients).encode(), name, messages(sheet.checks, sheet.notices))
        sheet, bill = await self._timesheet(query, self._options(asked))
        export = formats.write(bill, form, period.zone, email)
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

    async def _timesheet(self, query: Query, options: Options) -> tuple[Timesheet, Bill]:
        gaps = await self.gaps(query)

        def calculate(inputs: Inputs) -> tuple[Timesheet, Bill]:
            reopened = [
                statement
                for statement in inputs.closed
                if self._asks_for_other_terms(statement, query, options)
            ]
            bill = work_out(inputs, query, options, {statement.original_id for statement in reopened})
            refuse_ties(bill, options)
            sheet = timesheet(bill, inputs.clients, options, find_checks(bill, inputs, gaps, query, options))
            sheet.notices[:0] = _not_the_statement(reopened, query.period, options.client)
            sheet.notices += unread_saves(bill, gaps)
            return sheet, bill

        sheet, bill = await self.with_inputs(query, calculate)
        if notice := await self.retention_notice(query.period):
            sheet.notices.append(notice)
        person = query.filter.person
        if person and not (sheet.rows or self.caller.member):
            sheet.notices += await self.unknown_person(person)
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

    async def expiring(self) -> list[ExpiringTime]:
        settings = self.settings
        if not settings.retention_days:
            return []
        zone = settings.zone()
        kept_for = timedelta(settings.retention_days)
        oldest = local_time(self.clock() // MINUTE, zone).date() - kept_for
        query = self.query_for(Period(oldest, oldest + timedelta(_WARNING_DAYS), zone))
        bill = await self.with_inputs(query, lambda inputs: work_out(inputs, query, Options()))
        late = [line for lines in bill.late_lines.values() for line in lines]
        by_client: defaultdict[str, list[Line]] = defaultdict(list)
        for line in (*bill.lines, *late):
            if line.is_paying and not line.row.statement and _minutes_that_expire(line) > 0:
                by_client[line.row.client].append(line)
        found = []
        for client, lines in sorted(by_client.items()):
            first = min(line.row.date for line in lines)
            found.append(ExpiringTime(client, sum(map(_minutes_that_expire, lines)), first, first + kept_for))
        return found

    async def usage(
        self,
        by: UsageKey = "client",
        *,
        session_id: str | None = None,
        client: str | None = None,
        **asked: Unpack[Range],
    ) -> UsageReport:
        query = self.query(asked)
        if session_id:
            await self.require_own_session(session_id)
            check_session_id(session_id)
            query = query if names_days(asked) else query.for_all_time()
        report = await self.calculate(
            lambda connection: stored_inputs.read_usage(connection, query, session_id),
            lambda stored: usage_report(stored, self.settings, query, by, client),
        )
        if not session_id and (notice := await self.retention_notice(query.period)):
            report.notices.append(notice)
        return report


def _add_costs(account: Account, tickets: Mapping[str, Spending]) -> None:
    whole = add_up_spending(tickets.values())
    account.cost_usd = whole.cost_usd
    account.unpriced_requests = whole.unpriced_requests
    account.underpriced_requests = whole.underpriced_requests
    known = {time.ticket or "": time for time in account.tickets}
    for ticket, spending in sorted(tickets.items()):
        # An agent may have worked on a ticket that has none of the billed time.
        if ticket not in known:
            account.tickets.append(known.setdefault(ticket, TicketTime(ticket or None, 0, 0)))
        own = add_up_spending([spending])
        known[ticket].cost_usd = own.cost_usd
        known[ticket].cost_is_short = bool(own.unpriced_requests or own.underpriced_requests)


def _minutes_that_expire(line: Line) -> int:
    """A line's minutes that retention can take. Added time never expires."""
    return round(line.exact) - (line.row.added_minutes or 0)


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
