"""Work on SQLite's files themselves. A backup appears whole or not at all, and is the owner's alone."""

import logging
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from minutebook.errors import MinutebookError
from minutebook.store.location import Location

log = logging.getLogger(__name__)


@contextmanager
def new_backup(source: Location, target: Path) -> Iterator[Path]:
    """Yields a path to fill, which then takes the target's place."""
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".minutebook-backup-") as folder:
            partial = Path(folder, target.name)
            yield partial
            _publish(partial, target)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_IOERR:
            cause = "the disk is full or failing"
        raise MinutebookError(f"Can't back up {source} to {target}: {cause}.", "backup_failed") from error


def vacuum_into(source: Path, target: Path) -> None:
    target.touch(mode=0o600)
    with closing(sqlite3.connect(source)) as connection:
        connection.execute("VACUUM INTO ?", (str(target),))


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _publish(partial: Path, target: Path) -> None:
    # Out of WAL mode it is one file, which can be read on a read-only disk.
    with closing(sqlite3.connect(partial)) as connection:
        connection.execute("PRAGMA journal_mode=DELETE")
    flush(partial)
    partial.replace(target)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def empty_journal(path: Path) -> None:
    """While any process has the store open, what was deleted stays in its files until this is done."""
    with closing(sqlite3.connect(path, timeout=2)) as connection:
        is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        log.warning(
            "%s is in use, so what was erased stays in its files until every process has closed it.", path
        )
