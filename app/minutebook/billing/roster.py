"""Setting clients up, and seeing which project goes to which."""

from dataclasses import dataclass

import msgspec
from msgspec.structs import asdict, replace

from minutebook.billing.books import Books, client_terms
from minutebook.billing.terms import in_order
from minutebook.billing.timesheets import Timesheets
from minutebook.common.text import plain
from minutebook.common.values import MAX_NAME, is_rate
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import ClientInfo, ClientTerms, ProjectInfo
from minutebook.store.billing import clients
from minutebook.store.billing.inputs import StoredBooks
from minutebook.timeline.projects import person_of
from minutebook.timeline.work import Query, Work, group, worked_minutes


@dataclass(frozen=True)
class Roster:
    timesheets: Timesheets

    async def clients(self) -> list[ClientInfo]:
        reports = self.timesheets.reports
        stored = await reports.store.read(clients.every)
        everyone = client_terms(reports.settings, stored)
        return [self._info(name, everyone[name], name in stored) for name in sorted(everyone)]

    async def set(self, name: str, terms: ClientTerms) -> ClientInfo:
        _check_name(name)
        terms = _tidied(terms)
        await self.timesheets.reports.store.write(clients.put, name, msgspec.json.encode(terms).decode())
        return self._info(name, terms, is_stored=True)

    async def remove(self, name: str) -> ClientInfo:
        _check_name(name)
        reports = self.timesheets.reports
        terms = await reports.store.write(clients.remove, name)
        if terms is None and name in reports.settings.clients:
            raise Conflict(
                f"The client {name!r} is in the settings. Remove it from `config.toml`.", "client_in_config"
            )
        if terms is None:
            raise NotFound(f"There is no client {name!r}.", "client_not_found")
        return self._info(name, msgspec.json.decode(terms, type=ClientTerms), is_stored=True)

    def _info(self, name: str, terms: ClientTerms, is_stored: bool) -> ClientInfo:
        return ClientInfo(
            **asdict(terms),
            name=name,
            source="store" if is_stored else "config",
            hides_config=is_stored and name in self.timesheets.reports.settings.clients,
        )

    async def projects(self, query: Query, for_member: bool = False) -> list[ProjectInfo]:
        """Those with any time, the largest first."""

        def minutes(work: list[Work]) -> int:
            by_person = group(work, lambda each: each.person).values()
            return sum(len(worked_minutes(own).within(query.period.span)) for own in by_person)

        def describe(name: str, work: list[Work], books: Books, stored: StoredBooks) -> ProjectInfo:
            by_agents = [each for each in work if each.added_by is None]
            active = minutes(by_agents)
            roots = stored.projects.roots.get(name, ())
            tie = books.clients.tie(name, for_member)
            return ProjectInfo(
                name=name,
                roots=sorted(
                    {root.path for root in roots if query.filter.person in (None, person_of(root.login))}
                ),
                client=books.clients.client_of(name),
                minutes=active,
                ignored_minutes=active - minutes([each for each in by_agents if not each.ignored]),
                added_minutes=minutes(
                    [each for each in work if each.added_by is not None and not each.ignored]
                ),
                problem=tie.message if tie else None,
            )

        def calculate(books: Books, stored: StoredBooks) -> list[ProjectInfo]:
            by_project = group(query.select(books.work), lambda each: each.project)
            found = [describe(name, work, books, stored) for name, work in by_project.items()]
            with_time = [each for each in found if each.minutes or each.added_minutes]
            return sorted(with_time, key=lambda each: (-each.minutes, each.name))

        return await self.timesheets.compute(query, calculate)


def _check_name(name: str) -> None:
    if not 0 < len(name) <= MAX_NAME or name != plain(name).strip() or name in (".", ".."):
        raise InvalidInput(
            f"A client's name has 1 to {MAX_NAME} printable characters, with no space at either end.",
            "invalid_client",
        )


def _tidied(terms: ClientTerms) -> ClientTerms:
    if not all(is_rate(each.rate) for each in terms.rates):
        raise InvalidInput("A rate is a number from 0 up to a trillion, such as 95.50.", "invalid_client")
    days = [each.since for each in terms.rates]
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
