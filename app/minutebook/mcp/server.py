"""The MCP server. Its tools record an agent's session, and answer questions on time and cost."""

import os
from datetime import date
from typing import Any, Literal

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ToolAnnotations

from minutebook import __version__
from minutebook.common.clock import MINUTE, Clock, parse_instant, system_clock
from minutebook.common.folders import workspace_id
from minutebook.common.ids import check_session_id
from minutebook.config.settings import Settings
from minutebook.mcp import answers
from minutebook.mcp.caller import NOT_SHARED, CallingAgent, Privacy, ToolCall
from minutebook.mcp.connection import Connection, Connector
from minutebook.models import NewCorrection, Session, UsageKey
from minutebook.models.queries import Range
from minutebook.sync.outcome import SyncResult
from minutebook.sync.projects import Sites

_JUST_WORKED = 10 * MINUTE
_READS = ToolAnnotations(read_only_hint=True)


class _Server(MCPServer[Any]):
    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """Refuse an unknown argument. Ignoring it would answer another question than the one asked."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                raise ToolError(
                    f"`{name}` has no argument {unknown[0][:100]!r}. It takes {', '.join(known)}."
                )
        return await super().call_tool(name, arguments, context)


def create_server(settings: Settings, clock: Clock = system_clock) -> MCPServer[Any]:
    server = _Server(
        "minutebook",
        version=__version__,
        instructions="Records when this session works. Call `sos` at its start, and `eos` at its end.",
        log_level="WARNING",
    )
    privacy = Privacy(settings.sharing)
    connector = Connector(settings, clock, privacy)
    _add_session_tools(server, connector, settings, clock, privacy)
    _add_report_tools(server, connector, settings, privacy)
    return server


def _add_session_tools(
    server: MCPServer[Any], connector: Connector, settings: Settings, clock: Clock, privacy: Privacy
) -> None:
    caller = CallingAgent()

    @server.tool()
    async def sos(
        call: ToolCall, session_id: str | None = None, cwd: str | None = None, title: str | None = None
    ) -> dict[str, Any]:
        """Start of session: record the work of earlier sessions, then start or reopen this one."""
        async with connector.connected() as connection:
            known, agent = caller.identify(call, session_id)
            folder = privacy.folders[known] = cwd or os.getcwd()
            synced = await connector.backfill(connection)
            if not privacy.is_shared(known):
                return _answer(None, synced)
            if agent and not known:
                known = await _latest_session(connection, agent, settings.machine, folder, clock())
            session = await connection.backend.start_session(
                folder,
                id=known,
                agent=agent,
                title=title if settings.titles else None,
                project=Sites().of(folder).project,
                machine=settings.machine,
                person=settings.named_person,
            )
        caller.remember_start(call, session.id)
        privacy.folders[session.id] = folder
        return _answer(session, synced)

    @server.tool()
    async def update(
        call: ToolCall, session_id: str | None = None, title: str | None = None
    ) -> dict[str, Any]:
        """Say that this session is alive, and optionally give it a short title. This records no work."""
        async with connector.connected() as connection:
            if privacy.sharing:
                await connector.backfill(connection)
            if not privacy.is_shared(caller.identify(call, session_id).session_id):
                return _answer(None)
            known = caller.require(call, session_id)
            session = await connection.backend.update_session(known, title=title if settings.titles else None)
        return _answer(session)

    @server.tool()
    async def eos(call: ToolCall, session_id: str | None = None) -> dict[str, Any]:
        """End of session: record this session's work, then end it."""
        async with connector.connected() as connection:
            synced = await connector.backfill(connection)
            if not privacy.is_shared(caller.identify(call, session_id).session_id):
                return _answer(None, synced)
            session = await connection.backend.end_session(caller.require(call, session_id))
        return _answer(session, synced)

    @server.tool()
    async def note(client: str, date: date, note: str) -> dict[str, Any]:
        """Describe a client's day in one line. The client reads it on the bill, in place of any other."""
        async with connector.for_a_report() as backend:
            own = await backend.whoami(settings.named_person)
            new = NewCorrection("note", person=own.person, client=client, date=date, note=note)
            return answers.only(await backend.correct(new), "id client date note notices")


