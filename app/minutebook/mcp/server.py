"""The MCP server. It reads transcripts on this machine, and delivers them to `url`."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date
from itertools import islice
from typing import Any, Literal

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from minutebook import __version__
from minutebook.client import Client
from minutebook.collector.sink import SharingSink, outlet_to
from minutebook.common.clock import MINUTE, parse_instant, system_clock
from minutebook.common.folders import workspace_id
from minutebook.common.ids import check_session_id
from minutebook.config.settings import Settings
from minutebook.config.sharing import Sharing
from minutebook.errors import MinutebookError
from minutebook.mcp.caller import NOT_SHARED, CallingAgent, Privacy, ToolCall
from minutebook.models import NewCorrection, Session
from minutebook.sync.outcome import SyncResult
from minutebook.sync.projects import Sites
from minutebook.sync.syncer import Syncer

_MAX_ENTRIES = 100
_RETRY_SECONDS = 4
_JUST_WORKED = 10 * MINUTE


def create_server(settings: Settings) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "minutebook",
        version=__version__,
        instructions="Records when this session works. Call `sos` at its start, and `eos` at its end.",
        log_level="WARNING",
    )
    caller = CallingAgent()

    @asynccontextmanager
    async def connected() -> AsyncIterator[Client]:
        try:
            with Client(settings.url, settings.token or settings.read_token) as client:
                yield client
        except MinutebookError as error:
            raise ToolError(str(error)) from None

    privacy = Privacy(Sharing.of(settings.shared_projects, settings.token))

    async def backfill(client: Client) -> SyncResult:
        async with outlet_to(client, settings, system_clock, _RETRY_SECONDS) as outlet:
            result = await Syncer(*outlet).run()
        if isinstance(outlet.sink, SharingSink):
            privacy.standings.update(outlet.sink.standings)
        return result

    @server.tool()
    async def sos(
        call: ToolCall, session_id: str | None = None, cwd: str | None = None, title: str | None = None
    ) -> dict[str, Any]:
        """Start of session: record the work of earlier sessions, then start or reopen this one."""
        async with connected() as client:
            known, agent = caller.identify(call, session_id)
            folder = privacy.folders[known] = cwd or os.getcwd()
            synced = await backfill(client)
            if not privacy.is_shared(known):
                return _answer(None, synced)
            if agent and not known:
                known = await asyncio.to_thread(_latest_session, client, agent, settings.machine, folder)
            fields = {"id": known, "agent": agent, "title": title if settings.titles else None}
            session = await asyncio.to_thread(
                client.start_session,
                folder,
                project=Sites().of(folder).project,
                machine=settings.machine,
                person=settings.named_person,
                **fields,
            )
        caller.remember_start(call, session.id)
        privacy.folders[session.id] = folder
        return _answer(session, synced)

    @server.tool()
    async def update(
        call: ToolCall, session_id: str | None = None, title: str | None = None
    ) -> dict[str, Any]:
        """Say that this session is alive, and optionally give it a short title. This records no work."""
        async with connected() as client:
            if privacy.sharing:
                await backfill(client)
            if not privacy.is_shared(caller.identify(call, session_id).session_id):
                return _answer(None)
            known = caller.require(call, session_id)
            session = await asyncio.to_thread(
                client.update_session, known, title=title if settings.titles else None
            )
        return _answer(session)

    @server.tool()
    async def eos(call: ToolCall, session_id: str | None = None) -> dict[str, Any]:
        """End of session: record this session's work, then end it."""
        async with connected() as client:
            synced = await backfill(client)
            if not privacy.is_shared(caller.identify(call, session_id).session_id):
                return _answer(None, synced)
            session = await asyncio.to_thread(client.end_session, caller.require(call, session_id))
        return _answer(session, synced)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def history(
        days: int = 7, project: str | None = None, session_id: str | None = None
    ) -> dict[str, Any]:
        """Work by day and project, newest first; or, with `session_id`, that session's blocks.

        Active minutes have work, running ones a silent tool or model, and attended ones a person nearby.
        """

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
            if privacy.sharing and session_id:
                await backfill(client)
            privacy.require_shared(project, session_id)
            return dict(msgspec.to_builtins(await asyncio.to_thread(fetch, client)))

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def timesheet(
        days: int | None = None,
        first: date | None = None,
        last: date | None = None,
        client: str | None = None,
    ) -> dict[str, Any]:
        """Each client's billed days with their descriptions: the last `days`, or `first` to `last`."""
        async with connected() as connection:
            sheet = await asyncio.to_thread(
                connection.timesheet, days=days, first=first, last=last, client=client
            )
        truncated = len(sheet.rows) > _MAX_ENTRIES
        sheet.rows = sheet.rows[-_MAX_ENTRIES:]
        return {**msgspec.to_builtins(sheet), "truncated": truncated}

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def summary(
        days: int | None = None,
        first: date | None = None,
        last: date | None = None,
        by: Literal["day", "week"] = "day",
        project: str | None = None,
    ) -> dict[str, Any]:
        """What was done, as Markdown for a stand-up: the last `days`, or `first` to `last`."""
        privacy.require_shared(project)
        async with connected() as client:
            found = await asyncio.to_thread(
                client.summary, by, days=days, first=first, last=last, project=project, tz=settings.timezone
            )
        return {"markdown": found.markdown, "notice": found.notice}

    @server.tool()
    async def note(client: str, date: date, note: str) -> dict[str, Any]:
        """Describe a client's day in one line. The client reads it on the bill, in place of any other."""
        async with connected() as connection:
            own = await asyncio.to_thread(connection.whoami, settings.named_person)
            new = NewCorrection("note", person=own.person, client=client, date=date, note=note)
            return dict(msgspec.to_builtins(await asyncio.to_thread(connection.correct, new)))

    return server


def _latest_session(client: Client, agent: str, machine: str, folder: str) -> str | None:
    """The session that a call comes from, for an agent without hooks. Its prompt has just been synced."""
    here = {workspace_id(os.getcwd()), workspace_id(folder)}
    for row in client.sessions(agent=agent, size=20):
        if parse_instant(row.updated_at or row.created_at) < system_clock() - _JUST_WORKED:
            break
        if row.machine == machine and workspace_id(row.workspace_cwd) in here:
            return row.session_id
    return None


def _answer(session: Session | None, synced: SyncResult | None = None) -> dict[str, Any]:
    """A tool's answer. Files that couldn't be read are in `backfill.errors`."""
    answer = {"session": msgspec.to_builtins(session)}
    if session is None:
        answer["notice"] = NOT_SHARED
    if synced:
        answer["backfill"] = msgspec.to_builtins(synced)
    return answer
