"""A bill as a timesheet: the answer that the route, the command and the client share."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction

from minutebook.billing.bill import Bill, Line
from minutebook.billing.clients import Clients
from minutebook.billing.terms import Options
from minutebook.common.text import counted, duration
from minutebook.models import Account, LeftOut, Row, Sum, Timesheet

# In minutes, for one client.
_MUCH_TIME = 60
_NAMED_PROJECTS = 3


def timesheet(bill: Bill, clients: Clients, options: Options) -> Timesheet:
    by_client: dict[str, list[Line]] = {}
    for line in bill.lines:
        by_client.setdefault(line.terms.client, []).append(line)
    return Timesheet(
        rows=[row(line) for line in bill.lines],
        totals=_sum(bill.lines),
        clients=[_account(by_client[client]) for client in sorted(by_client)],
        left_out=LeftOut(bill.left_out_unattended, bill.left_out_estimated),
        notices=list(_notices(bill, clients, options)),
        unassigned_minutes=bill.unassigned_minutes,
    )


def row(line: Line) -> Row:
    result = Row(
        date=line.date,
        client=line.terms.client,
        person=line.person,
        active_minutes=line.active_minutes,
        block_minutes=line.block_minutes,
        minutes=_number(line.exact),
        billed_minutes=line.billed_minutes,
    )
    if line.amount is not None:
        result.amount = f"{line.amount:.2f}"
        result.currency = line.terms.currency
    return result


def _sum(lines: Sequence[Line]) -> Sum:
    amounts: defaultdict[str, Decimal] = defaultdict(Decimal)
    for line in lines:
        if line.amount is not None:
            amounts[line.terms.currency or ""] += line.amount
    return Sum(
        active_minutes=sum(line.active_minutes for line in lines),
        block_minutes=sum(line.block_minutes for line in lines),
        minutes=_number(sum((line.exact for line in lines), Fraction())),
        billed_minutes=sum(line.billed_minutes for line in lines),
        amounts={currency: f"{amount:.2f}" for currency, amount in sorted(amounts.items())},
    )


def _account(lines: Sequence[Line]) -> Account:
    terms = lines[0].terms
    rate = None if terms.rate is None else f"{terms.rate:f}"
    return Account(terms.client, terms.basis, terms.round_to, rate, terms.currency, _sum(lines))


def _number(exact: Fraction) -> float:
    """A whole number stays one in JSON."""
    return exact.numerator if exact.denominator == 1 else float(exact)


def _notices(bill: Bill, clients: Clients, options: Options) -> Iterator[str]:
    if bill.left_out_unattended:
        yield f"Left out {counted(bill.left_out_unattended, 'unattended minute')}."
    if bill.left_out_estimated:
        yield f"Left out {counted(bill.left_out_estimated, 'estimated minute')}."
    if bill.included_estimated:
        yield f"Includes {counted(bill.included_estimated, 'estimated minute')}."
    if bill.assumed_acts:
        yield (
            f"Took {counted(bill.assumed_acts, 'minute')} of unknown kind for acts: "
            "posted without a known `by`, or stored by an earlier release and not read since."
        )
    for client, far in sorted(bill.far_from_acts.items()):
        if far >= _MUCH_TIME:
            yield (
                f"{duration(round(far))} billed to {client!r} was far from any prompt or other act. "
                "The basis `attended` leaves such time out."
            )
    if options.client is not None and options.client not in clients.settings and not bill.lines:
        yield f"No client in the settings, and no project with work, is named {options.client[:100]!a}."
    yield from clients.problems(options.client)
    if clients.settings and bill.unassigned_minutes:
        projects = _largest(bill.unassigned_projects)
        yield f"{duration(bill.unassigned_minutes)} of unassigned work has no client: {projects}."


def _largest(minutes_by_project: Counter[str]) -> str:
    names = sorted(minutes_by_project, key=lambda name: (-minutes_by_project[name], name))
    text = ", ".join(map(repr, names[:_NAMED_PROJECTS]))
    if len(names) > _NAMED_PROJECTS:
        text += f" and {len(names) - _NAMED_PROJECTS} more"
    return text
