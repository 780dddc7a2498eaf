"""Where hooks and deliveries come in: minutes go to the store, and signals to the bridge."""

import asyncio
import logging
from collections.abc import Awaitable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.hooks import HookEvent
from minutebook.clock import DAY
from minutebook.delivery import Checkpoint, Delivery, Receipt
from minutebook.errors import MinutebookError, NotFound
from minutebook.live.bridge import Bridge
from minutebook.live.observer import Observer
from minutebook.settings import Settings
from minutebook.signals import Signal
from minutebook.store import listing, sessions
from minutebook.store.aliases import SHORT_AGENT, SHORT_LENGTH
from minutebook.store.database import Store
from minutebook.store.rows import SessionRow
from minutebook.sync.local import StoreSink
from minutebook.sync.syncer import Syncer
from minutebook.values import MAX_PATH, check_session_id, is_session_id, storable

log = logging.getLogger(__name__)

# An agent waits for its hook, so a slow store mustn't hold the answer up.
_STORE_SECONDS = 0.3


class HookAnswer(Struct):
    """`sync` asks the caller to deliver its transcripts, because this server doesn't read them."""

    sync: bool


class Intake:
    def __init__(self, store: Store, bridge: Bridge, settings: Settings, *, syncs: bool) -> None:
        self._store = store
        self._bridge = bridge
        self._settings = settings
        self._sink = StoreSink(store, settings, bridge.clock)
        self._observer = Observer(bridge)
        self._writes: set[asyncio.Task[None]] = set()
        self.syncer = Syncer(self, settings, bridge.clock, follows=True) if syncs else None

    async def checkpoints(self, machine: str) -> list[Checkpoint]:
        return await self._sink.checkpoints(machine)

    async def deliver(self, delivery: Delivery) -> Receipt:
        for report in delivery.sessions:
            report.id = self._full_id(report.id, report.agent)
        receipt = Receipt()
        if delivery.sessions or delivery.checkpoints or delivery.completes_sync:
            receipt = await self._sink.deliver(delivery)
        for report in delivery.sessions:
            if report.work:
                self._bridge.keep_alive(report.id)
        await self._observe(delivery.signals, delivery.machine, delivery.person)
        # A short session can be over before its first minute is stored.
        self._record_ends(report.id for report in delivery.sessions)
        await self._settle()
        return receipt

    async def hook(self, agent: str, event: HookEvent) -> HookAnswer:
        if agent not in AGENTS:
            raise NotFound(f"Hooks are for {', '.join(AGENTS)}, not for {agent[:100]!r}.", "unknown_agent")
        check_session_id(event.session_id)
        cwd = storable(event.cwd, MAX_PATH) if event.cwd else None
        if (signal := AGENTS[agent].hooks.signal(agent, event, cwd, self._bridge.clock())) is None:
            self._bridge.keep_alive(event.session_id)
            return HookAnswer(sync=False)
        machine = event.machine or self._settings.machine
        await self._observe([signal], machine, event.person or self._settings.person, strict=True)
        await self._settle()
        own = not event.transcript_path or Path(event.transcript_path).is_relative_to(AGENTS[agent].home())
        if self.syncer and own and machine == self._settings.machine:
            if signal.kind == "open":
                self.syncer.rescan()
            return HookAnswer(sync=False)
        return HookAnswer(sync=signal.kind in ("open", "end", "idle", "close"))

    async def _observe(
        self, signals: Sequence[Signal], machine: str, person: str, strict: bool = False
    ) -> None:
        live, now = self._bridge.entries, self._bridge.clock()
        signals = [each for each in signals if is_session_id(each.session_id) and each.at <= now + DAY]
        stored = await self._stored({each.session_id for each in signals if each.cwd} - live.keys())
        for signal in signals:
            session_id = signal.session_id = self._full_id(signal.session_id, signal.agent)
            was_live = session_id in live
            if signal.cwd and (row := stored.get(session_id)):
                # Its workspace is where it started, wherever it is resumed. Only later news reopens it.
                signal.cwd = row.cwd if signal.at >= (row.ended_at or 0) else None
            try:
                self._observer.observe(signal, machine, person)
            except MinutebookError as error:
                if strict:
                    raise
                log.warning("%s isn't shown as live. %s", session_id, error)
            if session_id in live and not was_live:
                self._start(self._store.write(sessions.reopen_stored, session_id, signal.agent, now))
        self._record_ends(each.session_id for each in signals if each.kind == "close")

    async def _stored(self, ids: set[str]) -> dict[str, SessionRow]:
        if ids:
            with suppress(MinutebookError, TimeoutError):
                return await asyncio.wait_for(self._store.read(listing.by_id, ids), _STORE_SECONDS)
        return {}

    def _record_ends(self, ids: Iterable[str]) -> None:
        if ends := {each: at for each in ids if (at := self._observer.clean_end(each))}:
            self._start(self._store.write(sessions.end_stored, ends))

    def _start(self, write: Awaitable[None]) -> None:
        async def run() -> None:
            try:
                await write
            except MinutebookError as error:
                log.warning("A session's start or end wasn't stored. %s", error)

        self._writes.add(task := asyncio.create_task(run()))
        task.add_done_callback(self._writes.discard)

    async def _settle(self) -> None:
        if self._writes:
            await asyncio.wait(self._writes, timeout=_STORE_SECONDS)

    def _full_id(self, session_id: str, agent: str) -> str:
        is_short = agent == SHORT_AGENT and len(session_id) == SHORT_LENGTH
        return self._observer.full_id(session_id) if is_short else session_id
