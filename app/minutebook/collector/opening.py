"""The one way for sync, the hook and the MCP server to reach a server."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from minutebook.client import Client
from minutebook.collector.sink import SharingSink
from minutebook.common.clock import Clock
from minutebook.config.settings import Settings
from minutebook.config.sharing import Sharing
from minutebook.errors import MinutebookError
from minutebook.ledger.lazy import LazyLedger
from minutebook.messages import FORMAT, Checkpoint, Checkpoints, Delivery, Receipt, Sink, server_too_old

log = logging.getLogger(__name__)

T = TypeVar("T")

_WORTH_RETRYING = (429, 502, 503, 504)
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 5.0


@dataclass
class ServerSink:
    """A server as a sink. It keeps trying for `retry_seconds`, since a repeated delivery adds nothing.

    The collector keeps no state: it resumes from the server's checkpoints.
    """

    client: Client
    retry_seconds: float = 30

    async def checkpoints(self, machine: str, person: str) -> list[Checkpoint]:
        # A server that has never answered is more likely a wrong address than a restart.
        query = {"machine": machine, "person": person, "format": FORMAT}
        found = await self._call(self.retry_seconds / 4, Checkpoints, "GET", "/sync/checkpoints", query=query)
        # An older server doesn't look at the format.
        if found.format != FORMAT:
            raise server_too_old(f"The server at {self.client.url}")
        return found.checkpoints

    async def deliver(self, delivery: Delivery) -> Receipt:
        query = {"format": FORMAT}
        return await self._call(self.retry_seconds, Receipt, "POST", "/sync", body=delivery, query=query)

    async def _call(self, retry_seconds: float, answer: type[T], method: str, path: str, **rest: Any) -> T:
        deadline = time.monotonic() + retry_seconds
        pause = _FIRST_PAUSE
        while True:
            try:
                return await asyncio.to_thread(lambda: self.client.call(answer, method, path, **rest))
            except MinutebookError as error:
                if error.status not in _WORTH_RETRYING or time.monotonic() >= deadline:
                    raise
                if pause == _FIRST_PAUSE:
                    log.warning("%s Trying again.", error)
            # At random, so that collectors don't all return at once.
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, _LONGEST_PAUSE)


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
