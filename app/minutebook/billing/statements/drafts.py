"""What closing a period, or supplementing a statement, would freeze."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

import msgspec

from minutebook.billing.calculation.bill import Bill, refuse_ties, work_out
from minutebook.billing.calculation.billed_work import record_work
from minutebook.billing.calculation.expiry import count_evidence
from minutebook.billing.calculation.timesheet import notices_on_time
from minutebook.billing.checks.finding import find_checks
from minutebook.billing.checks.of_descriptions import names_another_client
from minutebook.billing.checks.of_lines import unwatched_time
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, Frozen
from minutebook.billing.statements.changes import late_lines, rounding_surplus
from minutebook.billing.terms import Options, terms_for
from minutebook.common.clock import MINUTE
from minutebook.common.digests import digest
from minutebook.common.folders import is_absolute
from minutebook.common.text import did_you_mean, duration
from minutebook.common.values import DEFAULT_PERSON
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import Check, Closing
from minutebook.store.billing.gaps import Gaps
from minutebook.store.billing.statements import StatementCount, StatementRow
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query


@dataclass
class Draft:
    frozen: Frozen
    seen: StatementCount
    notices: list[str]
    checks: list[Check]
    supplements: int | None = None

    @property
    def version(self) -> str:
        frozen = self.frozen
        rows = [
            (
                row.date,
                row.person,
                row.description,
                row.billed_minutes,
                row.rate,
                row.amount,
                line.shown_tickets,
            )
            for line in frozen.lines
            if (row := line.row).billed_minutes
        ]
        heading = frozen.terms.client, frozen.period.span, frozen.locale, frozen.address, frozen.reference
        return digest(msgspec.json.encode([heading, frozen.terms.currency, rows, frozen.extras]).decode())


class Sender(NamedTuple):
    name: str
    address: str


def adjoining(period: Period, closed: Iterable[Closed]) -> Period:
    """The period, so that it meets these statements without a gap or an overlap, in whatever time zone."""
    start, end = period.span
    for statement in closed:
        if statement.frozen.last + timedelta(1) == period.first:
            start = statement.span[1]
        if statement.frozen.first - timedelta(1) == period.last:
            end = statement.span[0]
    is_as_it_was = (start, end) == period.span or start >= end
    return period if is_as_it_was else Period(period.first, period.last, period.zone, (start, end))


def draft_statement(client: str, sender: Sender, gaps: Gaps, query: Query, inputs: Inputs) -> Draft:
    period = query.period
    _refuse_overlap(client, query, inputs)
    bill = work_out(inputs, query, Options(client, with_tickets=True))
    refuse_ties(bill, Options(client))
    # In another time zone, a closed day next to the period can have one of its dates.
    lines = [line for line in bill.lines if not line.row.statement]
    if client not in inputs.clients.terms:
        _check_own_client(client, bool(lines), inputs)

    own = inputs.clients.terms.get(client)
    terms = terms_for(client, own, Options(), query)
    frozen = Frozen(period.first, period.last, str(period.zone), terms, lines, *sender, ends=period.ends)
    if own:
        frozen.locale = own.locale or ""
        frozen.address = own.address or ""
        frozen.reference = own.reference or ""
    count_evidence(frozen, inputs)
    record_work(lines, inputs.work, inputs.clients)

    notices = list(notices_on_time(bill))
    if period.span[1] * MINUTE > gaps.now:
        notices.append("Its last day isn't over. Work that is done later today needs a supplement.")
    if not sender.name and {line.row.person for line in lines} <= {DEFAULT_PERSON}:
        notices.append(
            "The client's copy doesn't say whom it is from. Give that in the form, or with `--sender`."
        )
    checks = find_checks(bill, inputs, gaps, query, Options(client))
    return Draft(frozen, inputs.statement_count, notices, checks)


def require_something(draft: Draft) -> None:
    frozen = draft.frozen
    if frozen.extras or any(line.time for line in frozen.lines):
        return
    causes = [check.message for check in draft.checks if check.code in ("unwatched_time", "expired")]
    if not causes and any(line.row.shared_with for line in frozen.lines):
        causes = ["Other clients or their statements have all of its minutes."]
    message = f"There is nothing to bill {frozen.terms.client!r} from {frozen.period}."
    raise InvalidInput(" ".join([message, *causes]), "nothing_to_bill")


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
        hint = did_you_mean(client, inputs.clients.terms)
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
    bill = work_out(inputs, query, Options(closed.row.client, with_tickets=True))
    lines = late_lines(closed, bill)
    if not lines:
        raise Conflict(f"No time has come late for statement {closed.row.id}.", "nothing_to_bill")
    frozen = msgspec.structs.replace(
        closed.frozen, lines=lines, extras=[], written_down={}, tokens_usd=Decimal(0), tokens_of=[]
    )
    count_evidence(frozen, inputs)
    record_work(lines, inputs.work, inputs.clients)
    notices = []
    if surplus := rounding_surplus(closed, lines, inputs):
        notices.append(
            f"A supplement is rounded by itself, so this bills {duration(surplus)} more than "
            f"voiding statement {closed.original_id} and closing again would."
        )
    late = Bill(lines, presence=bill.late_presence[closed.original_id])
    checks = [*unwatched_time(late), *names_another_client(late, inputs, for_member=False)]
    return Draft(frozen, inputs.statement_count, notices, checks, closed.original_id)


def require_reviewed(draft: Draft, closing: Closing) -> None:
    """Refuse a draft that isn't what was previewed, or has a check that isn't accepted."""
    if closing.version not in (None, draft.version):
        raise Conflict(
            "Nothing was closed, since the bill has changed after its preview. Look at it again.",
            "bill_changed",
        )
    unaccepted = [check for check in draft.checks if check.code not in closing.accept]
    if unaccepted and closing.strict:
        reasons = " ".join(f"[{check.code}] {check.message}" for check in unaccepted)
        flags = " ".join(dict.fromkeys(f"--accept {check.code}" for check in unaccepted))
        raise Conflict(
            f"Nothing was closed, since this bill needs a review. {reasons} "
            f"To close it as it is, accept each of these codes: `{flags}`.",
            "needs_review",
            checks=unaccepted,
        )
