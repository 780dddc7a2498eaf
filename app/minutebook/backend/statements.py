"""Statements: closing them from one snapshot, and listing, reviewing and voiding them."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from minutebook.backend.billing import budgets_of, read_inputs, whole_months, with_inputs
from minutebook.backend.local import LocalBackend
from minutebook.billing.calculation.bill import work_out
from minutebook.billing.checks import budget_check
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, minutes_of_lines
from minutebook.billing.statements import answers, documents, drafts
from minutebook.billing.statements.changes import changes_of_each
from minutebook.billing.statements.drafts import Draft, Sender
from minutebook.billing.terms import Options
from minutebook.calls.billing import OneStatement, StatementExport, StatementFilter, StatementId, Supplement
from minutebook.common.cancellation import in_thread, until_cancelled
from minutebook.common.clock import ZONES_APART
from minutebook.common.ids import check_session_id
from minutebook.common.text import counted, file_name
from minutebook.config.settings import Settings
from minutebook.errors import InvalidInput
from minutebook.models import Change, Closing, NewStatement, Statement, StatementList, UsageSum
from minutebook.models.reports import Download
from minutebook.store.billing import statements as stored_statements
from minutebook.store.billing.inputs import read_gaps
from minutebook.store.reports import requests
from minutebook.store.reports.requests import FoundRequests
from minutebook.store.reports.swept import with_swept_days
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.period import Period, choose_period
from minutebook.timeline.work import Query, group
from minutebook.usage.spending import Spending, Tariffs, add_up_spending, by_work


async def statements(backend: LocalBackend, asked: StatementFilter) -> StatementList:
    named = check_session_id(asked.session_id) if asked.session_id else None
    every = await backend.calculate(
        lambda connection: stored_statements.every(connection, named),
        lambda rows: [Closed.of(row) for row in until_cancelled(reversed(rows))],
    )
    originals = [closed for closed in every if not closed.row.supplements]
    changed = await _changes(backend, originals) if asked.review else {}
    summaries = await in_thread(lambda: [answers.summary(closed) for closed in every])
    for summary in summaries:
        if summary.id in changed:
            answers.note_review(summary, changed[summary.id])
    return StatementList(summaries)


async def _changes(backend: LocalBackend, some: Sequence[Closed]) -> dict[int, list[Change]]:
    """By id, the changes of those that aren't void. Those of one period share a reading."""
    in_force = [closed for closed in some if closed.row.voided_at is None]
    by_period = group(in_force, lambda closed: (closed.span, closed.frozen.timezone))
    found: dict[int, list[Change]] = {}
    for alike in by_period.values():
        query = backend.query_for(alike[0].frozen.period)
        found |= await with_inputs(backend, query, partial(changes_of_each, alike, query))
    return found


async def statement(backend: LocalBackend, asked: OneStatement) -> Statement:
    statement_id = asked.statement_id
    closed = await _closed(backend, statement_id)
    answer = answers.in_full(closed)
    query = backend.query_for(closed.frozen.period)

    def review(inputs: Inputs) -> None:
        # A supplement's changes are those of its statement, and are listed there.
        if not closed.row.supplements:
            answer.changes = changes_of_each([closed], query, inputs)[statement_id]
        answers.note_review(answer, answer.changes)
        answer.notices = answers.expiry_notices(closed, inputs)

    if closed.row.voided_at is None:
        await with_inputs(backend, query, review)
    if asked.with_copy:
        _, answer.copy = await backend.store.read(stored_statements.document, statement_id, "html")
    return answer


async def statement_file(backend: LocalBackend, asked: StatementExport) -> Download:
    form: Literal["html", "csv"] = "csv" if asked.format == "csv" else "html"
    row, text = await backend.store.read(stored_statements.document, asked.statement_id, form)
    frozen = Closed.of(row).frozen
    name = file_name(["statement", row.id, row.client, frozen.first, frozen.last], form)
    return Download(text.encode(), name, media_type=f"text/{form}")


async def void_statement(backend: LocalBackend, asked: StatementId) -> Statement:
    statement_id = asked.statement_id
    voided = await backend.store.write(stored_statements.void, statement_id, backend.clock())
    await backend.own_backups().after("void")
    closed = await _closed(backend, statement_id)
    notices = [f"Its supplement {number} is void too." for number in voided if number != statement_id]
    query = backend.query_for(closed.frozen.period)
    notices += await with_inputs(backend, query, partial(answers.expiry_notices, closed))
    return answers.in_full(closed, notices)


async def _closed(backend: LocalBackend, statement_id: int) -> Closed:
    return await backend.store.read(
        lambda connection: Closed.of(stored_statements.get(connection, statement_id))
    )


