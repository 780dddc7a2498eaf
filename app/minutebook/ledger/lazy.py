"""A sink that opens its store only when it must.

Importing the store and making its schema take as long as reading a few hundred megabytes. On a first sync,
the workers do that reading meanwhile.
"""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from minutebook.common.clock import Clock
from minutebook.config.settings import Settings
from minutebook.messages import Checkpoint, Delivery, Receipt

if TYPE_CHECKING:
    from minutebook.ledger.ledger import Ledger


class LazyLedger(AsyncExitStack):
    def __init__(self, settings: Settings, clock: Clock) -> None:
        super().__init__()
        self._settings = settings
        self._clock = clock
        self._opened: Ledger | None = None

    async def opened(self) -> "Ledger":
        if self._opened is None:
            from minutebook.ledger.ledger import Ledger
            from minutebook.store.db.database import open_store

            store = await self.enter_async_context(open_store(self._settings.database))
            self._opened = Ledger(store, self._settings, self._clock)
        return self._opened

    async def back_up_daily(self) -> None:
        """Make the day's backup of a store that was opened. A command does so once it has printed."""
        if self._opened is None:
            return
        from minutebook.store.db.backup_folder import BackupFolder

        # Most commands find it made, and needn't import the rest.
        if BackupFolder(self._opened.store.location).is_due(self._clock()):
            from minutebook.ledger.backups import Backups, logging_failure

            with logging_failure():
                await Backups(self._opened.store, self._settings, self._clock).daily()

    async def checkpoints(self, machine: str, person: str) -> list[Checkpoint]:
        if self._settings.has_no_store_yet:
            return []
        ledger = await self.opened()
        return await ledger.checkpoints(machine, person)

    async def deliver(self, delivery: Delivery) -> Receipt:
        ledger = await self.opened()
        return await ledger.deliver(delivery)
