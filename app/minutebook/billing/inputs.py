"""All that a bill is worked out from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from minutebook.billing.clients import Clients
from minutebook.billing.descriptions import Descriptions
from minutebook.billing.records import Closed
from minutebook.billing.terms import client_terms
from minutebook.common.clock import MINUTE
from minutebook.common.values import MAX_INTEGER
from minutebook.config.settings import Settings
from minutebook.store.billing.inputs import StoredInputs
from minutebook.store.billing.statements import NO_STATEMENTS, StatementCount, Unaffected
from minutebook.store.sweep.retention import SweptTime
from minutebook.timeline.corrections import CorrectionRow, apply
from minutebook.timeline.work import Work


@dataclass(frozen=True)
class Inputs:
    """The evidence, the judgement and the record of one range."""

    # As the corrections leave it, with added time and editor time.
    work: Sequence[Work]
    clients: Clients
    descriptions: Descriptions
    # The statements that aren't void.
    closed: Sequence[Closed] = ()
    # By person.
    swept: Mapping[str, SweptTime] = field(default_factory=dict)
    # What `work` was made from.
    evidence: Sequence[Work] = ()
    corrections: Sequence[CorrectionRow] = ()
    gap: int = 0
    statement_count: StatementCount = NO_STATEMENTS
    # The present minute. None after it is billed.
    now: int = MAX_INTEGER
    # For a statement from before format 0007: what didn't take new defaults, or has a value of the user's.
    unaffected: Unaffected = field(default_factory=Unaffected)
    set_by_hand: Collection[str] = ()

    @classmethod
    def of(cls, stored: StoredInputs, settings: Settings, now: int) -> "Inputs":
        found = stored.found
        clients = Clients(
            client_terms(settings, stored.clients),
            stored.projects,
            stored.named_projects,
            stored.editor_roots,
        )
        return cls(
            work=[*found.work, *found.added],
            clients=clients,
            descriptions=Descriptions(clients, stored.labels, stored.corrections),
            closed=[*map(Closed.of, stored.statements)],
            swept=stored.swept,
            evidence=found.evidence,
            corrections=found.corrections,
            gap=found.gap,
            statement_count=stored.statement_count,
            now=now // MINUTE,
            unaffected=stored.unaffected,
            set_by_hand=settings.set_by_hand,
        )

    def swept_time(self, person: str) -> SweptTime:
        return self.swept.get(person, SweptTime())

    def with_corrections(self, corrections: Sequence[CorrectionRow]) -> "Inputs":
        """The inputs as they would be with these corrections instead."""
        work, added = apply(self.evidence, corrections, self.gap)
        return replace(self, work=[*work, *added], corrections=corrections)
