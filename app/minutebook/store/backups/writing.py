"""Copy a whole store: into a backup, which is a SQLite file, or into another store on either database."""

import asyncio
import logging
import tempfile
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Table, delete, func, insert, select, text

from minutebook.common.cancellation import until_cancelled
from minutebook.common.ids import ShortIds
from minutebook.common.systems import flush
from minutebook.errors import Conflict, MinutebookError
from minutebook.store.backups import carrying
from minutebook.store.db import files, formats, schema, tables
from minutebook.store.db.backup_folder import BackupFolder, Reason
from minutebook.store.db.database import Store, open_store
from minutebook.store.db.engines import engine_for_backup, plain_engine
from minutebook.store.db.location import Location
from minutebook.store.db.sql import batches, is_sqlite


class Contents(Struct):
    sessions: int
    minutes: int


def contents(connection: Connection) -> Contents:
    return Contents(sessions=_count(connection, tables.sessions), minutes=_count(connection, tables.activity))


def _count(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.count()).select_from(table)) or 0


async def copy(source: Store, target: Store, *, replaces: bool = False) -> Contents:
    """Write one snapshot of the source in one transaction, so that the target gets all of it or nothing."""

    def fill(file: Path, connection: Connection) -> Contents:
        if not (replaces or is_empty(connection)):
            raise Conflict(
                f"The store {target.location} already has data. It was left as it is.", "not_empty"
            )
        return _fill(connection, Location(file))

    if source.location.path:
        return await target.write_alone(partial(fill, source.location.path))
    # The target's thread can read a file by itself, but not PostgreSQL.
    with tempfile.TemporaryDirectory(prefix="minutebook-") as folder:
        scratch = Path(folder, "copy.db")
        await source.read(schema.copy_as_it_is, source.location, scratch)
        return await target.write_alone(partial(fill, scratch))


def is_empty(connection: Connection) -> bool:
    telling = [table for table in tables.metadata.sorted_tables if not table.info.get("incidental")]
    return not any(connection.execute(select(table).limit(1)).first() for table in telling)


def _fill(connection: Connection, source: Location) -> Contents:
    every_table = tables.metadata.sorted_tables
    for table in reversed(every_table):
        connection.execute(delete(table))
    with closing(_batches(source)) as everything:
        for table, rows in until_cancelled(everything):
            connection.execute(insert(table), rows)
    if not is_sqlite(connection):
        for table in every_table:
            _advance_sequence(connection, table)
            connection.execute(text(f"ANALYZE {table.name}"))
    return contents(connection)


def _advance_sequence(connection: Connection, table: Table) -> None:
    """Move a table's sequence past its keys. PostgreSQL doesn't notice that rows came with their own."""
    key = table.autoincrement_column
    if key is not None:
        sequence = func.pg_get_serial_sequence(table.name, key.name)
        connection.execute(select(func.setval(sequence, func.max(key))))


def _batches(source: Location) -> Generator[tuple[Table, list[dict[str, Any]]], None, None]:
    engine = plain_engine(source, "read", timeout=15)
    try:
        with source.explained(), engine.connect() as connection:
            for table in tables.metadata.sorted_tables:
                for rows in batches(connection, table):
                    yield table, rows
    finally:
        engine.dispose()


log = logging.getLogger(__name__)


async def write_backup(store: Store, target: Path) -> Contents:
    """Back up to a file of the user's choice."""
    with files.new_backup(store.location, target) as partial:
        if target.exists():
            raise Conflict(f"{target} already exists. Name a new file for the backup.", "backup_exists")
        await store.read(schema.copy_as_it_is, store.location, partial)
        async with open_store(str(partial)) as backup:
            held = await backup.read(contents)
        # So that putting it in place, which the event loop waits for, has little left to write.
        await asyncio.to_thread(flush, partial)
    return held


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
    engine = engine_for_backup(backup)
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
