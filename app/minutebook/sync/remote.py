"""Deliver to a server. The collector keeps no state: it resumes from the server's checkpoints."""

import asyncio
import logging
import random
import time
from dataclasses import dataclass
from typing import Any, TypeVar

from minutebook.client import Client
from minutebook.errors import MinutebookError
from minutebook.messages.delivery import FORMAT, Checkpoint, Checkpoints, Delivery, Receipt, server_too_old

log = logging.getLogger(__name__)

T = TypeVar("T")

_WORTH_RETRYING = (429, 502, 503, 504)
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 5.0


@dataclass
class ServerSink:
    """A server as a sink. It keeps trying for `retry_seconds`, since a repeated delivery adds nothing."""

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
