"""Which session an MCP call comes from. Each agent says so in its own way, or not at all."""

from typing import Any, NamedTuple

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from minutebook.agents import AGENTS
from minutebook.common import processes
from minutebook.common.ids import check_session_id
from minutebook.hook.trails import session_in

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
