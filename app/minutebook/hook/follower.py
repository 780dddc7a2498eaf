"""Tell a server what the trails and the processes say: each change at once, and everything now and then."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Protocol

import msgspec
import psutil
from msgspec import Struct
from msgspec.structs import replace

from minutebook.agents import AGENTS
from minutebook.agents.base.hooks import HookEvent, Hooks
from minutebook.agents.base.state import Thread
from minutebook.common import processes
from minutebook.common.clock import MINUTE, SECOND, Clock
from minutebook.common.ids import is_session_id
from minutebook.common.values import storable_or_none
from minutebook.config.settings import Settings
from minutebook.hook import trail_files
from minutebook.live.session import WAITING_EXPIRY
from minutebook.messages import Delivery, EpochMs, KnownSession, Signal, Sink


class TrailProcess(Struct):
    pid: int
    start: float
    scope: str
    hook_start: float


class TrailEvent(HookEvent, kw_only=True):
    agent: str
    process: TrailProcess | None = None


class _Death(Struct):
    gone_at: EpochMs


@dataclass
class Trail:
    """One session's hook events in one process.

    It keeps those that tell of its state, beside their signals.
    """

    path: Path
    hooks: Hooks
    events: list[TrailEvent]
    signals: list[Signal]
    # When its process was first missed.
    gone_at: int | None
    # Whether its process could be seen from here. If not, nothing is assumed.
    is_visible: bool = False
    process: psutil.Process | None = None
    is_daemon: bool = False

    @property
    def latest(self) -> Signal:
        return self.signals[-1]

    @property
    def is_over(self) -> bool:
        return self.gone_at is not None or self.latest.kind == "close"

    def record_death(self, now: int) -> None:
        """Write down when its process went, so that this comes before a resume even after a restart."""
        self.gone_at = max(now, self.latest.at + 1)
        with suppress(OSError):
            trail_files.append(self.path, {"gone_at": self.gone_at})


def read_trail(path: Path) -> Trail | None:
    try:
        lines = trail_files.read(path)
    except OSError:
        return None
    events: list[TrailEvent] = []
    gone_at = None
    for line in lines:
        with suppress(msgspec.ValidationError, UnicodeError):
            if "gone_at" in line:
                gone_at = msgspec.convert(line, _Death).gone_at
            else:
                events.append(msgspec.convert(line, TrailEvent))
                gone_at = None  # a later process got the same id
    agent = AGENTS.get(events[-1].agent) if events else None
    if agent is None or agent.hooks is None or not is_session_id(events[-1].session_id):
        return None
    trail = Trail(path, agent.hooks, [], [], gone_at)
    for event in sorted(events, key=lambda event: event.sent_at or 0):
        if signal := agent.hooks.signal(agent.name, event, 0):
            trail.events.append(event)
            trail.signals.append(signal)
    if not trail.signals:
        return None
    _find_process(trail)
    return trail


def _find_process(trail: Trail) -> None:
    recorded = trail.events[-1].process
    if recorded is None or recorded.scope != processes.scope():
        return
    trail.is_visible = True
    trail.process = processes.find(recorded.pid, recorded.start)
    if trail.process and trail.hooks.daemon_argument:
        with suppress(psutil.Error):
            trail.is_daemon = trail.hooks.daemon_argument in trail.process.cmdline()


class TrailFolder:
    """The folder of trails. It reads one again only once that has changed."""

    def __init__(self) -> None:
        self._path = trail_files.folder()
        self._known: dict[str, tuple[tuple[int, int], Trail | None]] = {}

    def read(self) -> list[Trail]:
        before, self._known = self._known, {}
        with suppress(OSError), os.scandir(self._path) as files:
            for file in files:
                with suppress(OSError):
                    if file.name.endswith(".jsonl") and file.is_file():
                        stat = file.stat()
                        version = stat.st_mtime_ns, stat.st_size
                        known = before.get(file.name)
                        if known is None or known[0] != version:
                            known = version, read_trail(Path(file))
                        self._known[file.name] = known
        return [trail for _, trail in self._known.values() if trail]


def session_in(pid: int) -> str | None:
    """The open session that this process's hooks last spoke of."""
    its_own = [trail for trail in TrailFolder().read() if trail.process and trail.process.pid == pid]
    latest = max(
        (trail.latest for trail in its_own if not trail.is_over), key=lambda signal: signal.at, default=None
    )
    return latest.session_id if latest else None


