"""A store as a sink: what sync and the collectors deliver to."""

from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from minutebook.agents import SHORT_IDS
from minutebook.common.clock import DAY, MINUTE, Clock
from minutebook.config.settings import Settings
from minutebook.messages import Checkpoint, Delivery, Receipt
from minutebook.store import former_names
from minutebook.store.db.database import Store
from minutebook.store.ingest import deliveries
from minutebook.store.ledger import checkpoints, editor_time
from minutebook.store.ledger.rows import EVERY_SESSION, WritableSessions
from minutebook.store.sweep import retention
from minutebook.store.sweep.retention import Retention


@dataclass(frozen=True)
class Ledger:
    store: Store
    settings: Settings
    clock: Clock

    async def checkpoints(self, machine: str, person: str) -> list[Checkpoint]:
        now = self.clock()

        def load(connection: Any) -> list[Checkpoint]:
            whose = former_names.present_name(connection, person)
            first_kept = retention.first_kept(connection, whose, Retention.of(self.settings, now))
            return checkpoints.load(connection, machine, whose, (first_kept, (now + DAY) // MINUTE))

        return await self.store.read(load)

    async def deliver(self, delivery: Delivery, writable: WritableSessions = EVERY_SESSION) -> Receipt:
        return await self.store.write(
            deliveries.deliver, delivery, self.settings, SHORT_IDS, self.clock(), writable
        )

    async def admission_of(self, delivery: Delivery) -> editor_time.Admission:
        now = self.clock()

        def read(connection: Any) -> editor_time.Admission:
            person = former_names.present_name(connection, delivery.person)
            first_kept = retention.first_kept(connection, person, Retention.of(self.settings, now))
            return editor_time.Admission(connection, replace(delivery, person=person), first_kept, now)

        return await self.store.read(read)
