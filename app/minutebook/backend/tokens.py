"""Make, list and revoke people's tokens."""

import asyncio
import hashlib
import secrets
import uuid

from msgspec.structs import asdict

from minutebook.backend.context import BackendContext
from minutebook.backend.people import TRUSTED_SECONDS, checked_name, refuse_former_name, refuse_look_alike
from minutebook.common.clock import format_instant, format_optional
from minutebook.common.values import TOKEN_PREFIX
from minutebook.models import CreatedToken, Role, TokenInfo
from minutebook.store import people, tokens
from minutebook.store.tokens import TokenRow

# WakaTime's client sends only a key of its own form.
EDITOR_PREFIX = "waka_"


class TokenMethods(BackendContext):
    async def create_token(self, person: str, role: Role = "member") -> CreatedToken:
        person = checked_name(person)
        refuse_look_alike(person, await self.store.read(people.everyone))
        await self.store.read(refuse_former_name, person)
        token = f"{EDITOR_PREFIX}{uuid.uuid4()}" if role == "editor" else TOKEN_PREFIX + secrets.token_hex(32)
        row = await self.store.write(tokens.add, token_hash(token.encode()), person, role, self.clock())
        return CreatedToken(**asdict(_info(row)), token=token)

    async def tokens(self) -> list[TokenInfo]:
        return [_info(row) for row in await self.store.read(tokens.every)]

    async def revoke_token(self, token_id: int) -> TokenInfo:
        """Revoke a token, and return once no server on this store takes it."""
        row = await self.store.write(tokens.revoke, token_id, self.clock())
        await asyncio.gather(self.back_up_after("revocation"), asyncio.sleep(TRUSTED_SECONDS))
        return _info(row)


def token_hash(token: bytes) -> str:
    # A slow hash is for passwords. These are at least 122 random bits.
    return hashlib.sha256(token).hexdigest()


def _info(row: TokenRow) -> TokenInfo:
    return TokenInfo(
        row.id,
        row.person,
        row.role,
        format_instant(row.created_at),
        format_optional(row.revoked_at),
    )
