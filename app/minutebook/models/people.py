"""People, and their tokens."""

from typing import Literal

from msgspec import Struct

from minutebook.common.values import Name

Role = Literal["member", "admin", "calendar", "editor"]


class MachineInfo(Struct):
    name: str
    last_sync_at: str


class PersonInfo(Struct):
    """Someone who has work, or a live member's or admin's token. `last_sync_at` is their machines' latest."""

    name: str
    machines: list[MachineInfo]
    last_sync_at: str | None
    has_work: bool


class PersonList(Struct):
    people: list[PersonInfo]


class PersonName(Struct, forbid_unknown_fields=True):
    name: Name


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


class Identity(Struct):
    """Whose time a caller's is, and the time zone that reports follow unless they name another."""

    person: str
    timezone: str | None
