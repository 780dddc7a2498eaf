"""A SQLite store that can't be written.

Even a reader makes two journal files beside the store, with the store's own mode. In a read-only folder it
can't. Beside a read-only store they would stay, and keep it read-only once its own mode is put right.
"""

import os
import stat
from pathlib import Path

from minutebook.errors import Unavailable


def _journals(store: Path) -> list[Path]:
    """The store's journal files that exist."""
    real = os.path.realpath(store)
    return [Path(journal) for journal in (f"{real}-wal", f"{real}-shm") if os.path.exists(journal)]


def _obstacle(store: Path) -> str | None:
    if not os.access(store, os.W_OK):
        return "is read-only"
    if not (os.access(os.path.dirname(os.path.realpath(store)), os.W_OK) or _journals(store)):
        return "is in a read-only folder"
    return None


def is_writable(store: Path) -> bool:
    return _obstacle(store) is None


def require_writable(store: Path) -> None:
    if store.exists() and (obstacle := _obstacle(store)):
        raise Unavailable(f"The store {store} {obstacle}.", "store_read_only")


def frozen_at(store: Path) -> int | None:
    """When it last changed, if we can't write it and nobody has it open. Then it is read without journals."""
    if store.exists() and _obstacle(store) and not _journals(store):
        return store.stat().st_mtime_ns
    return None


def address_to_read(store: Path) -> str:
    """The store's address for `sqlite3.connect`, with `uri=True`."""
    return store.as_uri() + ("" if frozen_at(store) is None else "?immutable=1")


def match_journals(store: Path) -> None:
    """Make a writable store's journals writable too."""
    for journal in _journals(store) if os.access(store, os.W_OK) else ():
        try:
            if not os.access(journal, os.W_OK):
                journal.chmod(stat.S_IMODE(store.stat().st_mode))
        except FileNotFoundError:
            pass  # its last user has just closed the store
        except OSError:
            raise Unavailable(
                f"{journal} is read-only, and so the store is. Give it the store's owner and mode.",
                "store_read_only",
            ) from None


def copy_access(store: Path, other: Path) -> None:
    """Give another file the store's mode and owner."""
    other.chmod(stat.S_IMODE(store.stat().st_mode))
    copy_owner(store, other)


def copy_owner(store: Path, other: Path) -> None:
    if hasattr(os, "chown"):
        status = store.stat()
        os.chown(other, status.st_uid, status.st_gid)
