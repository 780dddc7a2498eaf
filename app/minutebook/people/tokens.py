"""Make, list, revoke and recognise people's tokens."""

import asyncio
import hashlib
import secrets
import time
from typing import cast

from msgspec.structs import asdict

from minutebook.common.clock import Clock, format_instant, format_optional
from minutebook.common.text import plain
from minutebook.errors import InvalidInput, Unavailable
from minutebook.models import CreatedToken, NewToken, Role, TokenInfo
from minutebook.store import tokens
from minutebook.store.db.database import Store
from minutebook.store.tokens import TokenRow

_PREFIX = "mb_"
# How long a server goes by what the store last said of a token. A revocation waits this out.
_TRUSTED_SECONDS = 0.5


class Tokens:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        # By hash, each with the moment at which the store was asked.
        self._known: dict[str, tuple[TokenInfo, float]] = {}

    async def create(self, new: NewToken) -> CreatedToken:
        person = new.person.strip()
        if not person or person != plain(person):
            raise InvalidInput("A person's name has printable characters, on one line.", field="person")
        token = _PREFIX + secrets.token_hex(32)
        row = await self._store.write(tokens.add, _hash(token.encode()), person, new.role, self._clock())
        return CreatedToken(**asdict(_info(row)), token=token)

    async def every(self) -> list[TokenInfo]:
        return [_info(row) for row in await self._store.read(tokens.every)]

    async def revoke(self, token_id: int) -> TokenInfo:
        """Once this returns, no server on this store takes the token."""
        row = await self._store.write(tokens.revoke, token_id, self._clock())
        await asyncio.sleep(_TRUSTED_SECONDS)
        return _info(row)

    async def find(self, offered: bytes) -> TokenInfo | None:
        """It may be a revoked one."""
        if not offered.startswith(_PREFIX.encode()):
            return None
        hashed = _hash(offered)
        now = time.monotonic()
        known, asked_at = self._known.get(hashed, (None, 0.0))
        if known and now < asked_at + _TRUSTED_SECONDS:
            return known
        try:
            row = await self._store.read(tokens.by_hash, hashed)
            known = _info(row) if row else None
        except Unavailable as error:
            # Live state goes on while the store fails, for those who are known.
            if known is None:
                raise Unavailable("The store fails, so the token can't be checked.", error.code) from error
        if known:
            self._known[hashed] = known, now
        return known


def _hash(token: bytes) -> str:
    # A slow hash is for passwords. These are 256 random bits.
    return hashlib.sha256(token).hexdigest()


def _info(row: TokenRow) -> TokenInfo:
    return TokenInfo(
        row.id,
        row.person,
        cast(Role, row.role),
        format_instant(row.created_at),
        format_optional(row.revoked_at),
    )
