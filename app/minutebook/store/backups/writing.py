"""Write backups. Each is a SQLite store: one snapshot, made while others write."""

import asyncio
import logging
from pathlib import Path

import sqlalchemy
from sqlalchemy import URL, NullPool

from minutebook.common.ids import ShortIds
from minutebook.common.systems import flush
from minutebook.errors import Conflict, MinutebookError
from minutebook.store.backups import carrying
from minutebook.store.db import copying, files, formats, schema
from minutebook.store.db.backup_folder import BackupFolder, Reason
from minutebook.store.db.database import Store, open_store
from minutebook.store.db.location import Location

log = logging.getLogger(__name__)


async def write_backup(store: Store, target: Path) -> copying.Contents:
    """Back up to a file of the user's choice."""
    with files.new_backup(store.location, target) as partial:
        if target.exists():
            raise Conflict(f"{target} already exists. Name a new file for the backup.", "backup_exists")
        await store.read(schema.copy_as_it_is, store.location, partial)
        async with open_store(str(partial)) as backup:
            contents = await backup.read(copying.contents)
        # So that putting it in place, which the event loop waits for, has little left to write.
        await asyncio.to_thread(flush, partial)
    return contents


def add_backup(location: Location, reason: Reason, now: int) -> Path:
    """Add a backup to the store's own folder. This waits for the disk, so call it in a thread."""

    async def copy_from_postgresql(partial: Path) -> None:
        async with open_store(location.url) as store:
            await store.read(schema.copy_as_it_is, location, partial)

    folder = BackupFolder(location)
    with folder.locked(), folder.adding(reason, now) as (partial, target):
        if location.path:
            files.vacuum_into(location.path, partial)
        else:
            asyncio.run(copy_from_postgresql(partial))
    return target


def purge_backups(location: Location, purges: carrying.Purges, shortening: ShortIds, *, is_new: bool) -> None:
    """Make the store's purges in each of its backups. If a purge `is_new`, older and damaged ones go.

    This waits for the disk, so call it in a thread. It raises only once it has tried every file.
    """
    folder = BackupFolder(location)
    # The first backup may be under way, and then there is only the folder.
    if not purges.rows or not (folder.path.exists() or folder.every_file()):
        return

    out_of_reach, failures = [], []
    with folder.locked():
        files.remove_leftovers(folder.path)
        for path in folder.every_file():
            try:
                made = _purge_in(path, purges, shortening)
            except MinutebookError as error:
                failures.append(f"{error} It may still have what was purged.")
                continue
            if made is None:
                out_of_reach.append(path)
            # A backup that lacked a purge shows that the purge was cut short.
            is_new = is_new or bool(made)

        for path in out_of_reach if is_new else ():
            files.delete(path)
            log.warning("Deleted the backup %s, since a purge can't change it.", path)
    if failures:
        raise MinutebookError(" ".join(failures), "backup_failed")


def _purge_in(backup: Path, purges: carrying.Purges, shortening: ShortIds) -> int | None:
    """Counts the purges that it lacked. Gives None for a file that is damaged, or in an older format."""
    if files.format_of(backup) != formats.LATEST:
        return None
    engine = sqlalchemy.create_engine(
        URL.create("sqlite", database=str(backup)), poolclass=NullPool, hide_parameters=True
    )
    try:
        with Location(backup).explained(), engine.connect() as connection:
            for pragma in ("foreign_keys=ON", "secure_delete=ON"):
                connection.exec_driver_sql(f"PRAGMA {pragma}")
            made = carrying.carry_purges(connection, purges, shortening)
            connection.commit()
    except MinutebookError as error:
        if error.code != "store_corrupt":
            raise
        return None
    return made
