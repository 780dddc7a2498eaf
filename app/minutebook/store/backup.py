"""A consistent copy of a SQLite store, made while others write to it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from minutebook.errors import MinutebookError


def write_backup(source: Path, target: Path) -> None:
    """The target appears whole or not at all, and is the owner's alone."""
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
            partial = Path(folder, "partial")
            partial.touch(mode=0o600)
            with closing(sqlite3.connect(source)) as connection:
                connection.execute("VACUUM INTO ?", (str(partial),))
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(target)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise MinutebookError(f"Can't write the backup {target}: {cause}.", "backup_failed") from error