class Approval:
    """Watches for a shell command's approval. Some agents say nothing, but it then runs as their child."""

    def __init__(self, trail: Trail) -> None:
        self._trail = trail
        self.request = trail.latest
        # Several commands may wait at once.
        self._commands = len(list(takewhile(trail.hooks.asks_for_shell, reversed(trail.events))))
        self._runs = False
        self._seemed_to_run = False
        self._changes = 0

    @staticmethod
    def can_watch(trail: Trail) -> bool:
        return (
            trail.process is not None and not trail.is_over and trail.hooks.asks_for_shell(trail.events[-1])
        )

    def look(self) -> None:
        # Two looks must agree, since the agent has brief children too, and a hook lags behind its tool.
        seems_to_run = self._count_new_children() >= self._commands
        if seems_to_run == self._seemed_to_run != self._runs:
            self._runs = seems_to_run
            self._changes += 1
        self._seemed_to_run = seems_to_run

    def signal(self) -> Signal:
        """The wait or its end, dated just after the request, so that any later hook outranks it."""
        at = self.request.at + self._changes
        if self._runs:
            return replace(self.request, kind="tool", at=at, misses_approval=False)
        return replace(self.request, at=at, since=self.request.at, misses_approval=False)

    def _count_new_children(self) -> int:
        first_request = self._trail.events[-self._commands].process
        if self._trail.process is None or first_request is None:
            return 0
        count = 0
        with suppress(psutil.Error):
            for child in self._trail.process.children():
                with suppress(psutil.Error):
                    is_new = processes.start_of(child) > first_request.hook_start
                    count += is_new and processes.is_alive(child) and self._is_this_sessions(child)
        return count

    def _is_this_sessions(self, child: psutil.Process) -> bool:
        variable = self._trail.hooks.session_variable
        if variable is None:
            return True
        own_id = self.request.subagent or self.request.session_id
        return processes.variable_of(child, variable, if_hidden=own_id) == own_id


LOOK_SECONDS = 1
# A restarted server learns the state again, and a quiet session doesn't expire while its process lives.
REPEAT_AFTER = 10 * SECOND
# Longer than a killed turn's transcript can make a session live.
_KEEP_WHEN_OVER = 15 * MINUTE


class Transcripts(Protocol):
    """What sync has read. In some agents only the transcript tells of a refusal or an approval."""

    has_run: bool

    def thread_of(self, session_id: str) -> Thread | None: ...


