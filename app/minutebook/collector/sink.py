"""Reach a server from sync, the hook and the MCP server, and keep back what isn't shared.

A checkpoint names a file and its folders, so the checkpoints stay here too. Each session has a **marker**
instead, on both sides, which counts its deliveries. Where the server's is behind, as after a restore, that
session is read again.
"""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from minutebook.client import AsyncClient
from minutebook.collector.dividing import Divider, Standing
from minutebook.common.clock import MINUTE, Clock
from minutebook.common.ids import digest
from minutebook.common.values import clamped
from minutebook.config.settings import Settings
from minutebook.config.sharing import Sharing
from minutebook.errors import MinutebookError
from minutebook.ledger.lazy import LazyLedger
from minutebook.messages import (
    FORMAT,
    Checkpoint,
    Checkpoints,
    Delivery,
    Receipt,
    Sink,
    path_digest,
    purged_path,
    server_too_old,
)

# Editor time has no session, and one marker.
_EDITORS = None


@dataclass
class SharingSink:
    server: Sink
    own_store: Sink
    sharing: Sharing
    url: str
    standings: dict[str, Standing] = field(default_factory=dict)
    _markers: dict[str | None, Checkpoint] = field(default_factory=dict)

    async def checkpoints(self, machine: str, person: str) -> list[Checkpoint]:
        on_server = await self.server.checkpoints(machine, person) if self.sharing.globs else []
        kept = await self.own_store.checkpoints(self._kept_as(machine), person)
        files = [each for each in kept if not _is_marker(each)]
        self._markers = {each.session_id: each for each in kept if _is_marker(each)}
        self.standings = {
            session_id: _standing_in(marker) for session_id, marker in self._markers.items() if session_id
        }

        # The server gives the version 0 for one whose minutes it has dropped, and would now keep.
        # One that was counted under other globs doesn't count, unless a purge has blanked it.
        valid = [each for each in on_server if each.reader_version and each.fingerprint in (self._scope, "")]
        counts = {path_digest(each.path): each.size for each in valid}
        behind = {
            key for key, own in self._markers.items() if counts.get(path_digest(own.path), 0) < own.size
        }
        if behind:
            # A file without a session has several, or editor time.
            files = [
                replace(file, reader_version=0) if file.session_id in {*behind, None} else file
                for file in files
            ]
            self._markers |= {key: replace(self._markers[key], size=0) for key in behind}
            again = [
                *(file for file in files if not file.reader_version),
                *map(self._markers.__getitem__, behind),
            ]
            await self.own_store.deliver(Delivery(self._kept_as(machine), person, checkpoints=again))

        # These are from when this machine sent everything.
        if named := [purged_path(path_digest(each.path)) for each in on_server if not _is_marker(each)]:
            await self.server.deliver(Delivery(machine, person, gone=named))
        return files

    async def deliver(self, delivery: Delivery) -> Receipt:
        shared, private = Divider(self.sharing, self.standings).divide(delivery)
        counted = [self._counted(key, minutes) for key, minutes in _minutes_by_session(shared).items()]
        shared.checkpoints = counted

        receipt = Receipt()
        has_news = (
            counted or shared.signals or shared.known_sessions or shared.limits or shared.completes_sync
        )
        if has_news and self.sharing.globs:
            receipt = await self.server.deliver(shared)
        if private.sessions or private.editor_time:
            at_home = await self.own_store.deliver(private)
            receipt.skipped_expired += at_home.skipped_expired
            receipt.skipped_future += at_home.skipped_future
            receipt.skipped_unshared = _records(private)

        # Last, so that no checkpoint is ever ahead of its minutes.
        self._markers |= {marker.session_id: marker for marker in counted}
        touched = {
            *(report.id for report in (*delivery.sessions, *private.sessions) if report.id in self.standings),
            *(each.session_id for each in counted),
        }
        kept = [*delivery.checkpoints, *map(self._with_standing, touched)]
        if kept or delivery.gone:
            await self.own_store.deliver(
                Delivery(
                    self._kept_as(delivery.machine), delivery.person, checkpoints=kept, gone=delivery.gone
                )
            )
        return receipt

    @property
    def _scope(self) -> str:
        return digest((self.url, sorted(self.sharing.globs)))

    def _kept_as(self, machine: str) -> str:
        """The name that the checkpoints are kept under. With other globs or another server, none is."""
        return f"sharing {digest((machine, self._scope))}"

    def _marker(self, session_id: str | None) -> Checkpoint:
        new = Checkpoint(
            _path_of(session_id), 0, 0, 0, self._scope, "{}", reader_version=1, session_id=session_id
        )
        known = self._markers.get(session_id, new)
        return replace(new, size=known.size, mtime_ns=known.mtime_ns, first_minute=known.first_minute)

    def _counted(self, session_id: str | None, minutes: list[int]) -> Checkpoint:
        """A marker after one more delivery. It spans the shared minutes, as a checkpoint spans its file's."""
        marker = self._marker(session_id)
        firsts = [*minutes, *([] if marker.first_minute is None else [marker.first_minute])]
        return replace(
            marker,
            size=marker.size + 1,
            first_minute=clamped(min(firsts)) if firsts else None,
            mtime_ns=min(max([marker.mtime_ns, *(each * MINUTE * 10**6 for each in minutes)]), 2**63 - 1),
            is_from_start=not marker.size,
        )

    def _with_standing(self, session_id: str | None) -> Checkpoint:
        standing = self.standings.get(session_id or "", Standing())
        return replace(self._marker(session_id), state=msgspec.json.encode(standing).decode())


def _standing_in(marker: Checkpoint) -> Standing:
    """A purge on this machine has blanked it, and there was something here to purge."""
    if marker.path != _path_of(marker.session_id):
        return Standing(has_private_work=True)
    return msgspec.json.decode(marker.state, type=Standing)


def _path_of(session_id: str | None) -> str:
    return f"shared work of {session_id or 'the editors'}"


def _is_marker(checkpoint: Checkpoint) -> bool:
    """A purge blanks a marker's path, and leaves its digest."""
    return path_digest(checkpoint.path) == digest(_path_of(checkpoint.session_id))


def _minutes_by_session(delivery: Delivery) -> dict[str | None, list[int]]:
    found: dict[str | None, list[int]] = {}
    for report in delivery.sessions:
        ticks = (tick for work in report.work for tick in work.ticks)
        found.setdefault(report.id, []).extend(tick[0] // MINUTE for tick in ticks)
    for edits in delivery.editor_time:
        found.setdefault(_EDITORS, []).extend(instant // MINUTE for instant in edits.saves)
    return found


def _records(delivery: Delivery) -> int:
    ticks = (tick for report in delivery.sessions for work in report.work for tick in work.ticks)
    return sum(records for _, _, records in ticks) + sum(len(edits.saves) for edits in delivery.editor_time)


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

    client: AsyncClient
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
                return await self.client.call(answer, method, path, **rest)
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
    client: AsyncClient, settings: Settings, clock: Clock, retry_seconds: float = 30
) -> AsyncIterator[Outlet]:
    server = ServerSink(client, retry_seconds)
    if sharing := settings.sharing:
        async with LazyLedger(settings, clock) as own_store:
            yield Outlet(SharingSink(server, own_store, sharing, client.url), settings)
            await own_store.back_up_daily()
        return

    # Saves tell of every repository that a person opens, and others may read a server that has a token.
    is_unasked = settings.token and settings.shared_projects is None and "editors" not in settings.set_by_hand
    yield Outlet(server, replace(settings, editors=False) if is_unasked else settings)
