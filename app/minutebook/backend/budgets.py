"""Budgets. One counts everyone's time of a whole calendar month, on the client's own terms."""

import calendar
from collections import Counter
from datetime import date

from minutebook.backend.billing import BillingContext
from minutebook.billing.calculation.bill import Bill, work_out
from minutebook.billing.client_terms import client_terms
from minutebook.billing.clients import Clients
from minutebook.billing.terms import Options
from minutebook.models import Budget
from minutebook.store.billing import clients
from minutebook.timeline.period import Period, choose_period


class BudgetMethods(BillingContext):
    async def budgets(self, day: date | None = None, *, tz: str | None = None) -> list[Budget]:
        one_day = choose_period(self.clock(), self.settings.zone(tz), last=day, default_days=1)
        return await self.budgets_around(one_day)

    async def budgets_around(self, period: Period, client: str | None = None) -> list[Budget]:
        """Those of each month that the period touches. They cover everyone's time, so a member gets none."""
        everyone = client_terms(self.settings, await self.store.read(clients.every))
        has_one = any(terms.budget_hours for name, terms in everyone.items() if client in (None, name))
        if self.caller.member or not has_one:
            return []
        query = self.query_for(whole_months(period))
        return await self.with_inputs(
            query,
            lambda inputs: budgets_of(
                work_out(inputs, query, Options(client, only_sums=True)), inputs.clients, query.period
            ),
        )


def whole_months(period: Period) -> Period:
    _, days = calendar.monthrange(period.last.year, period.last.month)
    return Period(period.first.replace(day=1), period.last.replace(day=days), period.zone)


def budgets_of(bill: Bill, everyone: Clients, months: Period) -> list[Budget]:
    billed = Counter[tuple[str, date]]()
    for line in (*bill.lines, *(line for lines in bill.late_lines.values() for line in lines)):
        billed[line.row.client, line.row.date.replace(day=1)] += line.row.billed_minutes
    firsts = [day for day in months.dates if day.day == 1]
    return [
        Budget(name, f"{first:%Y-%m}", terms.budget_hours, billed[name, first])
        for name, terms in sorted(everyone.terms.items())
        if terms.budget_hours
        for first in firsts
    ]
