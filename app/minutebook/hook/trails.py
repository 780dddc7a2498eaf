"""Read the hooks' trails as signals, and find the processes that they name."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import psutil
from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.base.hooks import HookEvent, Hooks
from minutebook.common import processes
from minutebook.common.ids import is_session_id
from minutebook.hook import trail_files
from minutebook.messages import EpochMs, Signal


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
                        is_same = known and known[0] == version
                        self._known[file.name] = (
                            known if known and is_same else (version, read_trail(Path(file)))
                        )
        return [trail for _, trail in self._known.values() if trail]


def session_in(pid: int) -> str | None:
    """The open session that this process's hooks last spoke of."""
    its_own = [trail for trail in TrailFolder().read() if trail.process and trail.process.pid == pid]
    latest = max(
        (trail.latest for trail in its_own if not trail.is_over), key=lambda signal: signal.at, default=None
    )
    return latest.session_id if latest else None
