"""When a store is backed up. A backup that fails stops no write but the sweep's."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from minutebook.agents import SHORT_IDS
from minutebook.common.clock import Clock, to_datetime
from minutebook.common.values import MAX_PATH, storable
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError
from minutebook.store.backups import carrying, writing
from minutebook.store.db import permissions
from minutebook.store.db.backup_folder import BackupFolder, Reason
from minutebook.store.db.database import Store
from minutebook.store.ledger import jobs

log = logging.getLogger(__name__)


@contextmanager
def logging_failure() -> Iterator[None]:
    try:
        yield
    except MinutebookError as error:
        log.warning("%s", error)


@dataclass(frozen=True)
class Backups:
    store: Store
    settings: Settings
    clock: Clock

    async def daily(self) -> None:
        """Make the day's backup if it is due, or make up for one that failed. This raises if it fails."""
        if not self._wants("daily"):
            return
        is_due = BackupFolder(self.store.location).is_due(self.clock())
        if is_due and await self.store.read(writing.is_empty):
            return
        last_error = await self.store.read(jobs.backup_error)
        if is_due or last_error:
            await self.make("daily")

    async def after(self, reason: Reason) -> None:
        """Back up after a write that no restore may undo."""
        with logging_failure():
            if reason == "purge" or self._wants(reason):
                await self.make(reason)

    async def before_a_large_sweep(self) -> None:
        """One that today has made already stays, since it has what a sweep took before it was cut short."""
        today = to_datetime(self.clock()).date()
        earlier = BackupFolder(self.store.location).backups()
        if not any((backup.reason, backup.day) == ("before-sweep", today) for backup in earlier):
            made = await self.make("before-sweep")
            log.info("Sweeping more than a week at once. There is a backup from before that at %s", made)

    async def make(self, reason: Reason) -> Path | None:
        """Bring the purges to the backups that there are, and add one if the settings want it."""
        try:
            try:
                await self._purge_older_ones(is_new=reason == "purge")
            finally:
                # An old backup that can't be changed must not keep a new one from being made.
                made = await self._add(reason)
        except MinutebookError as error:
            await self._note(storable(str(error), MAX_PATH))
            raise
        await self._note(None)
        return made

    async def _purge_older_ones(self, is_new: bool) -> None:
        """This is done with every backup, since a purge may have been cut short before it reached them."""
        purges = await self.store.read(carrying.read_purges)
        await asyncio.to_thread(writing.purge_backups, self.store.location, purges, SHORT_IDS, is_new=is_new)

    async def _add(self, reason: Reason) -> Path | None:
        if not self._wants(reason):
            return None
        return await asyncio.to_thread(writing.add_backup, self.store.location, reason, self.clock())

    def _wants(self, reason: Reason) -> bool:
        path = self.store.location.path
        # PostgreSQL's regular backups are its operator's job.
        are_regular = self.settings.backups and path is not None and permissions.is_writable(path)
        return are_regular or reason == "before-sweep"

    async def _note(self, error: str | None) -> None:
        """Keep why a backup failed, for `doctor` and `/health`, or forget that once one has worked."""
        with suppress(MinutebookError):
            if error != await self.store.read(jobs.backup_error):
                await self.store.write(jobs.set_backup_error, error, self.clock())
