"""The backend on a store. A route calls it, and so does a command that doesn't go through a server.

Its methods follow from `calls/`. Each is answered by the function of its name, in one of the modules here.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from minutebook.calls import BackendCalls
from minutebook.calls.describing import AsyncCaller, Request
from minutebook.common.cancellation import in_thread
from minutebook.common.clock import Clock
from minutebook.common.folders import composed
from minutebook.common.text import did_you_mean
from minutebook.common.values import DEFAULT_PERSON, MAX_PATH, storable_or_none, within_limits
from minutebook.config.settings import Settings
from minutebook.errors import Forbidden, SessionNotFound
from minutebook.models import Role
from minutebook.models.queries import Range
from minutebook.reports.answers import of_deleted_transcripts, of_retention
from minutebook.store import former_names, people
from minutebook.store.billing import clients, corrections
from minutebook.store.db.database import Store
from minutebook.store.ledger import editor_time, sessions
from minutebook.store.reports import swept
from minutebook.store.reports.swept import with_swept_days
from minutebook.timeline.period import DEFAULT_DAYS, Period, choose_period
from minutebook.timeline.work import Filter, Query

if TYPE_CHECKING:
    from minutebook.billing.clients import Clients
    from minutebook.catalog.catalog import Catalog
    from minutebook.ledger.backups import Backups


class Caller(NamedTuple):
    """A role, with a person if it comes from a stored token.

    The setting `token` makes an admin, and `read_token` a reader. A command on a store is an admin too.
    """

    role: Role | Literal["reader"]
    person: str | None = None
    # By former name, as a server last read them.
    new_names: Mapping[str, str] = MappingProxyType({})
    # A command of the server's own user, which must get what it would find in the store.
    is_own_command: bool = False

    @property
    def member(self) -> str | None:
        """The one person whose data they may reach, or None if they may reach everyone's."""
        return self.person if self.role in ("member", "calendar", "editor") else None

    @property
    def name(self) -> str:
        """What a correction records them as."""
        return self.person or "admin"

    def narrowing(self, named: str | None) -> str | None:
        """Whose time a report or a correction covers if it names this person, or None for everyone's."""
        if self.member and named and named != self.member:
            raise Forbidden(
                f"This token is for {self.member!r}, and can't act for {named[:100]!r}. "
                "Leave `person` out, or give that name.",
                "another_person",
            )
        return named or self.member

    def writing_as(self, named: str | None) -> str | None:
        """Whose a new session or added time is. None leaves that to the server's own `person`."""
        return self.narrowing(named and self.new_names.get(named, named)) or self.person

    def delivering_as(self, named: str | None) -> str | None:
        """The same for a hook or a collector. It sends `person` even if that was left as it is."""
        return self.writing_as(None if self.person and named == DEFAULT_PERSON else named)


ADMIN = Caller("admin")


# Python runs one thread at a time, so two reports at once end no sooner. But they hand the interpreter to
# each other, and the other routes then wait ten times as long for it.

# After this, a long turn goes on beside the next ones, so that it doesn't hold them all up.
_SECONDS_ALONE = 1.0
_MOST_AT_ONCE = 2


class Limiter:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_MOST_AT_ONCE)
        self._front = asyncio.Lock()
        self._running = 0
        # It is set whenever a turn begins or ends, and whoever watches clears it.
        self.has_changed = asyncio.Event()

    @property
    def is_busy(self) -> bool:
        return self._running > 0

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._places:
            await self._front.acquire()
            is_in_front = True

            def make_way() -> None:
                nonlocal is_in_front
                if is_in_front:
                    is_in_front = False
                    self._front.release()

            timer = asyncio.get_running_loop().call_later(_SECONDS_ALONE, make_way)
            self._running += 1
            self.has_changed.set()
            try:
                yield
            finally:
                self._running -= 1
                self.has_changed.set()
                timer.cancel()
                make_way()


T = TypeVar("T")
Stored = TypeVar("Stored")


