"""Divide a line among its tickets. Their minutes, billed minutes and amounts add up to the line's."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from minutebook.billing import money
from minutebook.billing.records import Line, as_number
from minutebook.models import TicketTime
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.tickets import count_shares


class Label(NamedTuple):
    """A ticket, or "" for none, and whether the client's copy may name it."""

    ticket: str = ""
    is_shown: bool = False


def divide(line: Line, by_label: Mapping[Label, MinuteSet]) -> None:
    """Set the tickets of the line's row, and those of the client's copy."""
    by_part = defaultdict(list)
    for time in line.time:
        by_part[time.numerator, time.denominator].append((time.start, time.end))
    exact: defaultdict[Label, Fraction] = defaultdict(Fraction)
    for part, spans in by_part.items():
        for label, minutes in count_shares(by_label, MinuteSet.of(spans)).items():
            exact[label] += minutes * Fraction(*part)

    row = line.row
    places = money.decimals(row.currency) if row.amount else 0
    billed = _by_largest_remainder(row.billed_minutes, exact)
    units = _by_largest_remainder(int(Decimal(row.amount or 0).scaleb(places)), billed)

    def as_time(label: Label, ticket: str) -> TicketTime:
        amount = row.amount and money.for_programs(Decimal(units[label]).scaleb(-places), row.currency)
        return TicketTime(ticket or None, as_number(exact[label]), billed[label], amount)

    row.tickets = merged((as_time(label, label.ticket) for label in exact), row.currency)
    line.shown_tickets = merged(
        (as_time(label, label.ticket if label.is_shown else "") for label in exact), row.currency
    )


def _by_largest_remainder(
    total: int, weights: Mapping[Label, Fraction] | Mapping[Label, int]
) -> dict[Label, int]:
    if len(weights) == 1 or not total:
        return dict.fromkeys(weights, total)
    whole = sum(weights.values())
    dues = {label: Fraction(total * weight, whole) for label, weight in weights.items()}
    found = {label: math.floor(due) for label, due in dues.items()}
    for label in sorted(dues, key=lambda label: (found[label] - dues[label], label))[
        : total - sum(found.values())
    ]:
        found[label] += 1
    return found


def merged(times: Iterable[TicketTime], currency: str | None) -> list[TicketTime]:
    """One for each ticket, the longest first."""
    by_ticket = defaultdict(list)
    for time in times:
        by_ticket[time.ticket].append(time)
    found = []
    for ticket, own in by_ticket.items():
        amounts = [Decimal(time.amount) for time in own if time.amount]
        amount = money.for_programs(sum(amounts, Decimal()), currency) if amounts else None
        minutes = sum(time.minutes for time in own)
        found.append(TicketTime(ticket, minutes, sum(time.billed_minutes for time in own), amount))
    return sorted(found, key=lambda time: (-time.minutes, time.ticket or ""))
