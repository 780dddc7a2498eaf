"""Setting clients up, and seeing which project goes to which."""

import re
from functools import partial
from typing import Any, Unpack

import msgspec
from msgspec import UNSET
from msgspec.structs import asdict, replace

from minutebook.backend.billing import BillingContext
from minutebook.billing.clients import ANYONE, Clients
from minutebook.billing.inputs import client_terms
from minutebook.billing.projects import list_projects
from minutebook.billing.statements import wording
from minutebook.billing.terms import in_order
from minutebook.common.digests import digest
from minutebook.common.text import plain
from minutebook.common.values import MAX_NAME, is_rate
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import ClientInfo, ClientTerms, ProjectInfo
from minutebook.models.billing import NEW_CLIENT
from minutebook.models.queries import Range, names_days
from minutebook.store import people
from minutebook.store.billing import clients
from minutebook.store.billing.clients import Renaming
from minutebook.store.catalog import search
from minutebook.store.ledger.folders import whole_map
from minutebook.timeline.corrections import ALL_TIME
from minutebook.timeline.tickets import KEY_PREFIX

# The terms that a client keeps unless they are given, since older programs don't know of them.
_DETAILS = ("ticket_keys", "budget_hours", "locale", "address", "reference")


class ClientMethods(BillingContext):
    async def clients(self) -> list[ClientInfo]:
        stored = await self.store.read(clients.every)
        everyone = client_terms(self.settings, stored)
        return [self._client_info(name, everyone[name], name in stored) for name in sorted(everyone)]

    async def set_client(
        self, name: str, terms: ClientTerms, *, strict: bool = False, version: str | None = None
    ) -> ClientInfo:
        _check_name(name)
        known = client_terms(self.settings, await self.store.read(clients.every)).get(name)
        terms = _tidied(_with_details(terms, known or ClientTerms()))
        notice = _relabelled_rates(known, terms) if known else None
        if notice and strict:
            raise Conflict(notice, "mixed_currencies")

        def refuse_if_changed(stored: dict[str, str]) -> None:
            if version not in (None, _version(client_terms(self.settings, stored).get(name))):
                raise Conflict(
                    f"The client {name!r} was created, changed or removed meanwhile, so this wasn't saved. "
                    "Look at it again, and repeat your change.",
                    "client_changed",
                )

        await self.store.write(clients.put, name, _encoded(terms), refuse_if_changed)
        return replace(
            self._client_info(name, terms, is_stored=True),
            notices=list(filter(None, [notice, _untranslated(terms)])),
        )

    async def rename_client(self, name: str, new_name: str) -> ClientInfo:
        _check_name(name)
        _check_name(new_name)
        terms = await self.store.write(
            clients.rename, name, new_name, partial(self._plan_rename, name, new_name)
        )
        return self._client_info(new_name, msgspec.json.decode(terms, type=ClientTerms), is_stored=True)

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
            terms = _tidied(replace(terms, projects=[*terms.projects, old]))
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
        return self._client_info(name, msgspec.json.decode(terms, type=ClientTerms), is_stored=True)

    def _client_info(self, name: str, terms: ClientTerms, is_stored: bool) -> ClientInfo:
        return ClientInfo(
            **asdict(replace(terms, **{detail: getattr(terms, detail) or None for detail in _DETAILS})),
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
    is_changed = old.currency and old.currency.upper() != (new.currency or "").upper()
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


def _with_details(given: ClientTerms, known: ClientTerms) -> ClientTerms:
    """The given terms with the details that they leave unset. An empty detail is stored as unset."""
    details = {name: getattr(known if getattr(given, name) is UNSET else given, name) for name in _DETAILS}
    details = {name: value.strip() if isinstance(value, str) else value for name, value in details.items()}
    details["ticket_keys"] = sorted({key.strip().rstrip("-").upper() for key in details["ticket_keys"] or ()})
    if bad := [key for key in details["ticket_keys"] if not re.fullmatch(KEY_PREFIX, key)]:
        raise InvalidInput(f"{bad[0]!r} is no ticket key. For ACME-123, that is ACME.", "invalid_client")
    details["locale"] = details["locale"] and str(wording.find_locale(details["locale"]))
    return replace(given, **{name: value or UNSET for name, value in details.items()})


def _untranslated(terms: ClientTerms) -> str | None:
    if terms.locale and not wording.has_words(terms.locale):
        return f"The client's copy has its numbers and dates in {terms.locale}, and its words in English."
    return None


def _tidied(terms: ClientTerms) -> ClientTerms:
    if not all(is_rate(rate.rate) for rate in terms.rates):
        raise InvalidInput("A rate is a number from 0 up to a trillion, such as 95.50.", "invalid_client")
    days = [rate.since for rate in terms.rates]
    if len(set(days)) < len(days):
        raise InvalidInput("Two rates begin on the same day. Give each its own `from`.", "invalid_client")
    globs = list(dict.fromkeys(filter(None, map(str.strip, terms.projects))))
    currency = (terms.currency or "").strip()
    is_code = len(currency) == 3 and currency.isascii()
    return replace(
        terms,
        projects=globs,
        rates=in_order(terms.rates),
        currency=currency.upper() if is_code else currency or None,
    )
