"""Cursors travel as base64url JSON."""

import base64
import hashlib
from typing import TypeVar

import msgspec

from minutebook.errors import InvalidInput

T = TypeVar("T")

MAX_LENGTH = 8000


def encode(value: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(value)).rstrip(b"=").decode()


def decode(text: str, kind: type[T], max_length: int = MAX_LENGTH) -> T:
    if len(text) > max_length:
        raise invalid(f"it has over {max_length} characters")
    try:
        raw = base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
        return msgspec.json.decode(raw, type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise invalid("it is not one that this server gave out") from None


def scope(*filters: object) -> str:
    """A short digest that binds a cursor to its filters."""
    return hashlib.blake2b(msgspec.json.encode(filters), digest_size=6).hexdigest()


def check_scope(found: str, expected: str) -> None:
    if found != expected:
        raise invalid("it belongs to a query with other filters")


def invalid(reason: str) -> InvalidInput:
    return InvalidInput(f"The cursor is invalid: {reason}.", "invalid_cursor")
