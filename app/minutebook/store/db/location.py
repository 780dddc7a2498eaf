"""Where a store is, and what its failures mean to a user."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from minutebook.errors import BadSetting, Unavailable
from minutebook.store.db import permissions

_BUSY = ("store_busy", "is locked by another process")
_FULL = ("store_full", "can't grow: its disk is full")
_READ_ONLY = ("store_read_only", "is read-only")
_FAILING = ("store_io_error", "can't be read or written: its disk is full or failing")
_CORRUPT = ("store_corrupt", "is corrupt; `minutebook restore` brings its newest backup back")
_SQLITE_FAULTS = {
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_LOCKED: _BUSY,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_IOERR: _FAILING,
    sqlite3.SQLITE_CANTOPEN: (
        "store_unavailable",
        "can't be opened: check its path, its permissions and `ulimit -n`",
    ),
    sqlite3.SQLITE_CORRUPT: _CORRUPT,
    sqlite3.SQLITE_NOTADB: (
        "store_corrupt",
        "is corrupt, or is not a SQLite database. `minutebook restore` brings a backup back",
    ),
}
_POSTGRESQL_FAULTS = {
    "55P03": _BUSY,
    "40P01": _BUSY,
    "53100": _FULL,
    "25006": _READ_ONLY,
    "58030": _FAILING,
    "XX001": _CORRUPT,
    "XX002": _CORRUPT,
    "22P05": ("store_unavailable", "can't hold all characters: create it with the UTF8 encoding"),
}
# SQLSTATE classes whose own message names the cause: connection, login, name, resources, privilege, shutdown.
_POSTGRESQL_REFUSALS = ("08", "25P03", "28", "3D", "3F", "42501", "42704", "53", "55000", "57")
# As a file's name, it would make a new store and put a password in the log.
_MEANT_AS_A_CONNECTION = re.compile(r"(^|/)postgres(ql)?:|(^|[/ ])(host|dbname|password)=")


@dataclass(frozen=True)
class Location:
    """Where a store is: a `path` for SQLite, or a `url` for PostgreSQL."""

    path: Path | None = None
    url: str = field(default="", repr=False)

    @classmethod
    def parse(cls, database: str) -> "Location":
        if "://" not in database and not _MEANT_AS_A_CONNECTION.search(database):
            return cls(Path(os.path.expanduser(database)).absolute())
        if not database.startswith(("postgresql://", "postgres://")):
            raise BadSetting("A store is a file path, or a URL that starts with postgresql://")
        if find_spec("asyncpg") is None:
            raise BadSetting(
                "PostgreSQL needs the `postgresql` extra. In a clone: uv tool install '.[postgresql]'"
            )
        return cls(url=database)

    def __str__(self) -> str:
        """Its name for messages, without a password, even one whose special characters weren't escaped."""
        if self.path:
            return str(self.path)
        without_parameter = re.sub(r"[?&]password=.*", "", self.url)
        without_login = re.sub(r"://.*@", "://", without_parameter)
        return without_login.partition("?")[0]

    def create_file(self) -> None:
        """Make the file before SQLite does, so that it and its journals are the owner's alone."""
        if self.path is None:
            return
        if not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        permissions.match_journals(self.path)
        # When aiosqlite is the one that can't open it, its thread may outlive the loop and print a traceback.
        sqlite3.connect(self.path).close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a fault of the store into a message. A fault of our own SQL stays as it is."""
        try:
            yield
        except Exception as error:
            fault = _fault(error)
            if fault is None:
                raise
            code, problem = fault
            raise Unavailable(f"The store {self} {problem}.", code) from error


def _fault(error: Exception) -> tuple[str, str] | None:
    cause = getattr(error, "orig", error)
    if isinstance(cause, OSError):
        return "store_unavailable", _system_problem(cause)
    if isinstance(cause, sqlite3.Error):
        return _SQLITE_FAULTS.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF)
    state = getattr(cause, "sqlstate", None) or ""
    if state in _POSTGRESQL_FAULTS:
        return _POSTGRESQL_FAULTS[state]
    if state.startswith(_POSTGRESQL_REFUSALS) or getattr(error, "connection_invalidated", False):
        return "store_unavailable", f"is unavailable: {str(cause.__cause__ or cause).splitlines()[0]}"
    return None


def _system_problem(error: OSError) -> str:
    if isinstance(error, TimeoutError):
        return "doesn't answer"
    if isinstance(error, ConnectionRefusedError):
        return "can't be opened: Connection refused"
    return f"can't be opened: {error.strerror or error}"
