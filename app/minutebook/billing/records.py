"""A bill's lines, and what a statement freezes of them.

All of this is stored as JSON with each statement, so a field may be added but never renamed.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from minutebook.billing import money
from minutebook.billing.terms import Terms
from minutebook.models import Extra, PersonTotals, Row, Sum, TicketTime
from minutebook.store.billing.statements import StatementRow
from minutebook.timeline.minute_sets import MinuteSet, Span
from minutebook.timeline.period import Period
from minutebook.timeline.work import group


class BilledTime(NamedTuple):
    """Some minutes, and the fraction of each that a client has."""

    start: int
    end: int
    numerator: int
    denominator: int

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def part(self) -> Fraction:
        return Fraction(self.numerator, self.denominator)


class BilledWork(NamedTuple):
    """The minutes that a line has of one session, in the project that they had before any move."""

    session_id: str
    project: str
    spans: list[Span]


class Line(Struct, dict=True):
    """One client's day of one person. `is_noted` says that the user wrote its description."""

    row: Row
    terms: Terms
    time: list[BilledTime]
    first_minute: int
    is_noted: bool
    # Of a frozen line: the minutes of all that person's sessions around that day. `closed.py` says why.
    evidence: int = 0
    # Of a frozen line.
    work: list[BilledWork] = []
    # As the client's copy has them: only real keys, and the rest as one.
    shown_tickets: list[TicketTime] = []

    @cached_property
    def exact(self) -> Fraction:
        """Its minutes before rounding."""
        return _sum_of_fractions(
            ((end - start) * numerator, denominator) for start, end, numerator, denominator in self.time
        )

    @property
    def is_paying(self) -> bool:
        return self.terms.is_paying_on(self.row.date)

    def without_money(self) -> "Line":
        row = replace(self.row, amount=None, rate=None, currency=None)
        row.tickets = row.tickets and [replace(time, amount=None) for time in row.tickets]
        # Without its rates, a client whose rate is 0 would pass for a paying one.
        terms = replace(self.terms, rates=(), currency=None, is_set_up=self.is_paying)
        return replace(self, row=row, terms=terms)


class Frozen(Struct):
    first: date
    last: date
    timezone: str
    terms: Terms
    lines: list[Line]
    sender: str = ""
    sender_address: str = ""
    # The client's, when it was closed.
    locale: str = ""
    address: str = ""
    reference: str = ""
    extras: list[Extra] = []
    # Its first minute and the one after its last, where those aren't the midnights of its time zone.
    ends: Span | None = None
    # What two of the extras stand for: the minutes over the budget by month, and the tokens' cost in USD.
    written_down: dict[str, int] = {}
    tokens_usd: Decimal = Decimal(0)
    # The sessions whose tokens those are, each with the project that it had before any move.
    tokens_of: list[tuple[str, str]] = []

    @property
    def period(self) -> Period:
        return Period(self.first, self.last, ZoneInfo(self.timezone), self.ends)


class Closed(NamedTuple):
    """A stored statement."""

    row: StatementRow
    frozen: Frozen

    @classmethod
    def of(cls, row: StatementRow) -> "Closed":
        frozen = msgspec.json.decode(row.record, type=Frozen)
        # The client may have been renamed since.
        if frozen.terms.client != row.client:
            frozen.terms = replace(frozen.terms, client=row.client)
            for line in frozen.lines:
                line.row.client = row.client
                line.terms = replace(line.terms, client=row.client)
        return cls(row, frozen)

    @property
    def span(self) -> Span:
        return self.row.start_minute, self.row.end_minute

    def overlaps(self, span: Span) -> bool:
        start, end = span
        return self.row.start_minute < end and start < self.row.end_minute

    @property
    def original_id(self) -> int:
        return self.row.supplements or self.row.id


def with_client_renamed(record: str, old: str, new: str) -> str:
    """A statement's record, in which another client that it shared time with is renamed."""
    frozen = msgspec.json.decode(record, type=Frozen)
    for line in frozen.lines:
        for shared in line.row.shared_with or ():
            if shared.client == old:
                shared.client = new
    return msgspec.json.encode(frozen).decode()


def by_client(lines: Iterable[Line]) -> defaultdict[str, list[Line]]:
    return group(lines, lambda line: line.row.client)


def add_up(lines: Sequence[Line]) -> Sum:
    rows = [line.row for line in lines]
    amounts: defaultdict[str, Decimal] = defaultdict(Decimal)
    for row in rows:
        if row.amount is not None:
            amounts[row.currency or ""] += Decimal(row.amount)
    return Sum(
        active_minutes=sum(row.active_minutes for row in rows),
        block_minutes=sum(row.block_minutes for row in rows),
        minutes=as_number(exact_minutes(lines)),
        billed_minutes=sum(row.billed_minutes for row in rows),
        amounts={currency: money.for_programs(amounts[currency], currency) for currency in sorted(amounts)},
    )


def by_person(lines: Sequence[Line]) -> list[PersonTotals]:
    found = group(lines, lambda line: line.row.person)
    return [PersonTotals(person, add_up(found[person])) for person in sorted(found)]


def minutes_of_lines(lines: Iterable[Line]) -> MinuteSet:
    """The minutes that these lines bill, in whole or in part."""
    return MinuteSet.of(time.span for line in lines for time in line.time)


def exact_minutes(lines: Sequence[Line]) -> Fraction:
    return _sum_of_fractions(line.exact.as_integer_ratio() for line in lines)


def _sum_of_fractions(fractions: Iterable[tuple[int, int]]) -> Fraction:
    """Add up numerators by their denominators. Adding `Fraction`s one by one takes several times as long."""
    by_denominator: defaultdict[int, int] = defaultdict(int)
    for numerator, denominator in fractions:
        by_denominator[denominator] += numerator
    common = math.lcm(*by_denominator)
    return Fraction(sum(total * (common // each) for each, total in by_denominator.items()), common)


def as_number(exact: Fraction | int) -> float:
    """Minutes for JSON, where a whole number stays one."""
    return exact.numerator if exact.denominator == 1 else float(exact)
