"""Folders as text. They may be on another machine, so nothing here looks at the disk."""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache


def normalize_folder(folder: str) -> str:
    """Give a folder one spelling."""
    if folder.startswith("/"):
        return "/" + posixpath.normpath(folder).lstrip("/")
    trimmed = folder.rstrip("/\\")
    is_drive = not trimmed or trimmed.endswith(":")
    return folder if is_drive else trimmed


def is_within(folder: str, top: str) -> bool:
    return folder == top or folder.startswith((top + "/", top + "\\"))


def workspace_id(folder: str) -> str:
    return hashlib.sha256(normalize_folder(folder).encode()).hexdigest()[:16]


_WORKTREE = re.compile(r"(?<=.)[/\\](\.claude[/\\]|\.)worktrees[/\\].+", re.DOTALL)
_DRIVE = re.compile(r"[A-Za-z]:([/\\]|$)")
_LAST_SEGMENT = re.compile(r"[/\\]+[^/\\]*$")


@lru_cache(maxsize=4096)
def project_folder(folder: str) -> str:
    """The spelling that projects go by. A worktree that an agent made inside a folder is that folder."""
    folder = _WORKTREE.sub("", normalize_folder(folder))
    return folder[0].upper() + folder[1:] if _DRIVE.match(folder) else folder


def is_absolute(text: str) -> bool:
    """Whether this is an absolute path on any system."""
    return text.startswith(("/", "\\\\")) or _DRIVE.match(text) is not None


def with_parents(folder: str) -> Iterator[str]:
    """The folder, and those above it, nearest first. The top of the file system is left out."""
    yield folder
    while True:
        parent = _LAST_SEGMENT.sub("", folder)
        if parent in ("", folder) or parent.endswith(":"):
            return
        yield parent
        folder = parent
