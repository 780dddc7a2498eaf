"""The small types that every layer agrees on, with their limits."""

import hashlib
import ipaddress
import posixpath
import re
from enum import IntEnum
from typing import Annotated

from msgspec import Meta

from minutebook.errors import InvalidInput

MAX_NAME = 256
MAX_PATH = 4096
UNKNOWN = "unknown"

# PostgreSQL's text type can't hold a NUL.
_NO_NUL = r"^[^\x00]*$"
Text = Annotated[str, Meta(max_length=MAX_NAME, pattern=_NO_NUL)]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME, pattern=_NO_NUL)]
PathText = Annotated[str, Meta(min_length=1, max_length=MAX_PATH, pattern=_NO_NUL)]
# The lookahead is there because Python's `$` also matches before a final newline.
ShortName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$(?!\n)")]
SOURCE_TYPE = r"^[a-z][a-z0-9_-]{0,63}$(?!\n)"
SourceType = Annotated[str, Meta(pattern=SOURCE_TYPE)]

# Control characters, line separators, and the marks that reorder text.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SESSION_ID = re.compile(r"[A-Za-z0-9._:-]{1,80}")
_RESERVED_IDS = frozenset({"history", "archive", "unarchive", "delete", ".", ".."})


class TitleRank(IntEnum):
    """A title replaces one of the same rank or lower."""

    NONE = 0
    SUMMARY = 1
    GENERATED = 2
    NAMED_IN_AGENT = 3
    OWN = 4


def is_session_id(text: str) -> bool:
    return _SESSION_ID.fullmatch(text) is not None and text not in _RESERVED_IDS


def check_session_id(text: str) -> str:
    if text in _RESERVED_IDS:
        raise InvalidInput(f"{text!r} is reserved and can't be a session id.", "invalid_session_id")
    if not is_session_id(text):
        raise InvalidInput(
            f"{text[:100]!r} is not a session id: use 1 to 80 of A-Z, a-z, 0-9 and ._:-", "invalid_session_id"
        )
    return text


def storable(text: str, limit: int = MAX_NAME) -> str:
    """Fit text from a transcript or a file name into a column."""
    return text[:limit].replace("\x00", "\ufffd").encode(errors="replace").decode()


def normalize_folder(folder: str) -> str:
    """Give a folder one spelling, as text alone: it may be on another machine."""
    if folder.startswith("/"):
        return "/" + posixpath.normpath(folder).lstrip("/")
    trimmed = folder.rstrip("/\\")
    return trimmed if trimmed and not trimmed.endswith(":") else folder


def workspace_id(folder: str) -> str:
    return hashlib.sha256(normalize_folder(folder).encode()).hexdigest()[:16]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def plain(text: str) -> str:
    """One line that can't move the cursor or recolour the terminal."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def duration(minutes: float) -> str:
    hours, rest = divmod(minutes, 60)
    return f"{hours:.0f}h {'0' * (rest < 10)}{rest:.4g}m" if hours else f"{rest:.4g}m"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
