"""Where the MCP tools work: on the server at `url`, or on this machine's store while no server runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from mcp.server.mcpserver.exceptions import ToolError

from minutebook.client import AsyncClient, Unreachable
from minutebook.collector.sink import SharingSink, outlet_to
from minutebook.common.clock import Clock
from minutebook.common.network import is_loopback
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError
from minutebook.ledger.lazy import LazyLedger
from minutebook.mcp.caller import Privacy
from minutebook.sync.outcome import SyncResult
from minutebook.sync.syncer import Syncer

if TYPE_CHECKING:
    from minutebook.backend.local import LocalBackend

_RETRY_SECONDS = 4


@dataclass
class Connection:
    backend: "AsyncClient | LocalBackend"
    syncer: Syncer
    # Whether a report needs a sync first. A server keeps up by itself.
    is_a_store: bool


class Connector:
    def __init__(self, settings: Settings, clock: Clock, privacy: Privacy) -> None:
        self._settings = settings
        self._clock = clock
        self._privacy = privacy

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Connection]:
        """A connection for one call of a tool. A failure becomes the tool's answer."""
        settings = self._settings
        try:
            async with AsyncClient(settings.url, settings.token_for_reading) as client:
                chosen = self._to_server(client) if await self._uses(client) else self._to_store()
                async with chosen as connection:
                    yield connection
        except MinutebookError as error:
            raise ToolError(str(error)) from None

    @asynccontextmanager
    async def for_a_report(self) -> AsyncIterator["AsyncClient | LocalBackend"]:
        """A backend that has this machine's latest work."""
        async with self.connected() as connection:
            if connection.is_a_store:
                await connection.syncer.run()
            yield connection.backend

    async def _uses(self, client: AsyncClient) -> bool:
        """Whether to ask the server. The store can stand in only for a server of this machine's own."""
        settings = self._settings
        if (
            settings.use_server
            or self._privacy.sharing
            or not is_loopback(urlsplit(client.url).hostname or "")
        ):
            return True
        try:
            await client.health()
        except Unreachable:
            return False
        return True

    @asynccontextmanager
    async def _to_server(self, client: AsyncClient) -> AsyncIterator[Connection]:
        async with outlet_to(client, self._settings, self._clock, _RETRY_SECONDS) as outlet:
            yield Connection(client, Syncer(*outlet, self._clock), is_a_store=False)

    @asynccontextmanager
    async def _to_store(self) -> AsyncIterator[Connection]:
        from minutebook.backend.local import LocalBackend

        async with LazyLedger(self._settings, self._clock) as sink:
            backend = LocalBackend((await sink.opened()).store, self._settings, self._clock)
            yield Connection(backend, Syncer(sink, self._settings, self._clock), is_a_store=True)
            await sink.back_up_daily()

    async def backfill(self, connection: Connection) -> SyncResult:
        """Record this machine's work, and learn which of its sessions have private work."""
        result = await connection.syncer.run()
        if isinstance(sink := connection.syncer.sink, SharingSink):
            self._privacy.standings.update(sink.standings)
        return result
