"""What the catalog's routes do: each reads or changes the store and the bridge together."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from msgspec import UNSET, Struct, UnsetType

from minutebook.catalog import paging
from minutebook.catalog.paging import LiveView, last_active_at, merge
from minutebook.common import cursors
from minutebook.common.clock import DAY, MINUTE, format_instant, format_optional
from minutebook.common.folders import normalize_folder
from minutebook.common.values import MAX_NAME, storable
from minutebook.errors import Conflict, InvalidInput, SessionNotFound, Unavailable
from minutebook.live.bridge import Bridge
from minutebook.live.session import Origin
from minutebook.live.workspaces import UnknownWorkspace, Workspace
from minutebook.protocol import ALL_WORKSPACES, Attachment, CatalogPage, CatalogRow, Organization, WaitResult
from minutebook.store.catalog import listing, organizing
from minutebook.store.catalog.listing import Selection
from minutebook.store.db import changes
from minutebook.store.db.database import Store
from minutebook.store.db.tables import Shelf
from minutebook.store.ledger import purging, sessions as stored_sessions
from minutebook.store.ledger.rows import SessionRow


class Catalog:
    def __init__(self, store: Store, bridge: Bridge) -> None:
        self.store = store
        self.bridge = bridge
        self._changes_seen: changes.ChangeCount | None = None
        # Told of each session's id that has been purged lately, perhaps more than once.
        self.purge_listeners: list[Callable[[str], None]] = []
        # People with workspaces that they have been in. So a poll of live state needs no store.
        self._visited: set[tuple[str, str]] = set()

    def learn_of(self, committed: changes.Changes) -> None:
        for workspace in committed.workspaces.values():
            self.bridge.workspaces.learn_revision(workspace.cwd, workspace.revision)

    async def refresh(self) -> None:
        """Notice the catalog changes that other processes have made, and every purge."""
        seen = self._changes_seen
        count, stored = await self.store.read_on_loop(partial(changes.since, seen=seen))
        if stored is None:
            return
        if seen:
            await self._forget_purged()
        for workspace in stored:
            self.bridge.workspaces.learn_revision(workspace.cwd, workspace.revision, at_start=seen is None)
        if seen and count.removals != seen.removals:
            self.bridge.workspaces.keep_stored({workspace.id for workspace in stored})
        self._changes_seen = count

    async def _forget_purged(self) -> None:
        """Drop what is in memory of purged sessions, unless they have become live again since."""
        since = (self.bridge.clock() - DAY) // MINUTE
        purged = await self.store.read_on_loop(partial(purging.purged_since, minute=since))
        for session_id, minute in purged.items():
            live = self.bridge.sessions.get(session_id)
            if live and live.created_at // MINUTE > minute:
                continue
            if live:
                self.bridge.close(session_id, "deleted")
            for listener in self.purge_listeners:
                listener(session_id)

    async def workspace(self, selector: str) -> Workspace:
        if self.bridge.workspaces.find(selector) is None:
            await self.refresh()
        return self.bridge.workspaces[selector]

    async def writable(self, selector: str) -> Workspace:
        workspace = await self.workspace(selector)
        if workspace is self.bridge.workspaces.all:
            raise InvalidInput("A change needs one workspace, not `-`.", "workspace_mismatch")
        return workspace.require_trust()

    def id_of(self, workspace: Workspace | None) -> str | None:
        return None if workspace is None or workspace is self.bridge.workspaces.all else workspace.id

    async def page(self, selection: Selection, size: int, cursor: str | None = None) -> CatalogPage:
        after = paging.read_cursor(cursor, selection) if cursor else None
        workspace = self.bridge.workspaces[selection.workspace_id or ALL_WORKSPACES]
        live = {}
        if selection.only_live or not selection.archived:
            live = {
                session.id: LiveView.of(session, self.bridge.clock())
                for session in self.bridge.within(workspace, selection.person)
            }
        page = await self.store.read(paging.page, selection, live, size, after)
        self._mark_untrusted(page.sessions)
        return page

    async def one_row(self, session_id: str) -> tuple[CatalogRow, list[str]]:
        """One session's row from any shelf, with its branches."""
        session = self.bridge.sessions.get(session_id)
        live = LiveView.of(session, self.bridge.clock()) if session else None
        stored, minutes = await self.store.read(stored_sessions.find, session_id)
        row = stored or (live.unstored if live else None)
        if row is None:
            raise SessionNotFound(session_id)
        merged = merge(row, live, minutes, organized=True)
        self._mark_untrusted([merged])
        return merged, row.branches.splitlines()

    def _mark_untrusted(self, rows: Sequence[CatalogRow]) -> None:
        for row in rows:
            row.is_read_only |= not self.bridge.workspaces.trusts(row.workspace_cwd)

    async def stored(self, session_id: str) -> SessionRow | None:
        return (await self.store.read(listing.by_id, [session_id])).get(session_id)

    async def owner(self, session_id: str) -> str | None:
        """Whose a session is. Once it is stored, the store decides."""
        if row := await self.stored(session_id):
            return row.person
        live = self.bridge.sessions.get(session_id)
        return live.origin.person if live else None

    async def require_own_or_new(self, session_id: str | None, member: str | None) -> None:
        """To a member, another person's session looks like one that doesn't exist."""
        if member and session_id and await self.owner(session_id) not in (None, member):
            raise SessionNotFound(session_id)

    async def require_own_workspace(self, selector: str, member: str) -> None:
        workspace = await self.workspace(selector)
        if workspace is self.bridge.workspaces.all or (member, workspace.id) in self._visited:
            return
        if workspace.id not in await self.workspace_ids(member):
            raise UnknownWorkspace(selector)

    async def workspace_ids(self, person: str) -> set[str]:
        found = await self.store.read(listing.workspace_ids, person)
        found |= {session.workspace.id for session in self.bridge.within(self.bridge.workspaces.all, person)}
        self._visited.update((person, workspace_id) for workspace_id in found)
        return found

    async def attach(
        self, cwd: str, session_id: str | None, origin: Origin, client_id: str | None
    ) -> Attachment:
        if session_id and session_id not in self.bridge.sessions and (row := await self.stored(session_id)):
            if row.cwd != normalize_folder(cwd):
                raise Conflict(f"The session {row.id} is stored in another workspace.", "session_id_conflict")
            if row.shelf == Shelf.ARCHIVED:
                raise Conflict(f"The session {row.id} is archived; unarchive it first.", "session_archived")
            origin = replace(origin, agent=row.agent, person=row.person)
        attachment = self.bridge.attach(cwd, session_id, origin, client_id)
        attachment.source_persisted = False if attachment.source_type else None
        return attachment

    async def organize(
        self,
        workspace: Workspace | None,
        session_id: str,
        pinned: bool | UnsetType | None = UNSET,
        group_id: str | UnsetType | None = UNSET,
        color: str | UnsetType | None = UNSET,
        member: str | None = None,
    ) -> Organization:
        targets = self._targets(workspace, [session_id], member)
        now = self.bridge.clock()
        row = await self.store.write(organizing.organize, targets, session_id, now, pinned, group_id, color)
        return Organization(
            session_id=row.id,
            is_pinned=row.pinned_at is not None,
            group_id=row.group_id,
            color=row.color,
            updated_at=format_instant(now),
            pinned_at=format_optional(row.pinned_at),
        )

    async def rename(self, workspace: Workspace | None, session_id: str, name: str) -> str:
        """Give a session the user's own title. Without a workspace, this finds only live sessions."""
        if workspace is None and session_id not in self.bridge.sessions:
            raise SessionNotFound(session_id, "live session")
        name = storable(name.strip(), MAX_NAME)
        await self.store.write(organizing.rename, self._targets(workspace, [session_id]), session_id, name)
        if session := self.bridge.sessions.get(session_id):
            renamed = {"sessionId": session_id, "displayName": name, "titleSource": "manual"}
            session.events.publish("session_metadata_updated", renamed)
        return name

    async def shelve(
        self, workspace: Workspace | None, ids: Sequence[str], shelf: Shelf, member: str | None = None
    ) -> dict[str, organizing.Shelving]:
        results = await self.store.write(organizing.shelve, self._targets(workspace, ids, member), ids, shelf)
        for session_id in (session_id for session_id in ids if results[session_id] in ("moved", "unmoved")):
            if shelf is Shelf.ACTIVE:
                self.bridge.unarchive(session_id)
            elif session_id in self.bridge.sessions and shelf is Shelf.ARCHIVED:
                self.bridge.archive(session_id)
            elif session_id in self.bridge.sessions:
                self.bridge.close(session_id, "deleted")
        return results

    def _targets(
        self, workspace: Workspace | None, ids: Sequence[str], member: str | None = None
    ) -> organizing.Targets:
        sessions = self.bridge.sessions
        live = {
            session_id: LiveView.of(sessions[session_id], self.bridge.clock()).unstored
            for session_id in ids
            if session_id in sessions
        }
        return organizing.Targets(self.id_of(workspace), live, self.bridge.workspaces.trusts, member)


