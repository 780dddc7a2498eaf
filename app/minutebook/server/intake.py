"""Take in deliveries, signals and hook events, and keep the ledger and the bridge in step."""

import asyncio
import logging
from collections.abc import Awaitable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from minutebook.agents import AGENTS, SHORT_IDS
from minutebook.agents.base.hooks import HookEvent
from minutebook.common.clock import DAY
from minutebook.common.ids import check_session_id, is_session_id
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError, NotFound, Unavailable
from minutebook.ledger.ledger import Ledger
from minutebook.live.bridge import Bridge
from minutebook.live.observer import Observer
from minutebook.messages import Checkpoint, Delivery, Receipt, Signal
from minutebook.store.catalog import listing
from minutebook.store.ledger import sessions
from minutebook.store.ledger.rows import SessionRow, WritableSessions
from minutebook.sync.syncer import Syncer

log = logging.getLogger(__name__)

# An agent waits for its hook, so a slow store mustn't hold the answer up.
_STORE_SECONDS = 0.3

SEE_THE_LOG = "The server's log has the cause."


class SyncFailure(NamedTuple):
    since: int
    cause: str


class Intake:
    """The sink of a server: its own sync and the collectors both deliver here."""

    def __init__(self, ledger: Ledger, bridge: Bridge) -> None:
        self._ledger = ledger
        self._store = ledger.store
        self._bridge = bridge
        self._observer = Observer(bridge)
        self._writes: set[asyncio.Task[None]] = set()
        # Set from a failed sync, whoever's it was, until minutes are stored again.
        self.failure: SyncFailure | None = None

    async def checkpoints(self, machine: str, person: str) -> list[Checkpoint]:
        return await self._ledger.checkpoints(machine, person)

    async def deliver(self, delivery: Delivery, member: str | None = None) -> Receipt:
        """Store a delivery, and apply its signals. With `member`, it touches no other person's session."""
        self._use_full_ids(delivery)
        try:
            return await self._record(delivery, member)
        finally:
            # Live state goes on while the store fails.
            await self._follow(delivery, member)

    async def _record(self, delivery: Delivery, member: str | None) -> Receipt:
        has_time = delivery.sessions or delivery.editor_time
        if not (has_time or delivery.checkpoints or delivery.gone or delivery.completes_sync):
            return Receipt()
        try:
            receipt = await self._ledger.deliver(
                delivery, WritableSessions(member, self._bridge.of_others(member))
            )
        except Unavailable as error:
            self.remember_failure(error)
            raise
        self.failure = None
        return receipt

    def remember_failure(self, error: Exception) -> None:
        since = self.failure.since if self.failure else self._bridge.clock()
        is_expected = isinstance(error, MinutebookError)
        self.failure = SyncFailure(since, str(error) if is_expected else SEE_THE_LOG)

    async def _follow(self, delivery: Delivery, member: str | None) -> None:
        machine, person = delivery.machine, delivery.person
        for report in delivery.sessions:
            if report.work and not self._is_anothers(report.id, None, member):
                self._bridge.keep_alive(report.id)
        signals = await self._prepare(delivery.signals, member)
        for signal in signals:
            with _logging_refusal(signal.session_id), self._storing_start(signal, member):
                self._observer.observe(signal, machine, person)
        for known in delivery.known_sessions:
            session_id = known.signals[-1].session_id
            own = [signal for signal in known.signals if signal.session_id == session_id]
            known.signals = await self._prepare(own, member)
            if known.signals:
                with _logging_refusal(session_id), self._storing_start(known.signals[-1], member):
                    self._observer.recall(known, machine, person)
        closed = [signal.session_id for signal in signals if signal.kind == "close"]
        # A short session can be over before its first minute is stored.
        self._store_ends([*closed, *(report.id for report in delivery.sessions)], member)
        await self._wait_briefly_for_writes()

    def _use_full_ids(self, delivery: Delivery) -> None:
        full_ids: dict[str | None, str] = {}
        for report in delivery.sessions:
            full_ids[report.id] = self._full_id(report.id, report.agent)
            report.id = full_ids[report.id]
        delivery.checkpoints = [
            replace(checkpoint, session_id=full_ids.get(checkpoint.session_id, checkpoint.session_id))
            for checkpoint in delivery.checkpoints
        ]

    async def signal(self, signal: Signal, machine: str, person: str, member: str | None = None) -> None:
        """Take in one signal. Unlike `deliver`, this raises if its session can't be made live."""
        for prepared in await self._prepare([signal], member):
            with self._storing_start(prepared, member):
                self._observer.observe(prepared, machine, person)
            if prepared.kind == "close":
                self._store_ends([prepared.session_id], member)
        await self._wait_briefly_for_writes()

    async def _prepare(self, signals: Sequence[Signal], member: str | None) -> list[Signal]:
        """Drop the signals that make no sense, and give the rest their sessions' stored workspaces."""
        latest = self._bridge.clock() + DAY
        usable = [signal for signal in signals if is_session_id(signal.session_id) and signal.at <= latest]
        to_look_up = {
            signal.session_id for signal in usable if signal.cwd or member
        } - self._bridge.sessions.keys()
        stored = await self._stored(to_look_up)
        prepared = []
        for signal in usable:
            row = stored.get(signal.session_id)
            if signal.cwd and row:
                # Its workspace is where it started, wherever it is resumed. Only later news reopens it.
                signal.cwd = row.cwd if signal.at >= (row.ended_at or 0) else None
            signal.session_id = self._full_id(signal.session_id, signal.agent)
            if not self._is_anothers(signal.session_id, row, member):
                prepared.append(signal)
        return prepared

    def _is_anothers(self, session_id: str, stored: SessionRow | None, member: str | None) -> bool:
        live = self._bridge.sessions.get(session_id)
        people = [owner.person for owner in (stored, live and live.origin) if owner]
        return member is not None and any(person != member for person in people)

    @contextmanager
    def _storing_start(self, signal: Signal, member: str | None) -> Iterator[None]:
        """If the signal's session becomes live in this block, it is reopened in the store too."""
        was_live = signal.session_id in self._bridge.sessions
        yield
        if signal.session_id in self._bridge.sessions and not was_live:
            now = self._bridge.clock()
            self._in_background(
                self._store.write(
                    sessions.reopen_stored, signal.session_id, signal.agent, SHORT_IDS, now, member
                )
            )

    async def _stored(self, ids: set[str]) -> dict[str, SessionRow]:
        if ids:
            with suppress(MinutebookError, TimeoutError):
                async with asyncio.timeout(_STORE_SECONDS):
                    return await self._store.read(listing.by_id, ids)
        return {}

    def _store_ends(self, ids: Iterable[str], member: str | None) -> None:
        ends = {session_id: at for session_id in ids if (at := self._observer.clean_end(session_id))}
        if ends:
            self._in_background(self._store.write(sessions.end_stored, ends, member))

    def _in_background(self, write: Awaitable[None]) -> None:
        async def run() -> None:
            try:
                await write
            except MinutebookError as error:
                log.warning("A session's start or end wasn't stored. %s", error)

        task = asyncio.create_task(run())
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)

    async def _wait_briefly_for_writes(self) -> None:
        if self._writes:
            await asyncio.wait(self._writes, timeout=_STORE_SECONDS)

    def _full_id(self, session_id: str, agent: str) -> str:
        if SHORT_IDS.is_short(agent, session_id):
            return self._observer.full_id(session_id)
        return session_id


