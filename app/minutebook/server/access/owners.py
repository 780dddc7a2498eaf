"""Which sessions and workspaces are a member's. To them, any other looks like one that doesn't exist."""

from minutebook.catalog.catalog import Catalog
from minutebook.errors import SessionNotFound
from minutebook.live.workspaces import UnknownWorkspace
from minutebook.store.catalog import listing


class Owners:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._bridge = catalog.bridge
        # People with workspaces that they have been in. So a poll of live state needs no store.
        self._seen: set[tuple[str, str]] = set()

    async def owner(self, session_id: str) -> str | None:
        """Whose a session is. Once it is stored, the store decides."""
        if row := await self._catalog.stored(session_id):
            return row.person
        live = self._bridge.sessions.get(session_id)
        return live.origin.person if live else None

    async def require_session(self, session_id: str, member: str | None) -> None:
        if member and await self.owner(session_id) != member:
            raise SessionNotFound(session_id)

    async def require_own_or_new(self, session_id: str | None, member: str | None) -> None:
        if member and session_id and await self.owner(session_id) not in (None, member):
            raise SessionNotFound(session_id)

    async def require_workspace(self, selector: str, person: str) -> None:
        workspace = await self._catalog.workspace(selector)
        if workspace is self._bridge.workspaces.all or (person, workspace.id) in self._seen:
            return
        if workspace.id not in await self.workspace_ids(person):
            raise UnknownWorkspace(selector)

    async def workspace_ids(self, person: str) -> set[str]:
        found = await self._catalog.store.read(listing.workspace_ids, person)
        found |= {
            session.workspace.id for session in self._bridge.within(self._bridge.workspaces.all, person)
        }
        self._seen.update((person, workspace_id) for workspace_id in found)
        return found