MAX_WAITS = 1000
# Another process's writes wake nobody here.
_LOOK_AGAIN_SECONDS = 1.0


class _Cursor(Struct, array_like=True):
    session_id: str
    activity: int
    active_minutes: int
    epoch: str | None
    turns_and_waits: int


class Waits:
    def __init__(self, store: Store, bridge: Bridge) -> None:
        self._store = store
        self._bridge = bridge
        self._alarms: dict[str, set[asyncio.Event]] = {}
        self._count = 0
        self._stopping = False
        bridge.listeners.append(lambda session: self._wake([session.id]))
        store.listeners.append(lambda changes: self._wake(changes.worked))

    async def wait(self, session_id: str, cursor: str | None, timeout_ms: int) -> WaitResult:
        seen = cursors.decode(cursor, _Cursor) if cursor else None
        if seen and seen.session_id != session_id:
            raise cursors.invalid("it belongs to another session")
        loop = asyncio.get_running_loop()
        deadline = loop.time() + timeout_ms / 1000
        last_row = None
        with self._alarm(session_id) as alarm:
            while True:
                alarm.clear()
                stored, minutes = await self._store.read(stored_sessions.find, session_id)
                if stored and stored.shelf == Shelf.DELETED:
                    stored, minutes = None, 0
                session = self._bridge.sessions.get(session_id)
                live = LiveView.of(session, self._bridge.clock()) if session else None
                # A session that was only live, and closed during the wait, is shown as it last was.
                row = last_row = stored or (live.unstored if live else last_row)
                if row is None:
                    raise SessionNotFound(session_id)
                current = _Cursor(session_id, last_active_at(row, live), minutes, None, 0)
                if session:
                    current.epoch = session.events.epoch
                    current.turns_and_waits = session.turns_and_waits
                seconds_left = deadline - loop.time()
                if current != seen or seconds_left <= 0 or self._stopping:
                    merged = merge(row, live, minutes, organized=False)
                    return WaitResult(current != seen, cursors.encode(current), merged)
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(seconds_left, _LOOK_AGAIN_SECONDS)):
                        await alarm.wait()

    def release_all(self) -> None:
        self._stopping = True
        self._wake(self._alarms)

    def _wake(self, ids: Iterable[str]) -> None:
        for session_id in ids:
            for alarm in self._alarms.get(session_id, ()):
                alarm.set()

    @contextmanager
    def _alarm(self, session_id: str) -> Iterator[asyncio.Event]:
        if self._count >= MAX_WAITS:
            raise Unavailable(f"There are already {MAX_WAITS:,} waits.", "too_many_subscribers")
        alarm = asyncio.Event()
        alarms = self._alarms.setdefault(session_id, set())
        alarms.add(alarm)
        self._count += 1
        try:
            yield alarm
        finally:
            self._count -= 1
            alarms.remove(alarm)
            if not alarms:
                del self._alarms[session_id]
