"""Work on SQLite's files themselves. A backup appears whole or not at all, and is the owner's alone."""

import logging
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from minutebook.common.systems import flush
from minutebook.errors import MinutebookError
from minutebook.store.db import permissions
from minutebook.store.db.location import Location

log = logging.getLogger(__name__)

_SCRATCH = ".minutebook-backup-"


@contextmanager
def new_backup(source: Location, target: Path) -> Iterator[Path]:
    """Yields a path to fill, which then takes the target's place."""
    with explaining_failure(source, target), _scratch_folder(target.parent) as folder:
        partial = folder / "partial.db"
        yield partial
        _publish(partial, target)


@contextmanager
def explaining_failure(source: Location, target: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_IOERR:
            cause = "the disk is full or failing"
        raise MinutebookError(f"Can't back up {source} to {target}: {cause}.", "backup_failed") from error


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder that is locked while in use."""
    from filelock import FileLock  # slow to import

    remove_leftovers(parent)
    with tempfile.TemporaryDirectory(dir=parent, prefix=_SCRATCH) as folder, FileLock(Path(folder, "lock")):
        yield Path(folder)


def remove_leftovers(parent: Path) -> None:
    """Remove the scratch folders of killed backups, which nobody has locked."""
    from filelock import FileLock, Timeout  # slow to import

    for other in parent.glob(f"{_SCRATCH}*/"):
        # A folder that is still empty may be about to get its lock.
        with suppress(OSError, Timeout):
            if any(path.name != "lock" for path in other.iterdir()):
                # Windows can't delete a file that is open, so the lock is let go first.
                with FileLock(other / "lock", timeout=0):
                    pass
                shutil.rmtree(other)


def vacuum_into(source: Path, target: Path) -> None:
    target.touch(mode=0o600)
    with closing(sqlite3.connect(permissions.address_to_read(source), uri=True)) as connection:
        # The copy of a store that has been emptied must not pass for its newest backup.
        connection.execute("SELECT version_num FROM alembic_version").fetchall()
        connection.execute("VACUUM INTO ?", (target.as_uri(),))


def format_of(path: Path) -> str | None:
    """The format of a backup, or None if it can't be read."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as connection,
    ):
        return next(
            (str(revision) for (revision,) in connection.execute("SELECT * FROM alembic_version")), None
        )
    return None


def is_sound(path: Path) -> bool:
    """Whether a backup can be read from end to end."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(permissions.address_to_read(path), uri=True)) as connection,
    ):
        connection.execute("SELECT * FROM alembic_version")
        return connection.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
    return False


def move(store: Path, target: Path) -> None:
    """Move a store that nobody has open, with the journal that has its latest writes."""
    Path(f"{store}-shm").unlink(missing_ok=True)
    for suffix in ("-wal", ""):
        with suppress(FileNotFoundError):
            shutil.move(f"{store}{suffix}", f"{target}{suffix}")


def delete(store: Path) -> None:
    for suffix in ("-shm", "-wal", ""):
        Path(f"{store}{suffix}").unlink(missing_ok=True)


def _publish(partial: Path, target: Path) -> None:
    # Out of WAL mode it is one file, which can be read on a read-only disk.
    with closing(sqlite3.connect(partial)) as connection:
        connection.execute("PRAGMA journal_mode=DELETE")
    flush(partial)
    partial.replace(target)
    flush(target.parent)


def empty_journal(path: Path) -> None:
    with closing(sqlite3.connect(path, timeout=2)) as connection:
        is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        log.warning(
            "%s is in use, so what was erased stays in its files until every process has closed it.", path
        )
