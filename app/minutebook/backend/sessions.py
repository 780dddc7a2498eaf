"""Stored sessions: finding them, showing one, and erasing them."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from minutebook.backend.context import BackendContext
from minutebook.common.folders import composed
from minutebook.common.values import MAX_PATH, storable, storable_or_none
from minutebook.ledger.ledger import Ledger
from minutebook.models import BackupInfo, Session
from minutebook.models.queries import CatalogQuery
from minutebook.protocol import CatalogPage, SessionDetails
from minutebook.reports.session_days import session_days
from minutebook.store.catalog.listing import Selection
from minutebook.store.catalog.search import Search
from minutebook.store.db import files, formats
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.db.location import Location
from minutebook.store.ledger import editor_time
from minutebook.store.reports import shortfalls, work
from minutebook.store.sweep.purging import purge_project
from minutebook.timeline.period import span_between

if TYPE_CHECKING:
    from minutebook.catalog.catalog import Catalog


class SessionMethods(BackendContext):
    async def session(self, session_id: str) -> Session:
        return await Ledger(self.store, self.settings, self.clock).session(session_id)

    async def purge(self, session_id: str, *more: str) -> int:
        ledger = Ledger(self.store, self.settings, self.clock)
        deleted = await ledger.purge(session_id, *more, by_member=self.caller.member is not None)
        await self.back_up_after("purge")
        return deleted

    async def purge_editor_time(self, project: str, person: str | None = None) -> int:
        return await self._purge_project(partial(editor_time.purge, now=self.clock()), project, person)

    async def purge_totals(self, project: str, person: str | None = None) -> int:
        return await self._purge_project(purge_project, project, person)

    async def _purge_project(
        self, purge: Callable[[Any, str, str], int], project: str, person: str | None
    ) -> int:
        whose = await self.writer(person)
        deleted = await self.store.write(purge, whose, composed(project))
        await self.store.empty_journal()
        await self.back_up_after("purge")
        return deleted

    async def backups(self) -> list[BackupInfo]:
        return await asyncio.to_thread(_describe_backups, self.store.location)

    async def catalog_page(
        self, workspace: str, size: int, cursor: str | None = None, **asked: Unpack[CatalogQuery]
    ) -> CatalogPage:
        """One page of what `Client.sessions` lists."""
        first, last = asked.get("first"), asked.get("last")
        span = span_between(self.settings.zone(asked.get("tz")), first, last) if first or last else None
        catalog = self._catalog()
        selection = Selection(
            workspace_id=catalog.id_of(await catalog.workspace(workspace)),
            archived=asked.get("archived", False),
            organized=asked.get("organized", False),
            group=asked.get("group"),
            source_type=asked.get("source_type"),
            source_id=asked.get("source_id"),
            parent_session_id=asked.get("parent_session_id"),
            agent=storable_or_none(asked.get("agent")),
            person=storable_or_none(self.caller.narrowing(asked.get("person"))),
            only_live=asked.get("live", False),
            by_creation=asked.get("order") == "created",
            search=Search.of(_with_agent_names(asked.get("q")), asked.get("project"), span),
        )
        return await catalog.page(selection, size, cursor)

    async def session_details(self, session_id: str, *, tz: str | None = None) -> SessionDetails:
        row, branches = await self._catalog().one_row(session_id)
        zone = self.settings.zone(tz)
        swept = await self.store.read(shortfalls.is_swept, session_id)
        if not row.active_minutes:
            return SessionDetails(row, branches, [], swept)
        found = await self.store.read(work.of_session, session_id, self.settings.scripts_are_attended)
        return SessionDetails(row, branches, await asyncio.to_thread(session_days, found.work, zone), swept)

    def _catalog(self) -> "Catalog":
        """The server's catalog, or for a command, one in which no session is live."""
        from minutebook.catalog.catalog import Catalog  # a report doesn't need these
        from minutebook.live.bridge import Bridge

        return self.live_catalog or Catalog(self.store, Bridge(self.clock))


def _describe_backups(location: Location) -> list[BackupInfo]:
    every = BackupFolder(location).every_file()
    return [
        BackupInfo(storable(str(path), MAX_PATH), files.format_of(path) == formats.LATEST) for path in every
    ]


def _with_agent_names(words: str | None) -> str | None:
    """The words of a search, with each agent's label as the name that its sessions have."""
    if not words:
        return None
    from minutebook.agents import AGENTS  # slow to import

    for agent in AGENTS.values():
        words = re.sub(rf"(?i)\b{re.escape(agent.label)}\b", agent.name, words)
    return words
