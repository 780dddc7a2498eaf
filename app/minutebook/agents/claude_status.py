"""Claude Code's `sessions/PID.json` files. The format is internal, so one that doesn't parse says nothing."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from minutebook.agents.claude import AGENT
from minutebook.clock import SECOND
from minutebook.protocol import Outcome
from minutebook.signals import Instant, Kind, Signal
from minutebook.values import Name, PathText

# A restarted server learns the state again, and a quiet session doesn't expire while its process lives.
REPEAT_AFTER = 15 * SECOND
# A file lags behind the hooks by far less, so what it says now also held this long ago.
_LAG = 5 * SECOND
_MAX_BYTES = 2**16
_URGENCY = (None, "idle", "busy", "permission", "question")


class Status(Struct, rename="camel"):
    session_id: Name
    cwd: PathText
    status: str | None = None
    waiting_for: str | None = None
    status_updated_at: Instant = 0

    @property
    def kind(self) -> Kind | None:
        reason = self.waiting_for or ""
        if self.status == "waiting" and "dialog" not in reason:
            return "question" if "input" in reason or "question" in reason else "permission"
        return "busy" if self.status == "busy" else "idle" if self.status == "idle" else None

    def signals(self, held_at: int) -> list[Signal]:
        """A status that still `held_at` a later time outranks what other sources said in between."""
        found = [Signal(self.session_id, AGENT.name, "open", self.status_updated_at, cwd=self.cwd)]
        if self.kind:
            at = max(self.status_updated_at, held_at)
            found.append(Signal(self.session_id, AGENT.name, self.kind, at, cwd=self.cwd))
        return found


def _most_urgent(statuses: dict[int, Status]) -> dict[str, tuple[int, Status]]:
    """One file for each session, which may be open in several terminals."""
    ordered = sorted(statuses.items(), key=lambda pair: (_URGENCY.index(pair[1].kind), pair[0]))
    return {status.session_id: (pid, status) for pid, status in ordered}


class StatusFiles:
    """Tells what has changed since the last look."""

    def __init__(self) -> None:
        self._seen: dict[int, Status] = {}
        self._repeated_at = 0

    def look(self, now: int) -> list[Signal]:
        before, found = self._seen, read_all()
        # A file that is being rewritten still stands for what it last said.
        self._seen = {pid: status for pid in found if (status := found[pid] or before.get(pid))}
        if repeats := abs(now - self._repeated_at) >= REPEAT_AFTER:
            self._repeated_at = now
        signals, told, still_open = [], _most_urgent(before), _most_urgent(self._seen)
        for session_id, (pid, status) in still_open.items():
            told_pid, told_status = told.get(session_id, (pid, None))
            if pid != told_pid:
                signals += status.signals(now)
            elif repeats or status != told_status:
                signals += status.signals(0 if status.kind == "idle" else now - _LAG)
        for pid, status in before.items():
            if status.session_id not in still_open:
                killed = pid not in found and (folder() / f"{pid}.json").exists()
                at = max(now, status.status_updated_at)
                outcome: Outcome = "cancelled" if killed else "completed"
                signals.append(Signal(status.session_id, AGENT.name, "close", at, outcome=outcome))
        return signals


def folder() -> Path:
    return AGENT.home() / "sessions"


def read_all() -> dict[int, Status | None]:
    """The files of living processes, by pid."""
    found: dict[int, Status | None] = {}
    with suppress(OSError), os.scandir(folder()) as files:
        for file in files:
            with suppress(OSError, ValueError, OverflowError):
                pid, written_at = int(file.name.removesuffix(".json")), file.stat().st_mtime_ns // 10**6
                if file.is_file() and is_alive(pid, written_at):
                    found[pid] = _read(file.path, written_at)
    return found


def _read(path: str, written_at: int) -> Status | None:
    try:
        with open(path, encoding="utf-8-sig") as file:
            status = msgspec.json.decode(file.read(_MAX_BYTES), type=Status)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    # The status held when the file was written, even if it was set long before.
    status.status_updated_at = max(status.status_updated_at, written_at)
    return status


def is_alive(pid: int, written_at: int) -> bool:
    """Whether the process that wrote a file at this time is still there."""
    if pid <= 0 or os.name != "posix":  # on Windows, signal 0 is Ctrl-C
        return False
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return True
    # Pids are reused, above all after a reboot.
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(fields[19]) / os.sysconf("SC_CLK_TCK")
    return fields[0] != b"Z" and (time.time() - age - 5) * SECOND <= written_at
