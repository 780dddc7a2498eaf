"""What the catalog's routes do: each reads or changes the store and the bridge together."""

from collections.abc import Sequence

from msgspec import UNSET, UnsetType

from minutebook.catalog import paging
from minutebook.catalog.merging import Live
from minutebook.errors import Conflict, InvalidInput
from minutebook.live.bridge import Bridge
from minutebook.live.entry import Origin
from minutebook.live.workspaces import Workspace
from minutebook.protocol import Attachment, CatalogPage, Organization
from minutebook.store import changes, listing, organizing
from minutebook.store.database import Store
from minutebook.store.listing import Selection
from minutebook.store.rows import SessionRow
from minutebook.store.tables import Shelf
from minutebook.values import MAX_NAME, normalize_folder, storable


class Catalog:
    def __init__(self, store: Store, bridge: Bridge) -> None:
        self.store = store
        self.bridge = bridge
        self._changes_seen: int | None = None
        store.listeners.append(self._committed)

    def _committed(self, committed: changes.Changes) -> None:
        for workspace in committed.workspaces.values():
            self.bridge.workspaces.note_stored(workspace.cwd, workspace.revision)

    async def refresh(self) -> None:
        """Notice the catalog changes that other processes have made."""
        at_start = self._changes_seen is None
        count, workspaces = await self.store.read(changes.since, self._changes_seen)
        for workspace in workspaces:
            self.bridge.workspaces.note_stored(workspace.cwd, workspace.revision, at_start=at_start)
        self._changes_seen = count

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
        mark = paging.read_cursor(cursor, selection) if cursor else None
        workspaces = self.bridge.workspaces
        workspace = workspaces[selection.workspace_id] if selection.workspace_id else workspaces.all
        live = (
            {} if selection.archived else {each.id: Live.of(each) for each in self.bridge.within(workspace)}
        )
        return await self.store.read(paging.page, selection, live, size, mark)

    async def stored(self, session_id: str) -> SessionRow | None:
        return (await self.store.read(listing.by_id, [session_id])).get(session_id)

    async def attach(
        self, cwd: str, session_id: str | None, origin: Origin, client_id: str | None
    ) -> Attachment:
        if session_id and session_id not in self.bridge.entries and (row := await self.stored(session_id)):
            if row.cwd != normalize_folder(cwd):
                raise Conflict(f"The session {row.id} is stored in another workspace.", "session_id_conflict")
            if row.shelf == Shelf.ARCHIVED:
                raise Conflict(f"The session {row.id} is archived; unarchive it first.", "session_archived")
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
    ) -> Organization:
        reach, now = self._reach(workspace, [session_id]), self.bridge.clock()
        return await self.store.write(
            organizing.organize, reach, session_id, now, pinned=pinned, group_id=group_id, color=color
        )

    async def rename(self, workspace: Workspace | None, session_id: str, name: str) -> str:
        name = storable(name.strip(), MAX_NAME)
        await self.store.write(organizing.rename, self._reach(workspace, [session_id]), session_id, name)
        if entry := self.bridge.entries.get(session_id):
            renamed = {"sessionId": session_id, "displayName": name, "titleSource": "manual"}
            entry.events.publish("session_metadata_updated", renamed)
        return name

    async def shelve(
        self, workspace: Workspace | None, ids: Sequence[str], shelf: Shelf
    ) -> dict[str, organizing.Move]:
        moves = await self.store.write(organizing.shelve, self._reach(workspace, ids), ids, shelf)
        for session_id, move in moves.items():
            if (
                shelf is not Shelf.ACTIVE
                and move in ("moved", "unmoved")
                and session_id in self.bridge.entries
            ):
                self.bridge.close(session_id, shelf.name.lower())
        return moves

    def _reach(self, workspace: Workspace | None, ids: Sequence[str]) -> organizing.Reach:
        live = {each: Live.of(entry).unstored for each in ids if (entry := self.bridge.entries.get(each))}
        return organizing.Reach(self.id_of(workspace), live, self.bridge.workspaces.trusts)
