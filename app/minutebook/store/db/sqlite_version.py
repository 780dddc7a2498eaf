"""What Minutebook needs of the SQLite library that Python was built with."""

import sqlite3

from minutebook.errors import Unavailable

# The first release with RETURNING.
_OLDEST = (3, 35, 0)
# The releases that fixed the WAL-reset bug, on the main line and on two older ones.
_WAL_RESET_FIX = (3, 51, 3)
_WAL_RESET_BACKPORTS = ((3, 50, 7), (3, 44, 6))


def require_recent() -> None:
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
