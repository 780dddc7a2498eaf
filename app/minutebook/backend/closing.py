"""Closing a client's period, or a supplement: draft it from one snapshot, and freeze that."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple, Unpack

from minutebook.backend.billing import BillingContext
from minutebook.backend.budgets import budgets_of, whole_months
from minutebook.billing.calculation.bill import work_out
from minutebook.billing.checks.of_lines import budget_check
from minutebook.billing.client_terms import client_terms
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.billing.statements import answers, documents, drafts, extras
from minutebook.billing.statements.drafts import Draft, Sender
from minutebook.billing.terms import Options
from minutebook.common.cancellation import in_thread
from minutebook.common.clock import ZONES_APART
from minutebook.common.text import counted
from minutebook.errors import InvalidInput
from minutebook.models import Closing, NewStatement, Statement, TokenTerms
from minutebook.models.billing import ClosingOptions, StatementOptions, closing_of, new_statement
from minutebook.store.billing import statements
from minutebook.store.billing.inputs import StoredInputs
from minutebook.store.reports import requests
from minutebook.store.reports.requests import FoundRequests
from minutebook.store.reports.swept import with_swept_days
from minutebook.timeline.period import Period, choose_period
from minutebook.timeline.work import Query
from minutebook.usage.passing_on import cost_to_pass_on


class _Subject(NamedTuple):
    """What is to be closed."""

    client: str
    query: Query
    draft: Callable[[Query, Inputs], Draft]


class _Snapshot(NamedTuple):
    subject: _Subject
    inputs: StoredInputs
    # For a client with a budget: its hours, and the whole months around the period.
    budget: tuple[float, Query, StoredInputs] | None
    # If the tokens are to be passed on.
    requests: FoundRequests | None


_ReadSubject = Callable[[Any], _Subject]


class ClosingMethods(BillingContext):
    async def preview_statement(
        self, client: str, first: date, last: date, **options: Unpack[StatementOptions]
    ) -> Statement:
        new = new_statement(client, first, last, options)
        return await self._preview(partial(self._read_period, new), new)

    async def close_statement(
        self, client: str, first: date, last: date, **options: Unpack[StatementOptions]
    ) -> Statement:
        new = new_statement(client, first, last, options)
        return await self._close(partial(self._read_period, new), new)

    async def preview_supplement(self, statement_id: int, **options: Unpack[ClosingOptions]) -> Statement:
        return await self._preview(partial(self._read_supplement, statement_id), closing_of(options))

    async def supplement_statement(self, statement_id: int, **options: Unpack[ClosingOptions]) -> Statement:
        return await self._close(partial(self._read_supplement, statement_id), closing_of(options))

    async def _preview(self, read_subject: _ReadSubject, closing: Closing) -> Statement:
        draft = await self._draft(read_subject, closing)
        _, answer = await in_thread(partial(self._as_statement, draft, 0))
        return answer

    async def _close(self, read_subject: _ReadSubject, closing: Closing) -> Statement:
        """Store a statement. It is drafted without the write lock, and again if another came in between."""
        while True:
            draft = await self._draft(read_subject, closing)
            drafts.require_reviewed(draft, closing)
            closed, answer = await in_thread(partial(self._as_statement, draft, draft.seen.closed + 1))
            html = await in_thread(partial(documents.html, answer, closed.frozen))
            csv = await in_thread(partial(documents.spreadsheet, answer))
            if await self.store.write(statements.add, closed.row, html, csv, draft.seen):
                await self.back_up_after("closing")
                return answer

    def _as_statement(self, draft: Draft, statement_id: int) -> tuple[Closed, Statement]:
        closed = drafts.as_closed(draft, statement_id, self.clock())
        answer = answers.in_full(closed, draft.notices, draft.checks)
        answer.version = draft.version
        return closed, answer

    def _read_period(self, new: NewStatement, connection: Any) -> _Subject:
        period = self._period_to_close(new)
        start, end = period.span
        near = statements.in_force(connection, (start - ZONES_APART, end + ZONES_APART))
        own = [Closed.of(row) for row in near if row.client == new.client]
        query = self.query_for(drafts.adjoining(period, own))
        gaps = self.read_gaps(connection, with_swept_days(connection, query))
        sender = _sender(new, statements.latest(connection))
        return _Subject(new.client, query, partial(drafts.draft_statement, new.client, sender, gaps))

    def _read_supplement(self, statement_id: int, connection: Any) -> _Subject:
        closed = Closed.of(statements.get(connection, statement_id))
        query = self.query_for(closed.frozen.period)
        return _Subject(closed.row.client, query, partial(drafts.draft_supplement, statement_id))

    def _period_to_close(self, new: NewStatement) -> Period:
        zone = self.settings.zone(new.tz)
        today = choose_period(self.clock(), zone).last
        period = choose_period(self.clock(), zone, first=new.first, last=new.last)
        if period.last > today:
            raise InvalidInput(f"A statement can't reach past today, {today}.", "invalid_range")
        if period.span[0] < 0:
            raise InvalidInput("A statement can't begin before 1970.", "invalid_range")
        return period

    async def _draft(self, read_subject: _ReadSubject, closing: Closing) -> Draft:
        return await self.calculate(
            partial(self._read, read_subject, closing), partial(self._draft_from, closing)
        )

    def _read(self, read_subject: _ReadSubject, closing: Closing, connection: Any) -> _Snapshot:
        subject = read_subject(connection)
        stored = self.read_inputs(connection, subject.query)
        terms = client_terms(self.settings, stored.clients).get(subject.client)
        budget = None
        if terms and terms.budget_hours:
            months = self.query_for(whole_months(subject.query.period))
            of_months = stored if months == subject.query else self.read_inputs(connection, months)
            budget = terms.budget_hours, months, of_months
        made = requests.between(connection, subject.query) if closing.tokens else None
        return _Snapshot(subject, stored, budget, made)

    def _draft_from(self, closing: Closing, snapshot: _Snapshot) -> Draft:
        inputs = self.inputs_of(snapshot.inputs)
        draft = snapshot.subject.draft(snapshot.subject.query, inputs)
        draft.frozen.extras = [extras.checked(extra, draft.frozen.terms) for extra in closing.extras]
        if snapshot.budget:
            self._hold_to_budget(draft, closing.write_down, *snapshot.budget)
        if closing.write_down and not draft.frozen.written_down:
            draft.notices.append("No hour is over a budget, so there is nothing to write down.")
        if closing.tokens and snapshot.requests:
            self._pass_tokens_on(draft, closing.tokens, snapshot.requests, snapshot.inputs, inputs)
        drafts.require_something(draft)
        return draft

    def _hold_to_budget(
        self, draft: Draft, writes_down: bool, hours: float, months: Query, stored: StoredInputs
    ) -> None:
        frozen = draft.frozen
        client, inputs = frozen.terms.client, self.inputs_of(stored)
        used = extras.used_of_budget(client, frozen.first, months, inputs)
        by_month = extras.over_the_budget(frozen.lines, hours, used)
        if writes_down:
            extras.write_down(frozen, hours, by_month)
        elif by_month:
            bill = work_out(inputs, months, Options(client, only_sums=True))
            for budget in budgets_of(bill, inputs.clients, months.period):
                if budget.client == client and (over := by_month.get(budget.month)):
                    minutes = sum(each.minutes for each in over)
                    # Next to a statement in another time zone, it may have hours of another month.
                    budget.billed_minutes = max(budget.billed_minutes, round(hours * 60) + minutes)
                    check = budget_check(budget, [each.line for each in over])
                    check.minutes = minutes
                    draft.checks.append(check)

    def _pass_tokens_on(
        self, draft: Draft, terms: TokenTerms, made: FoundRequests, stored: StoredInputs, inputs: Inputs
    ) -> None:
        spent = cost_to_pass_on(draft, made, stored.found, inputs, self.settings)
        draft.notices.append(extras.pass_tokens_on(draft.frozen, Decimal(spent.cost_usd), terms))
        if short := spent.unpriced_requests + spent.underpriced_requests:
            draft.notices.append(
                f"That lacks the full price of {counted(short, 'request')}. `minutebook usage` says why."
            )


def _sender(new: NewStatement, latest: statements.StatementRow | None) -> Sender:
    """What isn't given is as in the latest statement. Another name doesn't take its address."""
    frozen = Closed.of(latest).frozen if latest else None
    known = Sender(frozen.sender, frozen.sender_address) if frozen else Sender("", "")
    name = known.name if new.sender is None else " ".join(new.sender.split())
    if new.sender_address is None:
        return Sender(name, known.address if name == known.name else "")
    return Sender(name, new.sender_address.strip())
