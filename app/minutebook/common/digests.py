"""Short keys."""

import hashlib

import msgspec


def digest(value: object) -> str:
    """A short key for a value that may be too long for a PostgreSQL index, or that must not be stored."""
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=16).hexdigest()
