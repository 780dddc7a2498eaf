"""List and rename people."""

import asyncio
from typing import Any

from minutebook.backend.context import BackendContext
from minutebook.common.clock import format_instant
from minutebook.common.text import closest, plain, respelt
from minutebook.common.values import MAX_NAME
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import MachineInfo, PersonInfo
from minutebook.store import former_names, people, renaming
from minutebook.store.ledger import machines

# How long a server goes by what the store last said of a token. A revocation and a rename wait this out.
TRUSTED_SECONDS = 0.5


class PeopleMethods(BackendContext):
    async def people(self) -> list[PersonInfo]:
        return await self.store.read(
            lambda connection: _describe(connection, people.overview(connection).names)
        )

    async def own_person(self) -> str:
        return await self.writer()

    async def rename_person(self, name: str, new_name: str) -> PersonInfo:
        new_name = checked_name(new_name)
        now = self.clock()

        def rename(connection: Any) -> PersonInfo:
            known = people.everyone(connection)
            if name not in known:
                meant = closest(name[:100], known)
                hint = f" Did you mean {meant!r}?" if meant else ""
                raise NotFound(f"There is no person {name[:100]!r}.{hint}", "person_not_found")
            refuse_look_alike(new_name, known - {name})
            if former_names.present_name(connection, new_name) != name:
                refuse_former_name(connection, new_name)
            if new_name != name:
                renaming.rename_person(connection, name, new_name, now)
            return _describe(connection, [new_name])[0]

        renamed = await self.store.write(rename)
        await asyncio.gather(self.back_up_after("rename"), asyncio.sleep(TRUSTED_SECONDS))
        return renamed


def _describe(connection: Any, names: list[str]) -> list[PersonInfo]:
    every = machines.load(connection, None, None)
    with_work = people.with_work(connection)
    found = []
    for name in names:
        own = [
            MachineInfo(each.name, format_instant(each.last_sync_at)) for each in every if each.person == name
        ]
        found.append(
            PersonInfo(name, own, max((each.last_sync_at for each in own), default=None), name in with_work)
        )
    return found


def checked_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME or name != plain(name):
        raise InvalidInput("A person's name has printable characters, on one line.", field="person")
    return name


def refuse_look_alike(name: str, known: set[str]) -> None:
    if (alike := respelt(name, known)) != name:
        raise Conflict(
            f"There is {alike!r} already, and {name!r} would be another person. "
            "Give that spelling, or a name that differs by more than letter case.",
            "similar_person",
        )


def refuse_former_name(connection: Any, name: str) -> None:
    if (present := former_names.present_name(connection, name)) != name:
        raise Conflict(
            f"{name!r} was renamed to {present!r}, who gets all that comes under it. Give another name.",
            "former_name",
        )