class Follower:
    def __init__(self, sink: Sink, settings: Settings, clock: Clock, transcripts: Transcripts | None) -> None:
        self._sink = sink
        self._settings = settings
        self._clock = clock
        self._transcripts = transcripts
        self._folder = TrailFolder()
        self._approvals: dict[Path, Approval] = {}
        self._told: dict[Path, KnownSession] = {}
        self._started_at = clock()
        self._repeated_at = 0

    async def step(self) -> None:
        now = self._clock()
        repeats = abs(now - self._repeated_at) >= REPEAT_AFTER
        told = {} if repeats else self._told
        # If a delivery fails, the next step tells everything.
        self._told = {}
        current = {}
        deliveries: dict[tuple[str, str], Delivery] = {}
        for trail, known in self._look(now, repeats):
            current[trail.path] = known
            if known != told.get(trail.path):
                event = trail.events[-1]
                sender = event.machine or self._settings.machine, event.person or self._settings.person
                # The receiver changes the signals that it takes in.
                copy = KnownSession([replace(signal) for signal in known.signals], known.is_alive)
                deliveries.setdefault(sender, Delivery(*sender)).known_sessions.append(copy)
        for delivery in deliveries.values():
            await self._sink.deliver(delivery)
        self._told = current
        if repeats:
            self._repeated_at = now

    def _look(self, now: int, is_thorough: bool) -> Iterator[tuple[Trail, KnownSession]]:
        trails = sorted(self._folder.read(), key=lambda trail: trail.latest.at)
        by_session: dict[str, list[Trail]] = defaultdict(list)
        for trail in trails:
            by_session[trail.latest.session_id].append(trail)
            if trail.is_visible and not trail.is_over and not _has_its_process(trail, is_thorough):
                trail.record_death(now)
        self._watch_approvals(trails)
        # A process that has moved on to another session no longer vouches for the earlier one.
        in_use = {trail.process.pid: trail for trail in trails if trail.process and not trail.is_over}
        for trail in trails:
            is_alive = (
                trail.process is not None and in_use.get(trail.process.pid) is trail and not trail.is_daemon
            )
            signals = [*trail.signals, *self._what_followed(trail, by_session[trail.latest.session_id])]
            if not is_alive and now > self._kept_until(trail, signals[-1]):
                with suppress(OSError):
                    trail.path.unlink()
            elif not self._awaits_transcripts(trail):
                yield trail, KnownSession(signals, is_alive)

    def _watch_approvals(self, trails: list[Trail]) -> None:
        before, self._approvals = self._approvals, {}
        for trail in trails:
            if Approval.can_watch(trail) and not self._later_end(trail):
                known = before.get(trail.path)
                approval = known if known and known.request == trail.latest else Approval(trail)
                approval.look()
                self._approvals[trail.path] = approval

    def _what_followed(self, trail: Trail, same_session: list[Trail]) -> Iterator[Signal]:
        """What has happened since the trail's last event."""
        if approval := self._approvals.get(trail.path):
            yield approval.signal()
        if end := self._later_end(trail):
            yield end
        elif life := self._later_life(trail):
            yield life
        if trail.gone_at is not None:
            yield _death(trail, trail.gone_at, [other for other in same_session if other is not trail])

    def _later_end(self, trail: Trail) -> Signal | None:
        latest = trail.latest
        end = self._thread(trail).last_end
        if end is None or not latest.at < end.at <= self._clock() + MINUTE:
            return None
        turn_id = storable_or_none(end.turn_id)
        return Signal(latest.session_id, latest.agent, "end", end.at, turn_id, outcome=end.outcome)

    def _later_life(self, trail: Trail) -> Signal | None:
        latest = trail.latest
        thread = self._thread(trail)
        if trail.is_over or thread.turn_id or thread.turn_span is None:
            return None
        _, alive_at = thread.turn_span
        is_later = latest.at < alive_at <= self._clock() + MINUTE
        return Signal(latest.session_id, latest.agent, "busy", alive_at) if is_later else None

    def _thread(self, trail: Trail) -> Thread:
        return (self._transcripts and self._transcripts.thread_of(trail.latest.session_id)) or Thread()

    def _awaits_transcripts(self, trail: Trail) -> bool:
        """Whether to hold a trail back until sync has run.

        A wait from before our start may have been refused.
        """
        is_unread = self._transcripts is not None and not self._transcripts.has_run
        return is_unread and not trail.is_over and trail.latest.at < self._started_at

    def _kept_until(self, trail: Trail, last: Signal) -> int:
        """When a trail that no process vouches for goes: when the server would let its session expire."""
        if trail.is_over:
            return (trail.gone_at or trail.latest.at) + _KEEP_WHEN_OVER
        silence = self._settings.stale_minutes * MINUTE
        if last.kind in ("permission", "question"):
            silence = max(silence, WAITING_EXPIRY)
        return last.at + silence


def _has_its_process(trail: Trail, is_thorough: bool) -> bool:
    if trail.process is None or not processes.is_alive(trail.process):
        return False
    return not is_thorough or trail.process.is_running()


def _death(trail: Trail, gone_at: int, others: list[Trail]) -> Signal:
    """The signal for a process's death. The session ends too, unless another process has it open."""
    latest = trail.latest
    goes_on = [other for other in others if not other.is_over or other.latest.at > latest.at]
    if not goes_on:
        return Signal(latest.session_id, latest.agent, "close", gone_at, outcome="cancelled")
    # Only the dead process's turn ends, and that before anything which another has said since.
    later = [signal.at - 1 for other in goes_on for signal in other.signals if signal.at > latest.at]
    at = max(min([gone_at, *later]), latest.at)
    return Signal(latest.session_id, latest.agent, "end", at, outcome="cancelled")
