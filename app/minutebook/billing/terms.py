"""The terms on which a client is billed."""

import math
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from fractions import Fraction

from msgspec import Struct
from msgspec.structs import replace

from minutebook.billing import money
from minutebook.models import Basis, ClientTerms, Overlap, Rate
from minutebook.timeline.work import Query, Work


class Options(Struct, frozen=True):
    """What a timesheet was asked for. `basis` and `round_to` beat a client's own."""

    client: str | None = None
    basis: Basis | None = None
    round_to: int | None = None
    overlap: Overlap = "split"
    include_unattended: bool = False
    include_estimated: bool = False
    # A member sees no money, and nothing of how the clients are set up.
    for_member: bool = False
    # Only timesheets and statements need the rows divided.
    with_tickets: bool = False
    # Rows without descriptions and explanations, and no counts for notices. That takes half the time.
    only_sums: bool = False
    unassigned_basis: Basis = "focus"

    def includes(self, work: Work) -> bool:
        if work.unattended and not self.include_unattended:
            return False
        return self.include_estimated or not work.estimated


class Terms(Struct, frozen=True):
    """A client's terms for one bill. Statements store these, so a field may be added but never renamed."""

    client: str
    # False for a project that is billed as its own client.
    is_set_up: bool
    basis: Basis
    round_to: int
    rates: tuple[Rate, ...]
    currency: str | None
    gap: int
    attention: int
    ticket_keys: tuple[str, ...] = ()

    @property
    def goes_by_acts(self) -> bool:
        return self.basis in ("attended", "focus")

    def of(self, person: str) -> "Terms":
        """The terms of one person's time. Only those can price it."""
        if not any(rate.person for rate in self.rates):
            return self
        return replace(self, rates=tuple(rate for rate in self.rates if rate.person in (None, person)))

    def rate_on(self, day: date) -> Decimal | None:
        begun = [rate for rate in in_order(self.rates) if rate.since is None or rate.since <= day]
        return begun[-1].rate if begun else None

    def is_paying_on(self, day: date) -> bool:
        """Whether the client pays for that day.

        It may have no rate, since many keep theirs in another tool.
        """
        return self.is_set_up and self.rate_on(day) != 0

    def billed_minutes(self, exact: Fraction) -> int:
        return math.ceil(exact / self.round_to) * self.round_to

    def amount(self, billed_minutes: int, day: date) -> Decimal | None:
        rate = self.rate_on(day)
        return None if rate is None else money.price(rate, billed_minutes, self.currency)


def in_order(rates: Sequence[Rate]) -> list[Rate]:
    """The general ones and then each person's, each by date. So a later one beats an earlier one."""
    return sorted(rates, key=lambda rate: (rate.person or "", rate.since or date.min))


def ticket_keys(terms: ClientTerms | None) -> tuple[str, ...]:
    return tuple(terms.ticket_keys or ()) if terms else ()


def terms_for(client: str, own: ClientTerms | None, options: Options, query: Query) -> Terms:
    given = own or ClientTerms(basis=options.unassigned_basis)
    return Terms(
        client=client,
        is_set_up=own is not None,
        basis=options.basis or given.basis,
        round_to=options.round_to or given.round_to,
        rates=tuple(given.rates),
        currency=given.currency,
        gap=query.gap,
        attention=query.attention,
        ticket_keys=ticket_keys(own),
    )
