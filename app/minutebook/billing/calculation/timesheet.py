"""A bill as a timesheet: the answer that the route, the command and the client share."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from msgspec.structs import replace

from minutebook.billing.calculation.bill import Bill
from minutebook.billing.calculation.tickets import merged
from minutebook.billing.checks.of_lines import largest
from minutebook.billing.clients import Clients
from minutebook.billing.records import Line, add_up, by_client, by_person
from minutebook.billing.terms import Options
from minutebook.common.text import closest, counted, duration
from minutebook.models import Account, Check, LeftOut, TicketTime, Timesheet


def timesheet(bill: Bill, clients: Clients, options: Options, checks: list[Check]) -> Timesheet:
    accounts = [_account(lines, clients) for lines in by_client(bill.lines).values()]
    notices = [*notices_on_time(bill), *_notices_on_clients(bill, clients, options)]
    return Timesheet(
        rows=[line.row for line in bill.lines],
        totals=add_up(bill.lines),
        clients=sorted(accounts, key=lambda account: account.client),
        left_out=LeftOut(bill.left_out_unattended, bill.left_out_estimated),
        notices=[notice for notice in notices if all(notice != check.message for check in checks)],
        unassigned_minutes=bill.unassigned_minutes,
        paying_totals=add_up([line for line in bill.lines if line.is_paying]),
        checks=checks,
    )


def _account(lines: Sequence[Line], clients: Clients) -> Account:
    terms = lines[-1].terms
    is_paying = any(line.is_paying for line in lines)
    return Account(
        terms.client,
        terms.basis,
        terms.round_to,
        lines[-1].row.rate,
        terms.currency,
        add_up(lines),
        is_paying,
        tickets=_tickets(lines, terms.currency),
        is_set_up=terms.client in clients.terms,
        people=by_person(lines),
    )


def _tickets(lines: Sequence[Line], currency: str | None) -> list[TicketTime]:
    """Those of all its rows. Amounts in several currencies don't add up, so then they have none."""
    times = [time for line in lines for time in line.row.tickets or ()]
    if {line.row.currency for line in lines if line.row.amount} - {currency}:
        times = [replace(time, amount=None) for time in times]
    return merged(times, currency)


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
        yield f"Left out {counted(bill.left_out_future, 'minute')} after the present one."
    if bill.added_in_vain:
        yield added_in_vain(bill.added_in_vain)
    if bill.assumed_acts:
        yield f"Took {counted(bill.assumed_acts, 'minute')} of unknown kind for acts."


def added_in_vain(minutes: Fraction) -> str:
    return (
        f"{duration(round(float(minutes), 1))} of added time bills nothing, since another client's statement "
        "has those minutes. To bill them here, void that with `minutebook statement void`, and close again."
    )


def _notices_on_clients(bill: Bill, clients: Clients, options: Options) -> Iterator[str]:
    if options.client is not None and options.client not in clients.terms and not bill.lines:
        meant = not options.for_member and closest(options.client[:100], clients.terms)
        hint = f" Did you mean {meant!r}?" if meant else ""
        yield f"No client, and no project with work, is named {options.client[:100]!a}.{hint}"
    if not options.for_member:
        yield from clients.problems(options.client)
    if options.client is None:
        yield from dict.fromkeys(tie.message for _, tie in sorted(bill.ties.items()))
    if clients.terms and bill.unassigned_minutes:
        projects = largest(bill.unassigned_projects)
        yield f"{duration(bill.unassigned_minutes)} of unassigned work has no client: {projects}."
