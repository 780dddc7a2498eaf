"""What closing a period, or supplementing a statement, would freeze."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

import msgspec

from minutebook.billing import money
from minutebook.billing.calculation.bill import Bill, refuse_ties, work_out
from minutebook.billing.calculation.billed_work import record_work
from minutebook.billing.calculation.expiry import count_evidence
from minutebook.billing.calculation.timesheet import notices_on_time
from minutebook.billing.checks.finding import find_checks, unread_saves
from minutebook.billing.checks.of_descriptions import names_another_client
from minutebook.billing.checks.of_lines import over_budget
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, Frozen
from minutebook.billing.statements import wording
from minutebook.billing.statements.changes import late_lines, rounding_surplus
from minutebook.billing.terms import Options, Terms, terms_for
from minutebook.common.clock import MINUTE
from minutebook.common.folders import is_absolute
from minutebook.common.text import closest, duration
from minutebook.common.values import is_rate
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import Budget, Check, Extra
from minutebook.store.billing.gaps import Gaps
from minutebook.store.billing.statements import StatementCount, StatementRow
from minutebook.timeline.work import Query


@dataclass
class Draft:
    frozen: Frozen
    seen: StatementCount
    notices: list[str]
    supplements: int | None = None
    checks: list[Check] = field(default_factory=list)


class Sender(NamedTuple):
    name: str
    address: str


def draft_statement(
    client: str,
    sender: Sender,
    extras: Sequence[Extra],
    gaps: Gaps,
    budgets: Sequence[Budget],
    query: Query,
    inputs: Inputs,
) -> Draft:
    period = query.period
    _refuse_overlap(client, query, inputs)
    bill = work_out(inputs, query, Options(client, with_tickets=True))
    refuse_ties(bill, Options(client))
    # In another time zone, a closed day next to the period can have one of its dates.
    lines = [line for line in bill.lines if not line.row.statement]
    if client not in inputs.clients.terms:
        _check_own_client(client, bool(lines), inputs)
    if not (extras or any(line.time for line in lines)):
        cause = " Other clients or their statements have all of its minutes." if lines else ""
        raise InvalidInput(f"There is nothing to bill {client!r} from {period}.{cause}", "nothing_to_bill")
    notices = [*notices_on_time(bill, inputs.clients), *unread_saves(bill, gaps)]
    if period.span[1] * MINUTE > gaps.now:
        notices.append("Its last day isn't over. Work that is done later today needs a supplement.")

    own = inputs.clients.terms.get(client)
    terms = terms_for(client, own, Options(), query)
    frozen = Frozen(period.first, period.last, str(period.zone), terms, lines, *sender)
    frozen.extras = [_checked(extra, terms) for extra in extras]
    if own:
        frozen.locale = str(wording.find_locale(own.locale)) if own.locale else ""
        frozen.address = own.address or ""
        frozen.reference = own.reference or ""
    count_evidence(frozen, inputs)
    record_work(lines, inputs.work, inputs.clients)
    checks = [*find_checks(bill, inputs, gaps, query, Options(client)), *over_budget(bill, budgets)]
    return Draft(frozen, inputs.statement_count, notices, checks=checks)


def _checked(extra: Extra, terms: Terms) -> Extra:
    if not terms.currency:
        raise InvalidInput(
            f"Extra lines need a currency. Give the client {terms.client!r} one.", "invalid_extra"
        )
    text = " ".join(extra.text.split())
    places = money.decimals(terms.currency)
    if not (
        text
        and extra.amount.is_finite()
        and is_rate(abs(extra.amount))
        and extra.amount == round(extra.amount, places)
    ):
        raise InvalidInput(
            f"An extra line has a text, and an amount of under a trillion with at most {places} decimals.",
            "invalid_extra",
        )
    return Extra(text, Decimal(money.for_programs(extra.amount + 0, terms.currency)))


def as_closed(draft: Draft, statement_id: int, now: int) -> Closed:
    """The draft as it is stored. A preview has the id 0."""
    frozen = draft.frozen
    for line in frozen.lines:
        line.row.statement = statement_id or None
    start, end = frozen.period.span
    row = StatementRow(
        id=statement_id,
        client=frozen.terms.client,
        start_minute=start,
        end_minute=end,
        supplements=draft.supplements,
        closed_at=now,
        voided_at=None,
        record=msgspec.json.encode(frozen).decode(),
    )
    return Closed(row, frozen)


def _refuse_overlap(client: str, query: Query, inputs: Inputs) -> None:
    start, end = query.period.span
    for statement in inputs.closed:
        if statement.row.client == client and statement.span[0] < end and statement.span[1] > start:
            raise Conflict(
                f"Statement {statement.row.id} has closed {statement.frozen.period} for {client!r}. "
                "Bill late time with a supplement to it, or void it and close again.",
                "period_closed",
            )


def _check_own_client(client: str, has_work: bool, inputs: Inputs) -> None:
    """Refuse a name that wasn't set up, unless it is a project that can be billed as its own client."""
    if not has_work:
        meant = closest(client[:100], inputs.clients.terms)
        hint = f" Did you mean {meant!r}?" if meant else ""
        raise NotFound(f"There is no client {client!r}.{hint}", "client_not_found")
    if is_absolute(client):
        raise InvalidInput(
            f"A statement can't be addressed to a folder. Set a client up for {client!r} first."
        )


def draft_supplement(statement_id: int, query: Query, inputs: Inputs) -> Draft:
    # As it is now, since its client may have been renamed meanwhile.
    closed = next((statement for statement in inputs.closed if statement.row.id == statement_id), None)
    if closed is None:
        raise Conflict(f"Statement {statement_id} is void. Close its period again.", "statement_void")
    lines = late_lines(closed, work_out(inputs, query, Options(closed.row.client, with_tickets=True)))
    if not lines:
        raise Conflict(f"No time has come late for statement {closed.row.id}.", "nothing_to_bill")
    frozen = msgspec.structs.replace(closed.frozen, lines=lines, extras=[])
    count_evidence(frozen, inputs)
    record_work(lines, inputs.work, inputs.clients)
    notices = []
    if surplus := rounding_surplus(closed, lines, inputs):
        notices.append(
            f"A supplement is rounded by itself, so this bills {duration(surplus)} more than "
            f"voiding statement {closed.original_id} and closing again would."
        )
    checks = [*names_another_client(Bill(lines), inputs.clients, for_member=False)]
    return Draft(frozen, inputs.statement_count, notices, closed.original_id, checks)


def require_accepted(checks: Sequence[Check], accept: Collection[str]) -> None:
    if unaccepted := [check for check in checks if check.code not in accept]:
        reasons = " ".join(f"[{check.code}] {check.message}" for check in unaccepted)
        raise Conflict(
            f"Nothing was closed, since this bill needs a review. {reasons} "
            "To close it as it is, `accept` each of these codes.",
            "needs_review",
            checks=unaccepted,
        )