@contextmanager
def _logging_refusal(session_id: str) -> Iterator[None]:
    try:
        yield
    except MinutebookError as error:
        log.warning("%s isn't shown as live. %s", session_id, error)


class HookAnswer(Struct):
    """The answer to a hook."""

    sync: bool
    """True asks for the session's transcripts, because this server doesn't read them."""


@dataclass(frozen=True)
class HookReceiver:
    intake: Intake
    bridge: Bridge
    settings: Settings
    # The server's own, if it reads this machine's transcripts.
    syncer: Syncer | None

    async def receive(self, agent: str, event: HookEvent, member: str | None = None) -> HookAnswer:
        hooks = AGENTS[agent].hooks if agent in AGENTS else None
        if hooks is None:
            known = ", ".join(name for name, candidate in AGENTS.items() if candidate.hooks)
            raise NotFound(f"Hooks are for {known}, not for {agent[:100]!r}.", "unknown_agent")
        check_session_id(event.session_id)
        signal = hooks.signal(agent, event, self.bridge.clock())
        if signal is None:
            self.bridge.keep_alive(event.session_id)
            return HookAnswer(sync=False)
        machine = event.machine or self.settings.machine
        await self.intake.signal(signal, machine, event.person or self.settings.person, member)
        if (
            self.syncer
            and machine == self.settings.machine
            and self.syncer.covers(agent, event.transcript_path)
        ):
            if signal.kind == "open":
                self.syncer.rescan()
            return HookAnswer(sync=False)
        return HookAnswer(sync=signal.kind in ("open", "end", "idle", "close"))
