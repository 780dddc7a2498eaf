"""People and their tokens."""

import asyncio
import hashlib
import secrets
import uuid
from typing import Any

from msgspec.structs import asdict

from minutebook.backend.local import LocalBackend
from minutebook.calls.describing import Nothing
from minutebook.calls.ledger import OwnName, PersonRename, TokenId
from minutebook.common.clock import format_instant, format_optional
from minutebook.common.text import did_you_mean, plain, respelt
from minutebook.common.values import MAX_NAME, TOKEN_PREFIX
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import (
    CreatedToken,
    MachineInfo,
    NewToken,
    PersonInfo,
    PersonList,
    TokenInfo,
    TokenList,
)
from minutebook.models.ledger import Identity
from minutebook.store import former_names, people as stored_people, renaming, tokens as stored_tokens
from minutebook.store.ledger import machines
from minutebook.store.tokens import TokenRow

# How long a server goes by what the store last said of a token. A revocation and a rename wait this out.
TRUSTED_SECONDS = 0.5
# WakaTime's client sends only a key of its own form.
EDITOR_PREFIX = "waka_"


async def whoami(backend: LocalBackend, asked: OwnName) -> Identity:
    try:
        zone = str(backend.settings.zone())
    except InvalidInput:
        zone = None
    return Identity(await backend.writer(asked.person), zone)


async def people(backend: LocalBackend, _: Nothing) -> PersonList:
    def read(connection: Any) -> list[PersonInfo]:
        return _describe(connection, stored_people.overview(connection).names)

    return PersonList(await backend.store.read(read))


async def rename_person(backend: LocalBackend, asked: PersonRename) -> PersonInfo:
    name, new_name = asked.name, _checked_name(asked.to.name)
    now = backend.clock()

    def rename(connection: Any) -> PersonInfo:
        known = stored_people.everyone(connection)
        if name not in known:
            hint = did_you_mean(name, known)
            raise NotFound(f"There is no person {name[:100]!r}.{hint}", "person_not_found")
        _refuse_look_alike(new_name, known - {name})
        if former_names.present_name(connection, new_name) != name:
            _refuse_former_name(connection, new_name)
        if new_name != name:
            renaming.rename_person(connection, name, new_name, now)
        return _describe(connection, [new_name])[0]

    renamed = await backend.store.write(rename)
    await asyncio.gather(backend.own_backups().after("rename"), asyncio.sleep(TRUSTED_SECONDS))
    return renamed


def _describe(connection: Any, names: list[str]) -> list[PersonInfo]:
    every = machines.load(connection, None, None)
    with_work = stored_people.with_work(connection)
    found = []
    for name in names:
        own = [
            MachineInfo(each.name, format_instant(each.last_sync_at)) for each in every if each.person == name
        ]
        found.append(
            PersonInfo(name, own, max((each.last_sync_at for each in own), default=None), name in with_work)
        )
    return found


def _checked_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME or name != plain(name):
        raise InvalidInput("A person's name has printable characters, on one line.", field="person")
    return name


def _refuse_look_alike(name: str, known: set[str]) -> None:
    if (alike := respelt(name, known)) != name:
        raise Conflict(
            f"There is {alike!r} already, and {name!r} would be another person. "
            "Give that spelling, or a name that differs by more than letter case.",
            "similar_person",
        )


def _refuse_former_name(connection: Any, name: str) -> None:
    if (present := former_names.present_name(connection, name)) != name:
        raise Conflict(
            f"{name!r} was renamed to {present!r}, who gets all that comes under it. Give another name.",
            "former_name",
        )


async def create_token(backend: LocalBackend, asked: NewToken) -> CreatedToken:
    person, role = _checked_name(asked.person), asked.role
    _refuse_look_alike(person, await backend.store.read(stored_people.everyone))
    await backend.store.read(_refuse_former_name, person)
    token = f"{EDITOR_PREFIX}{uuid.uuid4()}" if role == "editor" else TOKEN_PREFIX + secrets.token_hex(32)
    row = await backend.store.write(
        stored_tokens.add, token_hash(token.encode()), person, role, backend.clock()
    )
    return CreatedToken(**asdict(_info(row)), token=token)


async def tokens(backend: LocalBackend, _: Nothing) -> TokenList:
    return TokenList([_info(row) for row in await backend.store.read(stored_tokens.every)])


async def revoke_token(backend: LocalBackend, asked: TokenId) -> TokenInfo:
    """Revoke a token, and return once no server on this store takes it."""
    row = await backend.store.write(stored_tokens.revoke, asked.token_id, backend.clock())
    await asyncio.gather(backend.own_backups().after("revocation"), asyncio.sleep(TRUSTED_SECONDS))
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
