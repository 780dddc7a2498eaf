"""The checks that a bill's own lines raise: on money, budgets, late time and work without a client."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal

from minutebook.billing.calculation.bill import Bill
from minutebook.billing.clients import Clients
from minutebook.billing.records import Line, add_up, by_client, exact_minutes
from minutebook.common.text import duration
from minutebook.models import Budget, Check

_NAMED_PROJECTS = 3


def check_of(code: str, message: str, lines: Sequence[Line]) -> Check:
    """A check on the client and the days of these lines."""
    days = [line.row.date for line in lines]
    return Check(code, message, lines[0].row.client, min(days), max(days))


def open_lines(lines: Iterable[Line], is_wanted: Callable[[Line], object]) -> list[tuple[str, list[Line]]]:
    """By client, the wanted lines that no statement has frozen."""
    return sorted(by_client(line for line in lines if not line.row.statement and is_wanted(line)).items())


def unpriced_time(bill: Bill) -> Iterator[Check]:
    def lacks_a_rate(line: Line) -> bool:
        return bool(line.terms.rates and line.row.billed_minutes and line.row.amount is None)

    for client, lines in open_lines(bill.lines, lacks_a_rate):
        first_rate = min(filter(None, (rate.since for rate in lines[0].terms.rates)))
        unpriced = duration(add_up(lines).billed_minutes)
        message = (
            f"{client!r} has no rate before {first_rate}, so the total leaves out {unpriced}. "
            f"Give it a rate from {lines[0].row.date}, or 0 if that time is free."
        )
        yield check_of("unpriced_time", message, lines)


def no_currency(bill: Bill) -> Iterator[Check]:
    for client, lines in open_lines(
        bill.lines, lambda line: Decimal(line.row.amount or 0) and not line.row.currency
    ):
        yield check_of(
            "no_currency", f"The amounts of {client!r} have no currency. Give the client one.", lines
        )


def over_budget(bill: Bill, budgets: Iterable[Budget]) -> Iterator[Check]:
    passed = [budget for budget in budgets if budget.billed_minutes > round(budget.hours * 60)]
    by_name = dict(open_lines(bill.lines, lambda line: line.row.billed_minutes)) if passed else {}
    for budget in passed:
        if lines := [
            line for line in by_name.get(budget.client, ()) if f"{line.row.date:%Y-%m}" == budget.month
        ]:
            over = duration(budget.billed_minutes - round(budget.hours * 60))
            message = (
                f"{budget.client!r} has {duration(budget.billed_minutes)} in {budget.month}, which is {over} "
                "over its budget. Write that down with an extra line when you close, or raise the budget."
            )
            yield check_of("over_budget", message, lines)


def late_time(bill: Bill) -> Iterator[Check]:
    for statement_id, lines in sorted(bill.late_lines.items()):
        if lines:
            late = duration(round(float(exact_minutes(lines)), 1))
            message = (
                f"{late} for {lines[0].row.client!r} came after statement {statement_id} was closed. "
                "A supplement bills it."
            )
            check = check_of("late_time", message, lines)
            check.statement = statement_id
            yield check


def costly_shares(bill: Bill, clients: Clients) -> Iterator[Check]:
    def with_unassigned(line: Line) -> Counter[str]:
        shares = {shared.client: shared.minutes for shared in line.row.shared_with or ()}
        return Counter(
            {
                name: shares[name]
                for name in shares
                if name in bill.unassigned_projects and name not in clients.terms
            }
        )

    for client, lines in open_lines(bill.lines, lambda line: line.is_paying and with_unassigned(line)):
        minutes = sum(map(with_unassigned, lines), Counter[str]())
        message = (
            f"{client!r} is billed less, since it shares {duration(minutes.total())} with work that "
            f"has no client: {largest(minutes)}. To bill that time in full, ignore that work."
        )
        yield check_of("unassigned", message, lines)


def largest(minutes_by_project: Counter[str]) -> str:
    names = sorted(minutes_by_project, key=lambda name: (-minutes_by_project[name], name))
    text = ", ".join(map(repr, names[:_NAMED_PROJECTS]))
    if len(names) > _NAMED_PROJECTS:
        text += f" and {len(names) - _NAMED_PROJECTS} more"
    return text
