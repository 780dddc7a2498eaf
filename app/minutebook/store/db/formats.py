"""The formats that a store can have, and the versions of SQLite that can hold one."""

import sqlite3

from minutebook.errors import Unavailable
from minutebook.store.db.location import Location

# Oldest first. Knowing them here saves importing Alembic to open a store that is up to date.
REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007")
LATEST = REVISIONS[-1]


def require_known(location: Location, revision: str) -> None:
    if revision not in REVISIONS:
        raise Unavailable(
            f"The store {location} was written by a newer version of Minutebook (format {revision}). "
            "It was left as it is; upgrade Minutebook to open it.",
            "store_too_new",
        )


def require_latest(location: Location, revision: str) -> None:
    """Refuse a store whose format has changed since it was opened."""
    if revision not in REVISIONS:
        raise Unavailable(
            f"A newer version of Minutebook has upgraded the store {location} to format {revision}. "
            "This one needs a restart, on that version.",
            "store_too_new",
        )
    if revision != LATEST:
        raise Unavailable(
            f"The store {location} has gone back to format {revision}. Restart Minutebook to upgrade it.",
            "store_too_old",
        )


# The first release with RETURNING.
_OLDEST = (3, 35, 0)
# The releases that fixed the WAL-reset bug, on the main line and on two older ones.
_WAL_RESET_FIX = (3, 51, 3)
_WAL_RESET_BACKPORTS = ((3, 50, 7), (3, 44, 6))


def require_recent_sqlite() -> None:
    version = sqlite3.sqlite_version_info
    if version < _OLDEST:
        raise Unavailable(
            f"This Python has SQLite {_dotted(version)}, and Minutebook needs {_dotted(_OLDEST)} or later. "
            "Run Minutebook on a Python with a newer SQLite.",
            "sqlite_too_old",
        )


def has_wal_reset_bug() -> bool:
    """Whether a commit may damage the store while another connection checkpoints it."""
    version = sqlite3.sqlite_version_info
    has_backport = any(version[:2] == fix[:2] and version >= fix for fix in _WAL_RESET_BACKPORTS)
    return version < _WAL_RESET_FIX and not has_backport


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
