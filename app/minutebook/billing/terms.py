"""A client's terms: as the user gives them, and as a bill goes by them."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from minutebook.billing import money
from minutebook.billing.statements import wording
from minutebook.common.values import is_rate
from minutebook.config.settings import ClientSettings, Settings
from minutebook.errors import InvalidInput
from minutebook.models import Basis, ClientTerms, Overlap, Rate
from minutebook.timeline.tickets import KEY_PREFIX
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


# The terms that a client keeps unless they are given. An empty one is stored as unset.
DETAILS = ("ticket_keys", "budget_hours", "locale", "address", "reference")


def client_terms(settings: Settings, stored: Mapping[str, str]) -> dict[str, ClientTerms]:
    """Every client's terms. A stored client takes over from one of its name in the settings."""
    configured = {
        name: _from_settings(name, client) for name, client in settings.clients.items() if name not in stored
    }
    return configured | {name: msgspec.json.decode(terms, type=ClientTerms) for name, terms in stored.items()}


@lru_cache(maxsize=1024)
def _from_settings(name: str, client: ClientSettings) -> ClientTerms:
    given = ClientTerms(
        projects=list(client.projects),
        basis=client.basis,
        round_to=client.round_to,
        currency=client.currency,
        rates=[] if client.rate is None else [Rate(client.rate)],
        **{detail: getattr(client, detail) for detail in DETAILS},
    )
    try:
        return cleaned(given)
    except InvalidInput as error:
        raise InvalidInput(f"The client {name!r} in `config.toml`: {error}", error.code) from None


def cleaned(given: ClientTerms, known: ClientTerms | None = None) -> ClientTerms:
    """The terms as they are kept. A detail that they leave unset is the `known` client's."""
    known = known or ClientTerms()
    currency = money.tidy_currency(given.currency)
    _check_rates(given.rates, known.rates, currency)
    return replace(
        given,
        projects=list(dict.fromkeys(filter(None, map(str.strip, given.projects)))),
        rates=in_order(given.rates),
        currency=currency,
        **_details(given, known),
    )


def _check_rates(rates: list[Rate], known: list[Rate], currency: str | None) -> None:
    for rate in rates:
        if not is_rate(rate.rate):
            raise InvalidInput("A rate is a number from 0 up to a trillion, such as 95.50.", "invalid_client")
        if rate not in known:
            money.refuse_if_ambiguous(rate.rate, currency, "invalid_client")
    if len({(rate.person, rate.since) for rate in rates}) < len(rates):
        raise InvalidInput("Two rates begin on the same day. Give each its own `from`.", "invalid_client")


def _details(given: ClientTerms, known: ClientTerms) -> dict[str, object]:
    details = {name: getattr(known if getattr(given, name) is UNSET else given, name) for name in DETAILS}
    details = {name: value.strip() if isinstance(value, str) else value for name, value in details.items()}
    details["ticket_keys"] = sorted({key.strip().rstrip("-").upper() for key in details["ticket_keys"] or ()})
    if bad := [key for key in details["ticket_keys"] if not re.fullmatch(KEY_PREFIX, key)]:
        raise InvalidInput(f"{bad[0]!r} is no ticket key. For ACME-123, that is ACME.", "invalid_client")
    details["locale"] = details["locale"] and str(wording.find_locale(details["locale"]))
    return {name: value or UNSET for name, value in details.items()}
