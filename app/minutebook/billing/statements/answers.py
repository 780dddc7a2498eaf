"""A stored statement as the routes and the commands give it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from msgspec.structs import asdict

from minutebook.billing import money
from minutebook.billing.calculation.closed import expired_minutes
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, Frozen, add_up, by_person
from minutebook.common.clock import format_instant, format_optional
from minutebook.common.text import duration
from minutebook.models import Change, Check, Statement, StatementSummary


def summary(closed: Closed) -> StatementSummary:
    row, frozen = closed
    status: Literal["preview", "closed", "void"] = "closed" if row.voided_at is None else "void"
    return StatementSummary(
        id=row.id,
        number=row.id,
        status=status if row.id else "preview",
        client=row.client,
        first=frozen.first,
        last=frozen.last,
        timezone=frozen.timezone,
        supplements=row.supplements,
        closed_at=format_instant(row.closed_at),
        voided_at=format_optional(row.voided_at),
        basis=frozen.terms.basis,
        round_to=frozen.terms.round_to,
        currency=frozen.terms.currency,
        totals=add_up(frozen.lines),
        sender=frozen.sender,
        sender_address=frozen.sender_address,
        extras=frozen.extras,
        amounts_due=_amounts_due(frozen),
    )


def _amounts_due(frozen: Frozen) -> dict[str, str]:
    amounts = add_up(frozen.lines).amounts
    if frozen.extras:
        currency = frozen.terms.currency or ""
        due = sum((extra.amount for extra in frozen.extras), Decimal(amounts.get(currency, 0)))
        amounts[currency] = money.for_programs(due, currency)
    return amounts


def in_full(closed: Closed, notices: Sequence[str] = (), checks: Sequence[Check] = ()) -> Statement:
    rows = [line.row for line in closed.frozen.lines]
    people = by_person([line for line in closed.frozen.lines if line.row.billed_minutes])
    return Statement(
        **asdict(summary(closed)),
        rows=rows,
        people=people if len(people) > 1 else [],
        notices=list(notices),
        checks=list(checks),
    )


def expiry_notices(closed: Closed, inputs: Inputs) -> list[str]:
    expired = expired_minutes(closed, inputs)
    if not expired:
        return []
    return [
        f"{duration(expired)} of the time behind this statement has expired. "
        "Once it is void, a new statement can bill only what sync has brought back of that."
    ]


def note_review(summary: StatementSummary, changes: Sequence[Change]) -> None:
    summary.changed_days = len({change.date for change in changes})
    summary.late_minutes = sum(change.late_minutes for change in changes)
