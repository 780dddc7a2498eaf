"""Which client a project belongs to, and on what terms that client is billed."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from fractions import Fraction
from os.path import expanduser
from typing import NamedTuple

from msgspec import Struct

from minutebook.common.folders import normalize_folder
from minutebook.config.settings import ClientSettings
from minutebook.errors import InvalidInput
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


def client_of(project: str, roots: Collection[str], clients: Mapping[str, ClientSettings]) -> str:
    """A project that no client claims is its own."""
    matching = [name for name, client in clients.items() if _matches(client.projects, [project, *roots])]
    if len(matching) > 1:
        raise InvalidInput(
            f"The project {project!r} matches the clients {' and '.join(map(repr, matching))}. "
            "Change their `projects` so that only one does.",
            "ambiguous_client",
        )
    return matching[0] if matching else project


def _matches(globs: Iterable[str], names: Sequence[str]) -> bool:
    patterns = [normalize_folder(expanduser(glob)) for glob in globs]
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)