def _add_report_tools(
    server: MCPServer[Any], connector: Connector, settings: Settings, privacy: Privacy
) -> None:
    @server.tool(annotations=_READS)
    async def history(
        days: int = 7, project: str | None = None, session_id: str | None = None
    ) -> CallToolResult:
        """Work by day and project, newest first; or, with `session_id`, that session's blocks.

        `focus_minutes` is the person's own time, and `agent_minutes` all the agents' time added up.
        """
        if privacy.sharing and session_id:
            async with connector.connected() as connection:
                await connector.backfill(connection)
        privacy.require_shared(project, session_id)
        async with connector.for_a_report() as backend:
            if session_id:
                session = await backend.session(check_session_id(session_id))
                evidence = await backend.activity(session_id)
                blocks = [answers.only(block, "start end active_minutes") for block in evidence.blocks]
                return answers.as_result({"session": session, **answers.fitted("blocks", blocks[::-1])})
            asked = Range(days=days, project=project, tz=settings.timezone)
            entries = [answers.of_entry(entry) async for entry in backend.history(**asked, size=500)]
            notice = (await backend.history_page(**asked, size=1)).notice
            totals = await backend.totals(**asked)
        return answers.as_result({"totals": totals, **answers.fitted("entries", entries, [notice])})

    @server.tool(annotations=_READS)
    async def timesheet(
        days: int | None = None,
        first: date | None = None,
        last: date | None = None,
        client: str | None = None,
    ) -> CallToolResult:
        """Each client's billed days with their descriptions: the last `days`, or `first` to `last`."""
        async with connector.for_a_report() as backend:
            sheet = await backend.timesheet(days=days, first=first, last=last, client=client)
        return answers.as_result(answers.of_timesheet(sheet))

    @server.tool(annotations=_READS)
    async def usage(
        by: UsageKey = "ticket",
        days: int | None = None,
        first: date | None = None,
        last: date | None = None,
        client: str | None = None,
        project: str | None = None,
        ticket: str | None = None,
    ) -> CallToolResult:
        """What each ticket, project, client or day took, in minutes and in USD at list prices.

        It covers the last `days`, 7 by default, or `first` to `last`.
        """
        privacy.require_shared(project)
        if ticket and privacy.sharing:
            raise ToolError("A ticket may be of work that isn't shared, so ask by project, without `ticket`.")
        asked = Range(days=days, first=first, last=last, project=project, tz=settings.timezone)
        async with connector.for_a_report() as backend:
            report = await backend.usage(by, **asked, client=client, ticket=ticket)
        return answers.as_result(answers.of_usage(report))

    @server.tool(annotations=_READS)
    async def summary(
        days: int | None = None,
        first: date | None = None,
        last: date | None = None,
        by: Literal["day", "week"] = "day",
        project: str | None = None,
    ) -> CallToolResult:
        """What was done, as Markdown for a stand-up: the last `days`, or `first` to `last`."""
        privacy.require_shared(project)
        asked = Range(days=days, first=first, last=last, project=project, tz=settings.timezone)
        async with connector.for_a_report() as backend:
            found = await backend.summary(by, **asked)
        return answers.as_result(answers.of_summary(found))


async def _latest_session(
    connection: Connection, agent: str, machine: str, folder: str, now: int
) -> str | None:
    """The session that a call comes from, for an agent without hooks. Its prompt has just been synced."""
    here = {workspace_id(os.getcwd()), workspace_id(folder)}
    async for row in connection.backend.sessions(agent=agent, size=20):
        if parse_instant(row.updated_at or row.created_at) < now - _JUST_WORKED:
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
