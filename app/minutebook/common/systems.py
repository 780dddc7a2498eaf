"""Which system this is. Only this module asks, and each concern keeps its own differences in one place."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def choose(*, linux: T, macos: T, windows: T) -> T:
    """The value for this system. Any other counts as Linux."""
    return {"darwin": macos, "win32": windows}.get(sys.platform, linux)


def is_windows() -> bool:
    return sys.platform == "win32"


def detached() -> dict[str, Any]:
    """The arguments of `Popen` for a child that outlives its parent's terminal, and opens no window."""
    if sys.platform == "win32":
        import subprocess

        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def descriptor_limit() -> int:
    """How many files and sockets this process may have open."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit


def flush(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk. Windows can't open a folder."""
    if is_windows() and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":
            import fcntl

            # Only this empties the drive's own cache. Network drives refuse it.
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
