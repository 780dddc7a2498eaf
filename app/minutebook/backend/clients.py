"""Setting clients up, and seeing which project goes to which."""

from functools import partial
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from minutebook.backend.billing import period_of, read_inputs
from minutebook.backend.local import LocalBackend
from minutebook.billing.clients import ANYONE
from minutebook.billing.inputs import list_projects
from minutebook.billing.records import with_client_renamed
from minutebook.billing.statements import wording
from minutebook.billing.terms import DETAILS, cleaned, client_terms
from minutebook.calls.billing import ClientChange, ClientRename, OneClient
from minutebook.calls.describing import Nothing
from minutebook.common.ids import digest
from minutebook.common.text import plain, respelt
from minutebook.common.values import MAX_NAME
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import ClientInfo, ClientList, ClientTerms, ProjectList
from minutebook.models.billing import NEW_CLIENT
from minutebook.models.queries import Range, names_days
from minutebook.store import people
from minutebook.store.billing import clients as stored_clients, corrections, statements
from minutebook.store.catalog import search
from minutebook.timeline.corrections import ALL_TIME


async def clients(backend: LocalBackend, _: Nothing) -> ClientList:
    stored = await backend.store.read(stored_clients.every)
    everyone = client_terms(backend.settings, stored)
    return ClientList(
        [_client_info(backend, name, everyone[name], name in stored) for name in sorted(everyone)]
    )


async def set_client(backend: LocalBackend, asked: ClientChange) -> ClientInfo:
    name = asked.name
    new_name = name if asked.new_name is None else asked.new_name
    _check_name(name)
    _check_name(new_name)
    known = client_terms(backend.settings, await backend.store.read(stored_clients.every)).get(name)
    terms = cleaned(await _with_known_people(backend, asked.terms), known)
    notice = _relabelled_rates(known, terms) if known else None
    if notice and asked.strict:
        raise Conflict(notice, "mixed_currencies")

    def save(connection: Any) -> ClientTerms:
        present = client_terms(backend.settings, stored_clients.every(connection)).get(name)
        if asked.version not in (None, _version(present)):
            raise Conflict(
                f"The client {name!r} was created, changed or removed meanwhile, so this wasn't saved. "
                "Look at it again, and repeat your change.",
                "client_changed",
            )
        stored_clients.put(connection, name, _encoded(terms))
        return terms if new_name == name else _rename(connection, backend, name, new_name)

    saved = _client_info(backend, new_name, await backend.store.write(save))
    saved.notices = list(filter(None, [notice, _untranslated(terms)]))
    for person in sorted({rate.person for rate in terms.rates if rate.person}):
        saved.notices += await backend.store.read(backend.unknown_person, person)
    return saved


async def _with_known_people(backend: LocalBackend, terms: ClientTerms) -> ClientTerms:
    """A rate for "Ana" is for the known "ana"."""
    if not any(rate.person for rate in terms.rates):
        return terms
    known = await backend.store.read(backend.known_people)
    rates = [
        replace(rate, person=respelt((rate.person or "").strip(), known) or None) for rate in terms.rates
    ]
    return replace(terms, rates=rates)


async def rename_client(backend: LocalBackend, asked: ClientRename) -> ClientInfo:
    name, new_name = asked.name, asked.to.name
    _check_name(name)
    _check_name(new_name)
    return _client_info(backend, new_name, await backend.store.write(_rename, backend, name, new_name))


def _rename(connection: Any, backend: LocalBackend, old: str, new: str) -> ClientTerms:
    """Rename a client with its statements and its notes, and give its terms."""
    everyone = backend.read_clients(connection)
    if old in backend.settings.clients:
        raise Conflict(
            f"The client {old!r} is in the settings. Store it with `minutebook client set`, "
            "take it out of `config.toml`, and then rename it.",
            "client_in_config",
        )
    if old not in everyone.terms:
        raise NotFound(f"There is no client {old!r}.", "client_not_found")
    if new != old and (new in everyone.terms or statements.any_in_force(connection, new)):
        raise Conflict(f"Another client has the name {new!r}, or statements under it.", "name_taken")
    terms = everyone.terms[old]
    has_its_name = everyone.client_of(old, ANYONE) == old
    is_a_project = old in everyone.projects.roots
    if has_its_name and is_a_project:
        # Sessions go on under the old name.
        terms = cleaned(replace(terms, projects=[*terms.projects, old]), terms)
    stored_clients.rename(connection, old, new, _encoded(terms))
    statements.rename_client(connection, old, new, partial(with_client_renamed, old=old, new=new))
    corrections.rename_client(connection, old, new, with_time=has_its_name and not is_a_project)
    return terms


async def remove_client(backend: LocalBackend, asked: OneClient) -> ClientInfo:
    name = asked.name
    _check_name(name)
    terms = await backend.store.write(stored_clients.remove, name)
    if terms is None and name in backend.settings.clients:
        raise Conflict(
            f"The client {name!r} is in the settings. Remove it from `config.toml`.", "client_in_config"
        )
    if terms is None:
        raise NotFound(f"There is no client {name!r}.", "client_not_found")
    return _client_info(backend, name, msgspec.json.decode(terms, type=ClientTerms))


def _client_info(backend: LocalBackend, name: str, terms: ClientTerms, is_stored: bool = True) -> ClientInfo:
    return ClientInfo(
        **asdict(replace(terms, **{detail: getattr(terms, detail) or None for detail in DETAILS})),
        name=name,
        source="store" if is_stored else "config",
        hides_config=is_stored and name in backend.settings.clients,
        version=_version(terms),
    )


async def destinations_for(backend: LocalBackend) -> list[str]:
    """The clients, and then the projects. A member gets only the clients of their own projects."""
    member = backend.caller.member

    def read(connection: Any) -> list[str]:
        everyone = backend.read_clients(connection)
        names = set(everyone.terms)
        if member:
            names &= {
                everyone.client_of(project, member) for project in people.projects_of(connection, member)
            }
        return list(dict.fromkeys([*sorted(names), *search.projects(connection, member)]))

    return await backend.store.read(read)


async def projects(backend: LocalBackend, asked: Range) -> ProjectList:
    query = backend.query(asked)
    if not names_days(asked):
        query = replace(query, period=await period_of(backend, ALL_TIME, query.period.zone))
    describe = partial(list_projects, for_member=backend.caller.member is not None)
    return ProjectList(await backend.calculate_with_totals(query, partial(read_inputs, backend), describe))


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
