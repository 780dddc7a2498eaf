"""Closing a client's period, or a supplement: draft it from one snapshot, and freeze that."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from minutebook.backend.billing import budgets_of, inputs_of, read_gaps, read_inputs, whole_months
from minutebook.backend.local import LocalBackend
from minutebook.billing.calculation.bill import work_out
from minutebook.billing.checks.of_lines import budget_check
from minutebook.billing.client_terms import client_terms
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.billing.statements import answers, documents, drafts, extras
from minutebook.billing.statements.drafts import Draft, Sender
from minutebook.billing.terms import Options
from minutebook.calls.billing import Supplement
from minutebook.common.cancellation import in_thread
from minutebook.common.clock import ZONES_APART
from minutebook.common.text import counted
from minutebook.errors import InvalidInput
from minutebook.models import Closing, NewStatement, Statement, TokenTerms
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


async def preview_statement(backend: LocalBackend, asked: NewStatement) -> Statement:
    return await _preview(backend, partial(_read_period, backend, asked), asked)


async def close_statement(backend: LocalBackend, asked: NewStatement) -> Statement:
    return await _close(backend, partial(_read_period, backend, asked), asked)


async def preview_supplement(backend: LocalBackend, asked: Supplement) -> Statement:
    return await _preview(backend, partial(_read_supplement, backend, asked.statement_id), asked)


async def supplement_statement(backend: LocalBackend, asked: Supplement) -> Statement:
    return await _close(backend, partial(_read_supplement, backend, asked.statement_id), asked)


async def _preview(backend: LocalBackend, read_subject: _ReadSubject, closing: Closing) -> Statement:
    draft = await _draft(backend, read_subject, closing)
    _, answer = await in_thread(partial(_as_statement, backend, draft, 0))
    return answer


async def _close(backend: LocalBackend, read_subject: _ReadSubject, closing: Closing) -> Statement:
    """Store a statement. It is drafted without the write lock, and again if another came in between."""
    while True:
        draft = await _draft(backend, read_subject, closing)
        drafts.require_reviewed(draft, closing)
        closed, answer = await in_thread(partial(_as_statement, backend, draft, draft.seen.closed + 1))
        html = await in_thread(partial(documents.html, answer, closed.frozen))
        csv = await in_thread(partial(documents.spreadsheet, answer))
        if await backend.store.write(statements.add, closed.row, html, csv, draft.seen):
            await backend.own_backups().after("closing")
            return answer


def _as_statement(backend: LocalBackend, draft: Draft, statement_id: int) -> tuple[Closed, Statement]:
    closed = drafts.as_closed(draft, statement_id, backend.clock())
    answer = answers.in_full(closed, draft.notices, draft.checks)
    answer.version = draft.version
    return closed, answer


def _read_period(backend: LocalBackend, new: NewStatement, connection: Any) -> _Subject:
    period = _period_to_close(backend, new)
    start, end = period.span
    near = statements.in_force(connection, (start - ZONES_APART, end + ZONES_APART))
    own = [Closed.of(row) for row in near if row.client == new.client]
    query = backend.query_for(drafts.adjoining(period, own))
    gaps = read_gaps(backend, connection, with_swept_days(connection, query))
    sender = _sender(new, statements.latest(connection))
    return _Subject(new.client, query, partial(drafts.draft_statement, new.client, sender, gaps))


def _read_supplement(backend: LocalBackend, statement_id: int, connection: Any) -> _Subject:
    closed = Closed.of(statements.get(connection, statement_id))
    query = backend.query_for(closed.frozen.period)
    return _Subject(closed.row.client, query, partial(drafts.draft_supplement, statement_id))


def _period_to_close(backend: LocalBackend, new: NewStatement) -> Period:
    zone = backend.settings.zone(new.tz)
    today = choose_period(backend.clock(), zone).last
    period = choose_period(backend.clock(), zone, first=new.first, last=new.last)
    if period.last > today:
        raise InvalidInput(f"A statement can't reach past today, {today}.", "invalid_range")
    if period.span[0] < 0:
        raise InvalidInput("A statement can't begin before 1970.", "invalid_range")
    return period


async def _draft(backend: LocalBackend, read_subject: _ReadSubject, closing: Closing) -> Draft:
    return await backend.calculate(
        partial(_read, backend, read_subject, closing), partial(_draft_from, backend, closing)
    )


def _read(backend: LocalBackend, read_subject: _ReadSubject, closing: Closing, connection: Any) -> _Snapshot:
    subject = read_subject(connection)
    stored = read_inputs(backend, connection, subject.query)
    terms = client_terms(backend.settings, stored.clients).get(subject.client)
    budget = None
    if terms and terms.budget_hours:
        months = backend.query_for(whole_months(subject.query.period))
        of_months = stored if months == subject.query else read_inputs(backend, connection, months)
        budget = terms.budget_hours, months, of_months
    made = requests.between(connection, subject.query) if closing.tokens else None
    return _Snapshot(subject, stored, budget, made)


def _draft_from(backend: LocalBackend, closing: Closing, snapshot: _Snapshot) -> Draft:
    inputs = inputs_of(backend, snapshot.inputs)
    draft = snapshot.subject.draft(snapshot.subject.query, inputs)
    draft.frozen.extras = [extras.checked(extra, draft.frozen.terms) for extra in closing.extras]
    if snapshot.budget:
        _hold_to_budget(backend, draft, closing.write_down, *snapshot.budget)
    if closing.write_down and not draft.frozen.written_down:
        draft.notices.append("No hour is over a budget, so there is nothing to write down.")
    if closing.tokens and snapshot.requests:
        _pass_tokens_on(backend, draft, closing.tokens, snapshot.requests, snapshot.inputs, inputs)
    drafts.require_something(draft)
    return draft


def _hold_to_budget(
    backend: LocalBackend, draft: Draft, writes_down: bool, hours: float, months: Query, stored: StoredInputs
) -> None:
    frozen = draft.frozen
    client, inputs = frozen.terms.client, inputs_of(backend, stored)
    used = extras.used_of_budget(client, frozen.first, months, inputs)
    by_month = extras.over_the_budget(frozen.lines, hours, used)
    if writes_down:
        extras.write_down(frozen, hours, by_month)
    elif by_month:
        bill = work_out(inputs, months, Options(client, only_sums=True))
        for budget in budgets_of([bill], inputs.clients, months.period):
            if budget.client == client and (over := by_month.get(budget.month)):
                minutes = sum(each.minutes for each in over)
                # Next to a statement in another time zone, it may have hours of another month.
                budget.billed_minutes = max(budget.billed_minutes, round(hours * 60) + minutes)
                check = budget_check(budget, [each.line for each in over])
                check.minutes = minutes
                draft.checks.append(check)


def _pass_tokens_on(
    backend: LocalBackend,
    draft: Draft,
    terms: TokenTerms,
    made: FoundRequests,
    stored: StoredInputs,
    inputs: Inputs,
) -> None:
    spent = cost_to_pass_on(draft, made, stored.found, inputs, backend.settings)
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
