"""The one way for sync, the hook and the MCP server to reach a server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from msgspec.structs import replace

from minutebook.client import Client
from minutebook.collector.sink import SharingSink
from minutebook.common.clock import Clock
from minutebook.config.settings import Settings
from minutebook.config.sharing import Sharing
from minutebook.ledger.lazy import LazyLedger
from minutebook.messages.delivery import Sink
from minutebook.sync.remote import ServerSink


class Outlet(NamedTuple):
    """Where to deliver, and the settings to sync by."""

    sink: Sink
    settings: Settings


@asynccontextmanager
async def outlet_to(
    client: Client, settings: Settings, clock: Clock, retry_seconds: float = 30
) -> AsyncIterator[Outlet]:
    server = ServerSink(client, retry_seconds)
    if sharing := Sharing.of(settings.shared_projects, settings.token):
        async with LazyLedger(settings, clock) as own_store:
            yield Outlet(SharingSink(server, own_store, sharing, client.url), settings)
            await own_store.back_up_daily()
        return

    # Saves tell of every repository that a person opens, and others may read a server that has a token.
    is_unasked = settings.token and settings.shared_projects is None and "editors" not in settings.set_by_hand
    yield Outlet(server, replace(settings, editors=False) if is_unasked else settings)
