"""Folders as text. They may be on another machine, so nothing here looks at the disk."""

import hashlib
import posixpath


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
