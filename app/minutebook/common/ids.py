"""Session ids, and short keys."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from minutebook.errors import InvalidInput

_SESSION_ID = re.compile(r"[A-Za-z0-9._:-]{1,80}")
# These would collide with routes.
_RESERVED = frozenset({"history", "archive", "unarchive", "delete", ".", ".."})


def is_session_id(text: str) -> bool:
    return _SESSION_ID.fullmatch(text) is not None and text not in _RESERVED


def check_session_id(text: str) -> str:
    if text in _RESERVED:
        raise InvalidInput(f"{text!r} is reserved and can't be a session id.", "invalid_session_id")
    if not is_session_id(text):
        raise InvalidInput(
            f"{text[:100]!r} is not a session id: use 1 to 80 of A-Z, a-z, 0-9 and ._:-", "invalid_session_id"
        )
    return text


@dataclass(frozen=True)
class ShortIds:
    """Which agents' files give only the start of a session's id, and how much of it.

    A session goes by its short id until the full one is seen, which then takes over.
    """

    lengths: Mapping[str, int]

    def is_short(self, agent: str, session_id: str) -> bool:
        return len(session_id) == self.lengths.get(agent)

    def shorten(self, agent: str, session_id: str) -> str | None:
        """The short id that this full one may have been known by."""
        length = self.lengths.get(agent)
        if length is None or len(session_id) <= length:
            return None
        return session_id[:length]


def digest(value: object) -> str:
    """A short key for a value that may be too long for a PostgreSQL index, or that must not be stored."""
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=16).hexdigest()
