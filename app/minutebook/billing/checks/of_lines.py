"""The checks that a bill's own lines raise: on unwatched, late and unassigned time, and on money."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from shlex import quote

from minutebook.billing.calculation.bill import Bill
from minutebook.billing.clients import Clients
from minutebook.billing.records import Line, add_up, by_client, exact_minutes
from minutebook.common.text import duration
from minutebook.common.values import DEFAULT_PERSON
from minutebook.models import Budget, Check

_NAMED_PROJECTS = 3
# In minutes, over the whole period.
_MUCH_UNWATCHED = 60
_MUCH_SHARED = 30


def check_of(code: str, message: str, lines: Sequence[Line]) -> Check:
    """A check on the client and the days of these lines."""
    days = [line.row.date for line in lines]
    return Check(code, message, lines[0].row.client, min(days), max(days))


def open_lines(lines: Iterable[Line], is_wanted: Callable[[Line], object]) -> list[tuple[str, list[Line]]]:
    """By client, the wanted lines that no statement has frozen."""
    return sorted(by_client(line for line in lines if not line.row.statement and is_wanted(line)).items())


def setting(client: str, flags: str) -> str:
    """The command that changes a client's terms."""
    return f"`minutebook client set {quote(client)} {flags}`"


def unwatched_time(bill: Bill) -> Iterator[Check]:
    billed = defaultdict[str, Counter[date]](Counter)
    for (client, person), presence in sorted(bill.presence.items()):
        days = +presence.unwatched
        if not presence.is_on_focus:
            billed[client] += days
        elif not presence.has_a_sign and days.total() >= _MUCH_UNWATCHED:
            who = "you" if person == DEFAULT_PERSON else repr(person)
            message = (
                f"Agents worked {duration(days.total())} for {client!r} with no prompt or save by {who}, so "
                'none of it is billed. Post what a person does with `"by": "person"`. If the client pays for '
                f"the agents' time, run {setting(client, '--basis active')}. For your own headless runs, "
                'set `scripted_runs = "attended"`.'
            )
            yield Check("unwatched_time", message, client, min(days), max(days))

    for client, days in billed.items():
        if days.total() >= _MUCH_UNWATCHED:
            message = (
                f"{duration(days.total())} billed to {client!r} was far from any prompt or other act. "
                f"To bill only your own time, run {setting(client, '--basis focus')}. "
                "Or leave that work out, with `minutebook correct ignore`."
            )
            yield Check("unwatched_time", message, client, min(days), max(days))


def unpriced_time(bill: Bill) -> Iterator[Check]:
    def lacks_a_rate(line: Line) -> bool:
        is_priced = line.terms.rates or line.terms.currency
        return bool(is_priced and line.row.billed_minutes and line.row.amount is None)

    for client, lines in open_lines(bill.lines, lacks_a_rate):
        first_rate = min(filter(None, (rate.since for rate in lines[0].terms.rates)), default=None)
        unpriced = duration(add_up(lines).billed_minutes)
        when = f" before {first_rate}" if first_rate else ""
        since = f" --from {lines[0].row.date}" if first_rate else ""
        message = (
            f"{client!r} has no rate{when}, so the total leaves out {unpriced}. "
            f"Run {setting(client, f'--rate AMOUNT{since}')}, with 0 if that time is free."
        )
        yield check_of("unpriced_time", message, lines)


def no_currency(bill: Bill) -> Iterator[Check]:
    for client, lines in open_lines(
        bill.lines, lambda line: Decimal(line.row.amount or 0) and not line.row.currency
    ):
        message = f"The amounts of {client!r} have no currency. Run {setting(client, '--currency CODE')}."
        yield check_of("no_currency", message, lines)


def over_budget(bill: Bill, budgets: Iterable[Budget]) -> Iterator[Check]:
    passed = [budget for budget in budgets if budget.billed_minutes > round(budget.hours * 60)]
    by_name = dict(open_lines(bill.lines, lambda line: line.row.billed_minutes)) if passed else {}
    for budget in passed:
        if lines := [
            line for line in by_name.get(budget.client, ()) if f"{line.row.date:%Y-%m}" == budget.month
        ]:
            yield budget_check(budget, lines)


def budget_check(budget: Budget, lines: Sequence[Line]) -> Check:
    over = duration(budget.billed_minutes - round(budget.hours * 60))
    message = (
        f"{budget.client!r} has {duration(budget.billed_minutes)} in {budget.month}, which is {over} over "
        "its budget. Close with `--write-down` or the button Write down, "
        f"or run {setting(budget.client, '--budget-hours N')}."
    )
    return check_of("over_budget", message, lines)


def late_time(bill: Bill) -> Iterator[Check]:
    for statement_id, lines in sorted(bill.late_lines.items()):
        if lines:
            late = duration(round(float(exact_minutes(lines)), 1))
            message = (
                f"{late} for {lines[0].row.client!r} came after statement {statement_id} was closed. "
                f"`minutebook statement supplement {statement_id}` bills it."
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
        if minutes.total() < _MUCH_SHARED:
            continue
        project = quote(minutes.most_common(1)[0][0])
        message = (
            f"{client!r} is billed less, since it shares {duration(minutes.total())} with work that "
            f"has no client: {largest(minutes)}. To bill that time in full, run "
            f"`minutebook correct ignore --project {project}`, or give that work a client."
        )
        yield check_of("unassigned", message, lines)


def largest(minutes_by_project: Counter[str]) -> str:
    names = sorted(minutes_by_project, key=lambda name: (-minutes_by_project[name], name))
    text = ", ".join(map(repr, names[:_NAMED_PROJECTS]))
    if len(names) > _NAMED_PROJECTS:
        text += f" and {len(names) - _NAMED_PROJECTS} more"
    return text
