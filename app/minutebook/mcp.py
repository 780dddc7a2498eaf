"""The MCP server. It reads transcripts on this machine, and delivers them to `url`."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import islice
from typing import Any

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from minutebook import __version__
from minutebook.agents import claude_status
from minutebook.client import Client
from minutebook.errors import MinutebookError
from minutebook.models import Session
from minutebook.settings import Settings
from minutebook.sync.remote import ServerSink
from minutebook.sync.syncer import Syncer, SyncResult
from minutebook.values import check_session_id

Call = Context[Any, Any]

_MAX_ENTRIES = 100
_PATIENCE = 4


class Caller:
    """Which session a call comes from. Each agent says so in its own way, or not at all."""

    def __init__(self) -> None:
        # What `sos` last started, under the id that the agent gave then. A new id is a new session.
        self._started: dict[str | None, str] = {}
        self._claude_id = os.environ.get("CLAUDE_CODE_SESSION_ID")
        # The variable goes stale at /clear, but that process's status file doesn't.
        statuses = claude_status.read_all()
        named = (pid for pid, each in statuses.items() if each and each.session_id == self._claude_id)
        self._claude_pid = next(named, os.getppid())

    def identify(self, call: Call, given: str | None) -> tuple[str | None, str | None]:
        """The session's id and its agent, as far as they are known."""
        found, agent = self._ask_agent(call)
        chosen = check_session_id(given) if given else self._started.get(found, found)
        return chosen, agent if chosen == found else None

    def note_start(self, call: Call, session_id: str) -> None:
        self._started[self._ask_agent(call)[0]] = session_id

    def _ask_agent(self, call: Call) -> tuple[str | None, str | None]:
        if isinstance(thread := dict(call.request_context.meta or {}).get("threadId"), str):
            return thread, "codex"
        status = claude_status.read_all().get(self._claude_pid)
        found = status.session_id if status else self._claude_id
        return (found, "claude") if found else (None, None)

    def require(self, call: Call, given: str | None) -> str:
        if (session_id := self.identify(call, given)[0]) is None:
            raise ToolError("This session's id isn't known. Call `sos` first, or pass `session_id`.")
        return session_id


def create_server(settings: Settings) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "minutebook",
        version=__version__,
        instructions="Records when this session works. Call `sos` at its start, and `eos` at its end.",
        log_level="WARNING",
    )
    caller = Caller()

    @asynccontextmanager
    async def connected() -> AsyncIterator[Client]:
        try:
            with Client(settings.url, settings.token or settings.read_token) as client:
                yield client
        except MinutebookError as error:
            raise ToolError(str(error)) from None

    async def backfill(client: Client) -> SyncResult:
        return await Syncer(ServerSink(client, _PATIENCE), settings).run()

    @server.tool()
    async def sos(
        call: Call, session_id: str | None = None, cwd: str | None = None, title: str | None = None
    ) -> dict[str, Any]:
        """Start of session: record the work of earlier sessions, then start or reopen this one."""
        async with connected() as client:
            known, agent = caller.identify(call, session_id)
            fields = {"id": known, "agent": agent, "title": title if settings.titles else None}
            synced = await backfill(client)
            session = await asyncio.to_thread(
                client.start_session,
                cwd or os.getcwd(),
                machine=settings.machine,
                person=settings.person,
                **fields,
            )
        caller.note_start(call, session.id)
        return _answer(session, synced)

    @server.tool()
    async def update(call: Call, session_id: str | None = None, title: str | None = None) -> dict[str, Any]:
        """Say that this session is alive, and optionally give it a short title. This records no work."""
        async with connected() as client:
            known = caller.require(call, session_id)
            return _answer(
                await asyncio.to_thread(
                    client.update_session, known, title=title if settings.titles else None
                )
            )

    @server.tool()
    async def eos(call: Call, session_id: str | None = None) -> dict[str, Any]:
        """End of session: record this session's work, then end it."""
        async with connected() as client:
            synced = await backfill(client)
            return _answer(
                await asyncio.to_thread(client.end_session, caller.require(call, session_id)), synced
            )

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def history(
        days: int = 7, project: str | None = None, session_id: str | None = None
    ) -> dict[str, Any]:
        """Work blocks by day and project, newest first; or, with `session_id`, that session's blocks."""

        def fetch(client: Client) -> dict[str, Any]:
            if session_id:
                check_session_id(session_id)
                return {"session": client.session(session_id), "blocks": client.activity(session_id).blocks}
            query: dict[str, Any] = {"days": days, "project": project, "tz": settings.timezone}
            entries = list(islice(client.history(**query), _MAX_ENTRIES + 1))
            return {
                "entries": entries[:_MAX_ENTRIES],
                "truncated": len(entries) > _MAX_ENTRIES,
                "totals": client.totals(**query),
            }

        async with connected() as client:
            return dict(msgspec.to_builtins(await asyncio.to_thread(fetch, client)))

    return server


def _answer(session: Session, synced: SyncResult | None = None) -> dict[str, Any]:
    """Files that couldn't be read are in `backfill.errors`."""
    return dict(msgspec.to_builtins({"session": session, **({"backfill": synced} if synced else {})}))
