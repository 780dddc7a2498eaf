"""The terms on which a client is billed."""

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from msgspec import Struct

from minutebook.config.settings import ClientSettings
from minutebook.models import Basis, Overlap
from minutebook.timeline.work import Work


class Options(Struct, frozen=True):
    """What a timesheet was asked for. `basis` and `round_to` beat a client's own."""

    client: str | None = None
    basis: Basis | None = None
    round_to: int | None = None
    overlap: Overlap = "split"
    include_unattended: bool = False
    include_estimated: bool = False

    def includes(self, work: Work) -> bool:
        if work.unattended and not self.include_unattended:
            return False
        return self.include_estimated or not work.estimated


class Terms(NamedTuple):
    client: str
    basis: Basis
    round_to: int
    rate: Decimal | None
    currency: str | None

    def billed_minutes(self, exact: Fraction) -> int:
        return math.ceil(exact / self.round_to) * self.round_to

    def amount(self, billed_minutes: int) -> Decimal | None:
        """Rounded half up to two decimals."""
        if self.rate is None:
            return None
        exact = Fraction(self.rate) * billed_minutes / 60
        cents = math.floor(exact * 100 + Fraction(1, 2))
        return Decimal(cents) / 100


def terms_for(client: str, clients: Mapping[str, ClientSettings], options: Options) -> Terms:
    own = clients.get(client, ClientSettings())
    return Terms(client, options.basis or own.basis, options.round_to or own.round_to, own.rate, own.currency)
