"""Which session an MCP call comes from, and what may be told of it where only some projects are shared."""

import os
from typing import Any, NamedTuple

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from minutebook.agents import AGENTS
from minutebook.collector.dividing import Divider, Standing
from minutebook.common import processes
from minutebook.common.ids import check_session_id
from minutebook.config.sharing import Sharing
from minutebook.hook.follower import session_in
from minutebook.sync.projects import Sites

ToolCall = Context[Any, Any]


class CallingSession(NamedTuple):
    session_id: str | None
    agent: str | None


class CallingAgent:
    def __init__(self) -> None:
        # Maps the id that the agent reported, if any, to the session that `sos` started at that time.
        self._started: dict[str | None, str] = {}
        self._parents = {
            name: agent.parent_session() for name, agent in AGENTS.items() if agent.parent_session
        }

        # The agent that started this process, if that is how it must be known.
        self._agent: str | None = None
        self._agent_pid = 0
        nearest = processes.nearest_agent(AGENTS)
        if nearest and not (AGENTS[nearest[0]].parent_session or AGENTS[nearest[0]].mcp_session_key):
            self._agent, self._agent_pid = nearest[0], nearest[1].pid

    def identify(self, call: ToolCall, given: str | None) -> CallingSession:
        own = self._ask_agent(call)
        chosen = check_session_id(given) if given else self._started.get(own.session_id, own.session_id)
        return own if chosen == own.session_id else CallingSession(chosen, None)

    def require(self, call: ToolCall, given: str | None) -> str:
        session_id = self.identify(call, given).session_id
        if session_id is None:
            raise ToolError("This session's id isn't known. Call `sos` first, or pass `session_id`.")
        return session_id

    def remember_start(self, call: ToolCall, session_id: str) -> None:
        self._started[self._ask_agent(call).session_id] = session_id

    def _ask_agent(self, call: ToolCall) -> CallingSession:
        # The call's own word comes first, since one agent may have inherited another's environment.
        meta = dict(call.request_context.meta or {})
        for name, agent in AGENTS.items():
            in_call = meta.get(agent.mcp_session_key) if agent.mcp_session_key else None
            if isinstance(in_call, str):
                return CallingSession(in_call, name)
        if self._agent:
            return CallingSession(session_in(self._agent_pid), self._agent)
        for name, parent in self._parents.items():
            if session_id := parent.current_id():
                return CallingSession(session_id, name)
        return CallingSession(None, None)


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
