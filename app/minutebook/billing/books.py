"""All that a bill is worked out from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from minutebook.billing.clients import Clients
from minutebook.billing.descriptions import Descriptions
from minutebook.billing.records import Closed
from minutebook.billing.terms import from_settings
from minutebook.config.settings import Settings
from minutebook.models import ClientTerms
from minutebook.store.billing.inputs import StoredBooks
from minutebook.timeline.corrections import CorrectionRow, apply
from minutebook.timeline.work import Work


@dataclass(frozen=True)
class Books:
    """`work` has the added time too, and `closed` only the statements that aren't void."""

    work: Sequence[Work]
    clients: Clients
    descriptions: Descriptions
    closed: Sequence[Closed] = ()
    # The sweep has taken the minutes before this one.
    swept_before: int = 0

    @classmethod
    def of(cls, stored: StoredBooks, settings: Settings) -> "Books":
        found = stored.found
        clients = Clients(client_terms(settings, stored.clients), stored.projects, stored.named_projects)
        descriptions = Descriptions(clients, stored.labels, stored.corrections)
        closed = [*map(Closed.of, stored.statements)]
        return cls([*found.work, *found.added], clients, descriptions, closed, stored.swept_before)

    def with_other(self, evidence: Sequence[Work], corrections: Sequence[CorrectionRow]) -> "Books":
        """As they would be with these corrections instead."""
        work, added = apply(evidence, corrections)
        return replace(self, work=[*work, *added])


def client_terms(settings: Settings, stored: Mapping[str, str]) -> dict[str, ClientTerms]:
    """A stored client takes over from one of its name in the settings."""
    configured = {name: from_settings(client) for name, client in settings.clients.items()}
    return configured | {name: msgspec.json.decode(terms, type=ClientTerms) for name, terms in stored.items()}
