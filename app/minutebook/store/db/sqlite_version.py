"""What Minutebook needs of the SQLite library that Python was built with."""

import sqlite3

from minutebook.errors import Unavailable

# The first release with RETURNING.
_OLDEST = (3, 35, 0)
# The releases that fixed the WAL-reset bug, on the main line and on two older ones.
_WAL_RESET_FIX = (3, 51, 3)
_WAL_RESET_BACKPORTS = ((3, 50, 7), (3, 44, 6))
_ADVICE = "Run Minutebook on a Python with a newer SQLite."


def require_recent() -> None:
    version = sqlite3.sqlite_version_info
    if version < _OLDEST:
        raise Unavailable(
            f"This Python has SQLite {_dotted(version)}, and Minutebook needs {_dotted(_OLDEST)} or later. "
            f"{_ADVICE}",
            "sqlite_too_old",
        )


def wal_reset_warning() -> str | None:
    version = sqlite3.sqlite_version_info
    has_backport = any(version[:2] == fix[:2] and version >= fix for fix in _WAL_RESET_BACKPORTS)
    if version >= _WAL_RESET_FIX or has_backport:
        return None
    fixed_in = ", ".join(map(_dotted, (_WAL_RESET_FIX, *_WAL_RESET_BACKPORTS)))
    return (
        f"{_dotted(version)} lacks the fix for the WAL-reset bug ({fixed_in}). In rare cases it "
        "damages a store that two processes write at once. Keep backups, or use a Python with a newer SQLite."
    )


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
