"""A backup is a SQLite store: one snapshot, made while others write."""

import asyncio
from pathlib import Path

from minutebook.common.systems import flush
from minutebook.errors import Conflict
from minutebook.store.db import copying, files
from minutebook.store.db.database import Store, open_store


async def write_backup(store: Store, target: Path) -> copying.Contents:
    with files.new_backup(store.location, target) as partial:
        if target.exists():
            raise Conflict(f"{target} already exists. Name a new file for the backup.", "backup_exists")
        if store.location.path:
            await asyncio.to_thread(files.vacuum_into, store.location.path, partial)
        async with open_store(str(partial)) as backup:
            if store.location.path is None:
                await copying.copy(store, backup)
            contents = await backup.read(copying.contents)
        # So that putting it in place, which the event loop waits for, has little left to write.
        await asyncio.to_thread(flush, partial)
    return contents
