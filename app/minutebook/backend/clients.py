"""Setting clients up, and seeing which project goes to which."""

from functools import partial
from typing import Any, Unpack

import msgspec
from msgspec.structs import asdict, replace

from minutebook.backend.billing import BillingContext
from minutebook.billing.client_terms import DETAILS, cleaned, client_terms
from minutebook.billing.clients import ANYONE, Clients
from minutebook.billing.projects import list_projects
from minutebook.billing.records import with_client_renamed
from minutebook.billing.statements import wording
from minutebook.common.digests import digest
from minutebook.common.text import plain, respelt
from minutebook.common.values import MAX_NAME
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import ClientInfo, ClientTerms, ProjectInfo
from minutebook.models.billing import NEW_CLIENT
from minutebook.models.queries import Range, names_days
from minutebook.store import people
from minutebook.store.billing import clients, statements
from minutebook.store.billing.clients import Renaming
from minutebook.store.catalog import search
from minutebook.store.ledger.folders import whole_map
from minutebook.timeline.corrections import ALL_TIME


class ClientMethods(BillingContext):
    async def clients(self) -> list[ClientInfo]:
        stored = await self.store.read(clients.every)
        everyone = client_terms(self.settings, stored)
        return [self._client_info(name, everyone[name], name in stored) for name in sorted(everyone)]

    async def set_client(
        self,
        name: str,
        terms: ClientTerms,
        *,
        strict: bool = False,
        version: str | None = None,
        new_name: str | None = None,
    ) -> ClientInfo:
        new_name = name if new_name is None else new_name
        _check_name(name)
        _check_name(new_name)
        known = client_terms(self.settings, await self.store.read(clients.every)).get(name)
        terms = cleaned(await self._with_known_people(terms), known)
        notice = _relabelled_rates(known, terms) if known else None
        if notice and strict:
            raise Conflict(notice, "mixed_currencies")

        def save(connection: Any) -> str:
            if version not in (
                None,
                _version(client_terms(self.settings, clients.every(connection)).get(name)),
            ):
                raise Conflict(
                    f"The client {name!r} was created, changed or removed meanwhile, so this wasn't saved. "
                    "Look at it again, and repeat your change.",
                    "client_changed",
                )
            clients.put(connection, name, _encoded(terms))
            return _encoded(terms) if new_name == name else self._rename(connection, name, new_name)

        saved = self._stored_client(new_name, await self.store.write(save))
        saved.notices = list(filter(None, [notice, _untranslated(terms)]))
        for person in sorted({rate.person for rate in terms.rates if rate.person}):
            saved.notices += await self.unknown_person(person)
        return saved

    async def _with_known_people(self, terms: ClientTerms) -> ClientTerms:
        """A rate for "Ana" is for the known "ana"."""
        if not any(rate.person for rate in terms.rates):
            return terms
        known = await self.known_people()
        rates = [
            replace(rate, person=respelt((rate.person or "").strip(), known) or None) for rate in terms.rates
        ]
        return replace(terms, rates=rates)

    async def rename_client(self, name: str, new_name: str) -> ClientInfo:
        _check_name(name)
        _check_name(new_name)
        return self._stored_client(new_name, await self.store.write(self._rename, name, new_name))

    def _rename(self, connection: Any, old: str, new: str) -> str:
        terms = clients.rename(connection, old, new, partial(self._plan_rename, old, new))
        statements.rewrite_naming(connection, old, partial(with_client_renamed, old=old, new=new))
        return terms

    def _plan_rename(self, old: str, new: str, found: Renaming) -> tuple[str, bool]:
        everyone = client_terms(self.settings, found.clients)
        if old in self.settings.clients:
            raise Conflict(
                f"The client {old!r} is in the settings. Store it with `minutebook client set`, "
                "take it out of `config.toml`, and then rename it.",
                "client_in_config",
            )
        if old not in everyone:
            raise NotFound(f"There is no client {old!r}.", "client_not_found")
        if new != old and (new in everyone or found.new_name_has_statements):
            raise Conflict(f"Another client has the name {new!r}, or statements under it.", "name_taken")
        terms = everyone[old]
        has_its_name = Clients(everyone, found.projects).client_of(old, ANYONE) == old
        is_a_project = old in found.projects.roots
        if has_its_name and is_a_project:
            # Sessions go on under the old name.
            terms = cleaned(replace(terms, projects=[*terms.projects, old]), terms)
        return _encoded(terms), has_its_name and not is_a_project

    async def remove_client(self, name: str) -> ClientInfo:
        _check_name(name)
        terms = await self.store.write(clients.remove, name)
        if terms is None and name in self.settings.clients:
            raise Conflict(
                f"The client {name!r} is in the settings. Remove it from `config.toml`.", "client_in_config"
            )
        if terms is None:
            raise NotFound(f"There is no client {name!r}.", "client_not_found")
        return self._stored_client(name, terms)

    def _stored_client(self, name: str, terms: str) -> ClientInfo:
        return self._client_info(name, msgspec.json.decode(terms, type=ClientTerms), is_stored=True)

    def _client_info(self, name: str, terms: ClientTerms, is_stored: bool) -> ClientInfo:
        return ClientInfo(
            **asdict(replace(terms, **{detail: getattr(terms, detail) or None for detail in DETAILS})),
            name=name,
            source="store" if is_stored else "config",
            hides_config=is_stored and name in self.settings.clients,
            version=_version(terms),
        )

    async def destinations(self) -> list[str]:
        """The clients, and then the projects. A member gets only the clients of their own projects."""
        member = self.caller.member

        def read(connection: Any) -> list[str]:
            everyone = Clients(client_terms(self.settings, clients.every(connection)), whole_map(connection))
            names = set(everyone.terms)
            if member:
                names &= {
                    everyone.client_of(project, member) for project in people.projects_of(connection, member)
                }
            return list(dict.fromkeys([*sorted(names), *search.projects(connection, member)]))

        return await self.store.read(read)

    async def projects(self, **asked: Unpack[Range]) -> list[ProjectInfo]:
        query = self.query(asked)
        if not names_days(asked):
            query = replace(query, period=await self.period_of(ALL_TIME, query.period.zone))
        for_member = self.caller.member is not None
        return await self.with_totals(query, partial(list_projects, for_member=for_member))


def _encoded(terms: ClientTerms) -> str:
    return msgspec.json.encode(terms).decode()


def _version(terms: ClientTerms | None) -> str:
    return digest(_encoded(terms)) if terms else NEW_CLIENT


def _relabelled_rates(old: ClientTerms, new: ClientTerms) -> str | None:
    """A warning, if rates that were given in one currency now stand in another."""
    is_changed = old.currency and old.currency != new.currency
    if not (is_changed and set(old.rates) & set(new.rates)):
        return None
    return (
        f"A client has one currency, so its earlier rates would be in {new.currency or 'none'} too. "
        f"Close the days that are billed in {old.currency}, and then replace those rates."
    )


def _check_name(name: str) -> None:
    if not 0 < len(name) <= MAX_NAME or name != plain(name).strip() or name in (".", ".."):
        raise InvalidInput(
            f"A client's name has 1 to {MAX_NAME} printable characters, with no space at either end.",
            "invalid_client",
        )


def _untranslated(terms: ClientTerms) -> str | None:
    if terms.locale and not wording.has_words(terms.locale):
        return f"The client's copy has its numbers and dates in {terms.locale}, and its words in English."
    return None
