"""Looking after the store: its backups, its next sweep, and purging a project."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from minutebook.backend.local import LocalBackend
from minutebook.backend.sweeping import sweep
from minutebook.calls.describing import Nothing
from minutebook.common.folders import composed
from minutebook.common.values import MAX_PATH, storable
from minutebook.models import BackupInfo, BackupList, Purged, Sweep
from minutebook.models.ledger import ProjectPurge
from minutebook.store.db import files, formats
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.ledger import editor_time
from minutebook.store.sweep.purging import purge_project


async def preview_sweep(backend: LocalBackend, _: Nothing) -> Sweep:
    return await sweep(backend, dry_run=True)


async def backups(backend: LocalBackend, _: Nothing) -> BackupList:
    def describe() -> list[BackupInfo]:
        return [
            BackupInfo(storable(str(path), MAX_PATH), files.format_of(path) == formats.LATEST)
            for path in BackupFolder(backend.store.location).every_file()
        ]

    return BackupList(await asyncio.to_thread(describe))


async def purge_editor_time(backend: LocalBackend, asked: ProjectPurge) -> Purged:
    return await _purge(backend, partial(editor_time.purge, now=backend.clock()), asked)


async def purge_totals(backend: LocalBackend, asked: ProjectPurge) -> Purged:
    return await _purge(backend, purge_project, asked)


async def _purge(backend: LocalBackend, erase: Callable[[Any, str, str], int], asked: ProjectPurge) -> Purged:
    deleted = await backend.store.write(erase, await backend.writer(asked.person), composed(asked.project))
    await backend.store.empty_journal()
    await backend.own_backups().after("purge")
    return Purged(deleted)
