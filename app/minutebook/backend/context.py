"""What every method of the local backend works with."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

from minutebook.backend.caller import ADMIN, Caller
from minutebook.backend.limiter import Limiter
from minutebook.common.cancellation import in_thread
from minutebook.common.clock import Clock
from minutebook.common.folders import composed
from minutebook.common.text import closest
from minutebook.common.values import MAX_PATH, storable_or_none
from minutebook.config.settings import Settings
from minutebook.errors import SessionNotFound
from minutebook.models.queries import Range
from minutebook.reports.notices import of_deleted_transcripts, of_retention
from minutebook.store import former_names, people
from minutebook.store.db.database import Store
from minutebook.store.ledger import sessions
from minutebook.store.reports import shortfalls
from minutebook.store.reports.swept import with_swept_days
from minutebook.timeline.period import DEFAULT_DAYS, Period, choose_period
from minutebook.timeline.work import Filter, Query

if TYPE_CHECKING:
    from minutebook.catalog.catalog import Catalog
    from minutebook.store.db.backup_folder import Reason

T = TypeVar("T")
Stored = TypeVar("Stored")


@dataclass(frozen=True)
class BackendContext:
    store: Store
    settings: Settings
    clock: Clock
    caller: Caller = ADMIN
    # A server's, which knows the live sessions too.
    live_catalog: "Catalog | None" = None
    limiter: Limiter = field(default_factory=Limiter)

    async def back_up_after(self, reason: "Reason") -> None:
        from minutebook.ledger.backups import Backups  # a report doesn't need it

        await Backups(self.store, self.settings, self.clock).after(reason)

    async def zone(self, tz: str | None = None) -> ZoneInfo:
        """The zone that times are typed and shown in."""
        return self.settings.zone(tz)

    def query(self, asked: Range, default_days: int = DEFAULT_DAYS) -> Query:
        """Fill in a report's keywords from the settings, and keep a member to their own time."""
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
        """As `calculate`, for a report that shows swept days. `work_out` gets a query that has them."""
        return await self.calculate(
            lambda connection: (read(connection, query), with_swept_days(connection, query)),
            lambda found: work_out(*found),
        )

    async def require_own_session(self, session_id: str | None) -> None:
        """Answer a member who names another person's session as if there were none."""
        if session_id and self.caller.member:
            stored = await self.store.read(sessions.get, session_id)
            if stored.row.person != self.caller.member:
                raise SessionNotFound(session_id)

    async def known_people(self) -> set[str]:
        return {await self.present_name(self.settings.person), *await self.store.read(people.everyone)}

    async def present_name(self, name: str) -> str:
        return await self.store.read(former_names.present_name, name)

    async def writer(self, named: str | None = None) -> str:
        """Whose time the caller adds or purges, if they name this person."""
        return await self.present_name(self.caller.writing_as(named) or self.settings.person)

    async def unknown_person(self, person: str) -> list[str]:
        """A notice, if nobody of this name has a session or a token."""
        known = await self.known_people()
        if person in known:
            return []
        meant = closest(person[:100], known)
        hint = f" Did you mean {meant!r}?" if meant else ""
        return [f"Nobody named {person[:100]!r} has a session or a token.{hint}"]

    async def notices_for(
        self, query: Query, lacking: str | None = None, is_a_bill: bool = False
    ) -> list[str]:
        """Why a report may show less than its reader expects.

        `lacking` is what it needs that the totals of swept days don't have. By default, that follows from the
        filter. A bill tells of deleted transcripts in its checks.
        """
        if lacking is None:
            lacking = "agents" if query.filter.agent else "machines" if query.filter.machine else ""
        found = await self.store.read(shortfalls.read, query, self.settings, self.clock())
        notices = [*of_retention(found, query, self.settings, lacking, is_a_bill)]
        if not is_a_bill:
            notices += of_deleted_transcripts(found, query)

        person = query.filter.person
        # A member can name nobody else, and mustn't learn who else there is.
        if (
            person
            and not self.caller.member
            and not await self.store.read(people.has_session_or_added_time, person)
        ):
            notices += await self.unknown_person(person)
        return notices

    async def notice_for(self, query: Query, lacking: str | None = None) -> str | None:
        """The notices as one text, for an answer that has room for one."""
        return " ".join(await self.notices_for(query, lacking)) or None