@dataclass(frozen=True)
class LocalBackend(BackendCalls, AsyncCaller):
    store: Store
    settings: Settings
    clock: Clock
    caller: Caller = ADMIN
    # A server's, which knows the live sessions too.
    live_catalog: "Catalog | None" = None
    limiter: Limiter = field(default_factory=Limiter)

    async def send(self, request: Request[T]) -> T:
        asked = request.asked
        if request.method != "GET":
            asked = within_limits(asked, type(asked))
        answer: T = await function_for(*request.answered_by)(self, asked)
        return answer

    def own_backups(self) -> "Backups":
        from minutebook.ledger.backups import Backups  # a report doesn't need it

        return Backups(self.store, self.settings, self.clock)

    def catalog(self) -> "Catalog":
        """The server's catalog, or for a command, one in which no session is live."""
        from minutebook.catalog.catalog import Catalog  # a report doesn't need these
        from minutebook.live.bridge import Bridge

        return self.live_catalog or Catalog(self.store, Bridge(self.clock))

    def query(self, asked: Range, default_days: int = DEFAULT_DAYS) -> Query:
        """Fill in a report's parameters from the settings, and keep a member to their own time."""
        zone = self.settings.zone(asked.get("tz"))
        days, first, last = asked.get("days"), asked.get("first"), asked.get("last")
        gap = asked.get("gap")
        return Query(
            period=choose_period(self.clock(), zone, days, first, last, default_days),
            gap=self.settings.gap_minutes if gap is None else gap,
            filter=Filter(
                project=storable_or_none(composed(asked.get("project") or ""), MAX_PATH),
                agent=storable_or_none(asked.get("agent")),
                machine=storable_or_none(asked.get("machine")),
                person=storable_or_none(self.caller.narrowing(asked.get("person"))),
            ),
            attention=self.settings.attention_minutes,
        )

    def query_for(self, period: Period) -> Query:
        """All that the caller may see of these days."""
        settings = self.settings
        return Query(
            period, settings.gap_minutes, Filter(person=self.caller.member), settings.attention_minutes
        )

    async def calculate(self, read: Callable[[Any], Stored], work_out: Callable[[Stored], T]) -> T:
        """Read one snapshot of the store, and work on it in a thread, once it is this report's turn."""
        async with self.limiter.take():
            stored = await self.store.read(read)
            return await in_thread(partial(work_out, stored))

    async def calculate_with_totals(
        self, query: Query, read: Callable[[Any, Query], Stored], work_out: Callable[[Stored, Query], T]
    ) -> T:
        """Read a snapshot for a report, and work on it. `work_out` gets the query as `completed` gives it."""
        return await self.calculate(
            lambda connection: (read(connection, query), self.completed(connection, query)),
            lambda found: work_out(*found),
        )

    def completed(self, connection: Any, query: Query) -> Query:
        """A report's query with what the store has for it: the swept days, and the clients."""
        has_clients = self.settings.clients or clients.every(connection)
        named = self.read_clients(connection) if has_clients else None
        return replace(with_swept_days(connection, query), clients=named)

    def read_clients(self, connection: Any) -> "Clients":
        """Every client, with the projects' folders that their globs may name."""
        from minutebook.billing.clients import Clients  # a report needs these only if there is a client
        from minutebook.billing.terms import client_terms

        places = editor_time.names(connection)
        terms = client_terms(self.settings, clients.every(connection))
        return Clients(terms, places.projects, corrections.named_projects(connection), places.roots())

    async def require_own_session(self, session_id: str | None) -> None:
        """Answer a member who names another person's session as if there were none."""
        if session_id and self.caller.member:
            stored = await self.store.read(sessions.get, session_id)
            if stored.row.person != self.caller.member:
                raise SessionNotFound(session_id)

    def known_people(self, connection: Any) -> set[str]:
        return {former_names.present_name(connection, self.settings.person), *people.everyone(connection)}

    async def writer(self, named: str | None = None) -> str:
        """Whose time the caller adds or purges, if they name this person."""
        name = self.caller.writing_as(named) or self.settings.person
        return await self.store.read(former_names.present_name, name)

    def unknown_person(self, connection: Any, person: str) -> list[str]:
        """A notice, if nobody of this name has a session or a token."""
        known = self.known_people(connection)
        if person in known:
            return []
        return [f"Nobody named {person[:100]!r} has a session or a token.{did_you_mean(person, known)}"]

    def notices(
        self, connection: Any, query: Query, lacking: str | None = None, is_a_bill: bool = False
    ) -> list[str]:
        """Why a report may show less than its reader expects.

        `lacking` is what it needs that the totals of swept days don't have. By default, that follows from the
        filter. A bill tells of deleted transcripts in its checks.
        """
        if lacking is None:
            lacking = "agents" if query.filter.agent else "machines" if query.filter.machine else ""
        found = swept.read_shortfalls(connection, query, self.settings, self.clock())
        notices = [*of_retention(found, query, self.settings, lacking, is_a_bill)]
        if not is_a_bill:
            notices += of_deleted_transcripts(found, query)

        person = query.filter.person
        # A member can name nobody else, and mustn't learn who else there is.
        if person and not self.caller.member and not people.has_session_or_added_time(connection, person):
            notices += self.unknown_person(connection, person)
        return notices

    async def notice_for(self, query: Query, lacking: str | None = None) -> str | None:
        """A report's notices as one text, or None if it has none."""
        return " ".join(await self.store.read(self.notices, query, lacking)) or None


def function_for(module: str, name: str) -> Callable[[LocalBackend, Any], Awaitable[Any]]:
    """The function that answers a call. Its module is imported only now, so a report loads no billing."""
    return vars(import_module(f"minutebook.backend.{module}"))[name]  # type: ignore[no-any-return]
