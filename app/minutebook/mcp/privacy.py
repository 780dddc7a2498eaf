"""What the MCP tools may tell the server, where only some projects are shared."""

import os

from mcp.server.mcpserver.exceptions import ToolError

from minutebook.collector.dividing import Divider, Standing
from minutebook.config.sharing import Sharing
from minutebook.sync.projects import Sites

NOT_SHARED = "This work isn't among `shared_projects`. It stays on this machine, where sync records it."


class Privacy:
    def __init__(self, sharing: Sharing | None) -> None:
        self.sharing = sharing
        # By session: what the last backfill found, and the folder that `sos` gave.
        self.standings: dict[str, Standing] = {}
        self.folders: dict[str | None, str] = {}

    def is_shared(self, session_id: str | None) -> bool:
        """Whether the server may hear of a session's life and title. Its shared minutes go in any case."""
        if self.sharing is None:
            return True
        has_private_work = self.standings.get(session_id or "", Standing()).has_private_work
        folder = self.folders.get(session_id, os.getcwd())
        return not has_private_work and Divider(self.sharing, {}).covers_folder(folder)

    def require_shared(self, project: str | None = None, session_id: str | None = None) -> None:
        """Refuse a question that would name other work."""
        if self.sharing is None:
            return
        here = Sites().of(os.getcwd())
        is_here = project in (here.project, here.root) and self.sharing.covers(here.project, here.root)
        if project and not (is_here or self.sharing.covers(project)):
            raise ToolError(NOT_SHARED)
        if session_id and not self.is_shared(session_id):
            raise ToolError(NOT_SHARED)
