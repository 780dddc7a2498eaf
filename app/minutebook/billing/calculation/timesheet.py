"""A bill as a timesheet: the answer that the route, the command and the client share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from minutebook.billing.calculation.bill import Bill
from minutebook.billing.calculation.lines import merged_tickets
from minutebook.billing.checks import largest
from minutebook.billing.clients import Clients
from minutebook.billing.records import Line, add_up, by_client, by_person
from minutebook.billing.terms import Options
from minutebook.common.text import counted, did_you_mean, duration
from minutebook.models import Account, Budget, Check, LeftOut, TicketTime, Timesheet, UsageSum


class Cost(NamedTuple):
    """What a client's agents' requests cost: in all, and by ticket, where "" is none."""

    whole: UsageSum
    by_ticket: dict[str, UsageSum]


def as_timesheet(
    bill: Bill,
    clients: Clients,
    options: Options,
    checks: list[Check],
    notices: list[str],
    budgets: Iterable[Budget],
    costs: Mapping[str, Cost],
) -> Timesheet:
    """The bill as an answer. A client shows the last of its budgets."""
    latest = {budget.client: budget for budget in budgets}
    return Timesheet(
        rows=[line.row for line in bill.lines],
        totals=add_up(bill.lines),
        clients=[
            _account(lines, clients, latest.get(client), costs.get(client))
            for client, lines in sorted(by_client(bill.lines).items())
        ],
        left_out=LeftOut(bill.left_out_unattended, bill.left_out_estimated),
        notices=[*notices, *notices_on_time(bill), *_notices_on_clients(bill, clients, options, checks)],
        unassigned_minutes=bill.unassigned_minutes,
        paying_totals=add_up([line for line in bill.lines if line.is_paying]),
        checks=checks,
        has_ties=any(
            time.denominator > 1 for line in bill.lines if line.terms.basis == "focus" for time in line.time
        ),
    )


def _account(lines: Sequence[Line], clients: Clients, budget: Budget | None, cost: Cost | None) -> Account:
    terms = lines[-1].terms
    tickets = _tickets(lines, terms.currency)
    return Account(
        client=terms.client,
        basis=terms.basis,
        round_to=terms.round_to,
        rate=lines[-1].row.rate,
        currency=terms.currency,
        totals=add_up(lines),
        paying=any(line.is_paying for line in lines),
        cost_usd=cost.whole.cost_usd if cost else None,
        unpriced_requests=cost.whole.unpriced_requests if cost else 0,
        underpriced_requests=cost.whole.underpriced_requests if cost else 0,
        tickets=_with_costs(tickets, cost.by_ticket) if cost else tickets,
        budget=budget,
        is_set_up=terms.client in clients.terms,
        people=by_person(lines),
    )


def _with_costs(tickets: list[TicketTime], costs: Mapping[str, UsageSum]) -> list[TicketTime]:
    found = {time.ticket or "": time for time in tickets}
    for ticket, spent in sorted(costs.items()):
        # An agent may have worked on a ticket that has none of the billed time.
        time = found.get(ticket) or TicketTime(ticket or None, 0, 0)
        is_short = bool(spent.unpriced_requests or spent.underpriced_requests)
        found[ticket] = replace(time, cost_usd=spent.cost_usd, cost_is_short=is_short)
    return list(found.values())


def _tickets(lines: Sequence[Line], currency: str | None) -> list[TicketTime]:
    """Those of all its rows. Amounts in several currencies don't add up, so then they have none."""
    times = [time for line in lines for time in line.row.tickets or ()]
    if {line.row.currency for line in lines if line.row.amount} - {currency}:
        times = [replace(time, amount=None) for time in times]
    return merged_tickets(times, currency)


def notices_on_time(bill: Bill) -> Iterator[str]:
    if bill.left_out_away:
        yield f"Left out {duration(bill.left_out_away)} of agents' work, since nobody was there."
    if bill.left_out_unattended:
        yield f"Left out {counted(bill.left_out_unattended, 'unattended minute')}."
    if bill.left_out_estimated:
        yield f"Left out {counted(bill.left_out_estimated, 'estimated minute')}."
    if bill.included_estimated:
        yield f"Includes {counted(bill.included_estimated, 'estimated minute')}."
    if bill.left_out_future:
        yield f"Left out {counted(bill.left_out_future, 'minute')} that are still in the future."
    if bill.added_in_vain:
        yield added_in_vain(bill.added_in_vain)
    if bill.assumed_acts:
        yield f"Counted {counted(bill.assumed_acts, 'minute')} as yours, which don't say who worked."


def added_in_vain(minutes: Fraction) -> str:
    return (
        f"{duration(round(float(minutes), 1))} of added time bills nothing, since another client's statement "
        "has those minutes. To bill them here, void that with `minutebook statement void`, and close again."
    )


def _notices_on_clients(bill: Bill, clients: Clients, options: Options, checks: list[Check]) -> Iterator[str]:
    if options.client is not None and options.client not in clients.terms and not bill.lines:
        hint = "" if options.for_member else did_you_mean(options.client, clients.terms)
        yield f"No client, and no project with work, is named {options.client[:100]!a}.{hint}"
    if not options.for_member:
        yield from clients.problems(options.client)
    if options.client is None:
        # A tie is a check on open days, and otherwise only worth knowing.
        ties = {tie.message for tie in bill.ties.values()}
        yield from sorted(ties - {check.message for check in checks})
    if clients.terms and bill.unassigned_minutes and all(check.code != "unassigned" for check in checks):
        yield f"Some work has no client: {largest(bill.unassigned_projects)}."
