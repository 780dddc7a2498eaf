"""Deliver to a store that this process has open."""

from dataclasses import dataclass

from minutebook.clock import Clock
from minutebook.delivery import Checkpoint, Delivery, Receipt
from minutebook.settings import Settings
from minutebook.store import deliveries
from minutebook.store.database import Store


@dataclass(frozen=True)
class StoreSink:
    store: Store
    settings: Settings
    clock: Clock

    async def checkpoints(self, machine: str) -> list[Checkpoint]:
        return await self.store.read(deliveries.load_checkpoints, machine)

    async def deliver(self, delivery: Delivery) -> Receipt:
        return await self.store.write(deliveries.deliver, delivery, self.settings, self.clock())
