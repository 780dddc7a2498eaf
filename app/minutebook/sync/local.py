"""Deliver to a store from this process."""

import os
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minutebook.clock import Clock
from minutebook.delivery import Checkpoint, Delivery, Receipt
from minutebook.settings import Settings

if TYPE_CHECKING:
    from minutebook.store.database import Store


@dataclass(frozen=True)
class StoreSink:
    store: "Store"
    settings: Settings
    clock: Clock

    async def checkpoints(self, machine: str) -> list[Checkpoint]:
        from minutebook.store import deliveries

        return await self.store.read(deliveries.load_checkpoints, machine)

    async def deliver(self, delivery: Delivery) -> Receipt:
        from minutebook.store import deliveries

        return await self.store.write(deliveries.deliver, delivery, self.settings, self.clock())


class LateSink(AsyncExitStack):
    """Opens the store when it is first needed. So on a first sync, workers read while the schema is made."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        super().__init__()
        self._settings = settings
        self._clock = clock
        self._opened: StoreSink | None = None

    async def opened(self) -> StoreSink:
        if self._opened is None:
            from minutebook.store.database import open_store

            store = await self.enter_async_context(open_store(self._settings.database))
            self._opened = StoreSink(store, self._settings, self._clock)
        return self._opened

    async def checkpoints(self, machine: str) -> list[Checkpoint]:
        database = self._settings.database
        if "://" not in database and not os.path.exists(os.path.expanduser(database)):
            return []
        return await (await self.opened()).checkpoints(machine)

    async def deliver(self, delivery: Delivery) -> Receipt:
        return await (await self.opened()).deliver(delivery)
