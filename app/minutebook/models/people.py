"""Stored tokens."""

from typing import Literal

from msgspec import Struct

from minutebook.common.values import Name

Role = Literal["member", "admin", "calendar", "editor"]


class NewToken(Struct, forbid_unknown_fields=True):
    person: Name
    role: Role = "member"


class TokenInfo(Struct):
    id: int
    person: str
    role: Role
    created_at: str
    revoked_at: str | None


class CreatedToken(TokenInfo):
    """A new token. This is the only time that `token` is shown."""

    token: str


class TokenList(Struct):
    tokens: list[TokenInfo]
