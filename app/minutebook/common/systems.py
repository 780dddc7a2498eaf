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


def is_wsl() -> bool:
    """Whether this is Linux within Windows, whose programs reach its loopback from outside."""
    return sys.platform == "linux" and "microsoft" in os.uname().release.lower()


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


def change_times(folder: Path, name: str) -> dict[str, int]:
    """For each subfolder that has a file of this name, when that was last written or put there, in ns."""
    # A path from an open folder is a third quicker to look up. Windows can't open one.
    descriptor = None if is_windows() else os.open(folder, os.O_RDONLY)
    prefix = f"{folder}/" if descriptor is None else ""
    found = {}
    try:
        for subfolder in os.listdir(folder):
            try:
                status = os.stat(f"{prefix}{subfolder}/{name}", dir_fd=descriptor)
            except (FileNotFoundError, NotADirectoryError):
                continue
            # On Windows, `ctime` is when it was made.
            found[subfolder] = max(status.st_ctime_ns, status.st_mtime_ns) if prefix else status.st_ctime_ns
    finally:
        if descriptor is not None:
            os.close(descriptor)
    return found
