"""Folders and their globs, as text. They may be on another machine, so nothing here looks at the disk."""

import hashlib
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from fnmatch import fnmatchcase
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


@lru_cache
def workspace_id(folder: str) -> str:
    return hashlib.sha256(normalize_folder(folder).encode()).hexdigest()[:16]


_WORKTREE = re.compile(r"(?<=.)[/\\](\.claude[/\\]|\.)worktrees[/\\].+", re.DOTALL)
_DRIVE = re.compile(r"[A-Za-z]:([/\\]|$)")
_LAST_SEGMENT = re.compile(r"[/\\]+[^/\\]*$")


def without_worktree(folder: str) -> str:
    """A worktree that an agent made inside a folder is that folder. The result can be looked up on disk."""
    folder = _WORKTREE.sub("", normalize_folder(folder))
    return folder[0].upper() + folder[1:] if _DRIVE.match(folder) else folder


@lru_cache(maxsize=4096)
def project_folder(folder: str) -> str:
    """The spelling that projects go by."""
    return composed(without_worktree(folder))


def composed(text: str) -> str:
    """A path as people type it. A Mac may spell `é` as a letter and an accent. Other text stays as it is."""
    return unicodedata.normalize("NFC", text) if not text.isascii() and is_absolute(text) else text


def is_on_windows(folder: str) -> bool:
    return folder.startswith("\\\\") or _DRIVE.match(folder) is not None


def comparable(text: str) -> str:
    """A path or a glob, for matching. Windows ignores letter case, and takes either slash."""
    text = unicodedata.normalize("NFC", text)
    return text.replace("\\", "/").casefold() if is_on_windows(text) else text


def is_absolute(text: str) -> bool:
    """Whether this is an absolute path on any system."""
    return text.startswith("/") or is_on_windows(text)


def last_segment(folder: str) -> str:
    return re.split(r"[/\\]", folder)[-1]


def with_parents(folder: str) -> Iterator[str]:
    """The folder, and those above it, nearest first. The top of the file system is left out."""
    yield folder
    while True:
        parent = _LAST_SEGMENT.sub("", folder)
        if parent in ("", folder) or parent.endswith(":"):
            return
        yield parent
        folder = parent


class Fit(IntEnum):
    """How well a glob fits a project. The best fit wins."""

    NONE = 0
    GLOB = 1
    NAMES_ROOT = 2
    NAMES_PROJECT = 3


@lru_cache(maxsize=4096)
def spelling(glob: str) -> str:
    """The glob as roots are spelt, except that it may go on past a worktree's folder."""
    glob = composed(normalize_folder(glob))
    return glob[0].upper() + glob[1:] if is_absolute(glob) else glob


@lru_cache(maxsize=2**16)
def fit_text(pattern: str, text: str) -> Fit:
    if is_on_windows(text):
        # A glob such as `*\acme\*` doesn't show whose it is.
        pattern = pattern.replace("\\", "/").casefold()
    pattern, text = comparable(pattern), comparable(text)
    # `X/*` also matches `X`.
    top = pattern[:-2] if pattern.endswith(("/*", "\\*")) else pattern
    if text in (pattern, top):
        return Fit.NAMES_ROOT
    return Fit.GLOB if fnmatchcase(text, pattern) or fnmatchcase(text, top) else Fit.NONE
