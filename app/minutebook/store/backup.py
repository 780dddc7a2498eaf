"""A backup is a SQLite store: one snapshot, made while others write."""

import asyncio
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from minutebook.errors import Conflict, MinutebookError
from minutebook.store import copying
from minutebook.store.database import Store, open_store


async def write_backup(store: Store, target: Path) -> copying.Contents:
    """The target appears whole or not at all, and is the owner's alone."""
    try:
        if target.exists():
            raise Conflict(f"{target} already exists. Name a new file for the backup.", "backup_exists")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".minutebook-backup-") as folder:
            partial = Path(folder, target.name)
            if store.location.path:
                await asyncio.to_thread(_vacuum_into, store.location.path, partial)
            async with open_store(str(partial)) as backup:
                if store.location.path is None:
                    await copying.copy(store, backup)
                held = await backup.read(copying.contents)
            await asyncio.to_thread(_publish, partial, target)
            return held
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_IOERR:
            cause = "the disk is full or failing"
        raise MinutebookError(
            f"Can't back up {store.location} to {target}: {cause}.", "backup_failed"
        ) from error


def _vacuum_into(source: Path, partial: Path) -> None:
    partial.touch(mode=0o600)
    with closing(sqlite3.connect(source)) as connection:
        connection.execute("VACUUM INTO ?", (str(partial),))


def _publish(partial: Path, target: Path) -> None:
    # Out of WAL mode it is one file, which can be read on a read-only disk.
    with closing(sqlite3.connect(partial)) as connection:
        connection.execute("PRAGMA journal_mode=DELETE")
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(target)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