def cost_to_pass_on(draft: Draft, made: FoundRequests, inputs: Inputs, settings: Settings) -> UsageSum:
    """All the client's requests of the period that no statement has passed on. This notes whose they are.

    If a statement passed none on, its supplement has only those of the late minutes.
    """
    frozen = draft.frozen
    client = frozen.terms.client
    passed = sum(each.frozen.tokens_usd for each in inputs.closed if each.original_id == draft.supplements)
    tariffs = Tariffs(settings.prices, made.models)
    spending = Spending()
    sources = set()
    for work, of_work in by_work(made, inputs):
        if work.ignored or inputs.clients.of_work(work) != client:
            continue
        source = work.session_id, work.first_project
        others = (
            each for each in inputs.closed if each.row.client != client and source in each.frozen.tokens_of
        )
        minutes = MinuteSet.of([frozen.period.span]) - MinuteSet.of(each.span for each in others)
        if draft.supplements and not passed:
            minutes &= minutes_of_lines(line for line in frozen.lines if line.row.person == work.person)
        spans = minutes.spans()
        if own := [request for request in of_work if any(start <= request[0] < end for start, end in spans)]:
            spending.add(own, tariffs)
            sources.add(source)

    frozen.tokens_of = sorted(sources)
    whole = add_up_spending([spending])
    return replace(whole, cost_usd=str(max(Decimal(0), Decimal(whole.cost_usd) - passed)))


class _Subject(NamedTuple):
    """What is to be closed."""

    client: str
    query: Query
    draft: Callable[[Query, Inputs], Draft]


class _Snapshot(NamedTuple):
    subject: _Subject
    inputs: Inputs
    # For a client with a budget: its hours, and the whole months around the period.
    budget: tuple[float, Query, Inputs] | None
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
        if await backend.store.write(stored_statements.add, closed.row, html, csv, draft.seen):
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
    near = stored_statements.in_force(connection, (start - ZONES_APART, end + ZONES_APART))
    own = [Closed.of(row) for row in near if row.client == new.client]
    query = backend.query_for(drafts.adjoining(period, own))
    gaps = read_gaps(connection, with_swept_days(connection, query), backend.settings, backend.clock())
    sender = _sender(new, stored_statements.latest(connection))
    return _Subject(new.client, query, partial(drafts.draft_statement, new.client, sender, gaps))


def _read_supplement(backend: LocalBackend, statement_id: int, connection: Any) -> _Subject:
    closed = Closed.of(stored_statements.get(connection, statement_id))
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
    inputs = read_inputs(backend, connection, subject.query)
    terms = inputs.clients.terms.get(subject.client)
    budget = None
    if terms and terms.budget_hours:
        months = backend.query_for(whole_months(subject.query.period))
        of_months = inputs if months == subject.query else read_inputs(backend, connection, months)
        budget = terms.budget_hours, months, of_months
    made = requests.between(connection, subject.query) if closing.tokens else None
    return _Snapshot(subject, inputs, budget, made)


def _draft_from(backend: LocalBackend, closing: Closing, snapshot: _Snapshot) -> Draft:
    draft = snapshot.subject.draft(snapshot.subject.query, snapshot.inputs)
    draft.frozen.extras = [drafts.checked_extra(extra, draft.frozen.terms) for extra in closing.extras]
    if snapshot.budget:
        _hold_to_budget(draft, closing.write_down, *snapshot.budget)
    if closing.write_down and not draft.frozen.written_down:
        draft.notices.append("No hour is over a budget, so there is nothing to write down.")
    if closing.tokens and snapshot.requests:
        spent = cost_to_pass_on(draft, snapshot.requests, snapshot.inputs, backend.settings)
        draft.notices.append(drafts.pass_tokens_on(draft.frozen, Decimal(spent.cost_usd), closing.tokens))
        if short := spent.unpriced_requests + spent.underpriced_requests:
            draft.notices.append(
                f"That lacks the full price of {counted(short, 'request')}. `minutebook usage` says why."
            )
    drafts.require_something(draft)
    return draft


def _hold_to_budget(draft: Draft, writes_down: bool, hours: float, months: Query, inputs: Inputs) -> None:
    frozen = draft.frozen
    client = frozen.terms.client
    used = drafts.used_of_budget(client, frozen.first, months, inputs)
    by_month = drafts.over_the_budget(frozen.lines, hours, used)
    if writes_down:
        drafts.write_down(frozen, hours, by_month)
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


def _sender(new: NewStatement, latest: stored_statements.StatementRow | None) -> Sender:
    """What isn't given is as in the latest statement. Another name doesn't take its address."""
    frozen = Closed.of(latest).frozen if latest else None
    known = Sender(frozen.sender, frozen.sender_address) if frozen else Sender("", "")
    name = known.name if new.sender is None else " ".join(new.sender.split())
    if new.sender_address is None:
        return Sender(name, known.address if name == known.name else "")
    return Sender(name, new.sender_address.strip())
