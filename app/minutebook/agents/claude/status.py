"""Claude Code's `sessions/PID.json` files. The format is internal, so one that doesn't parse says nothing."""

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from minutebook.agents.base.processes import is_alive
from minutebook.agents.claude.home import NAME, roots
from minutebook.common.clock import SECOND
from minutebook.common.values import Name, PathText
from minutebook.messages.signals import EpochMs, Kind, Signal
from minutebook.protocol import Outcome

# A restarted server learns the state again, and a quiet session doesn't expire while its process lives.
REPEAT_AFTER = 15 * SECOND
# A file lags behind the hooks by far less, so what it says now also held this long ago.
_LAG = 5 * SECOND
_MAX_BYTES = 2**16
_URGENCY = (None, "idle", "busy", "permission", "question")


class StatusFile(Struct, rename="camel"):
    session_id: Name
    cwd: PathText
    status: str | None = None
    waiting_for: str | None = None
    status_updated_at: EpochMs = 0

    @property
    def kind(self) -> Kind | None:
        if self.status == "busy":
            return "busy"
        if self.status == "idle":
            return "idle"
        reason = self.waiting_for or ""
        if self.status != "waiting" or "dialog" in reason:
            return None
        return "question" if "input" in reason or "question" in reason else "permission"

    def signals(self, held_at: int) -> list[Signal]:
        """`held_at` is a later time at which the status was still true, which outranks other sources."""
        found = [Signal(self.session_id, NAME, "open", self.status_updated_at, cwd=self.cwd)]
        if self.kind:
            at = max(self.status_updated_at, held_at)
            found.append(Signal(self.session_id, NAME, self.kind, at, cwd=self.cwd))
        return found


class StatusFiles:
    """Tells what has changed since the last look."""

    def __init__(self) -> None:
        self._seen: dict[int, StatusFile] = {}
        self._repeated_at = 0

    def folders(self) -> list[Path]:
        return [folder()]

    def look(self, now: int) -> list[Signal]:
        before = self._seen
        living = read_all()
        self._seen = {}
        for pid, parsed in living.items():
            # A file that is being rewritten still stands for what it last said.
            file = parsed or before.get(pid)
            if file:
                self._seen[pid] = file
        return [*self._open_sessions(before, now), *self._closed_sessions(before, living.keys(), now)]

    def _open_sessions(self, before: dict[int, StatusFile], now: int) -> Iterator[Signal]:
        is_time_to_repeat = abs(now - self._repeated_at) >= REPEAT_AFTER
        if is_time_to_repeat:
            self._repeated_at = now
        told = _most_urgent_pids(before)
        for session_id, pid in _most_urgent_pids(self._seen).items():
            file = self._seen[pid]
            if pid != told.get(session_id, pid):
                yield from file.signals(held_at=now)  # another terminal speaks for the session now
            elif is_time_to_repeat or file != before.get(pid):
                yield from file.signals(held_at=0 if file.kind == "idle" else now - _LAG)

    def _closed_sessions(
        self, before: dict[int, StatusFile], living: Container[int], now: int
    ) -> Iterator[Signal]:
        still_open = {file.session_id for file in self._seen.values()}
        for pid, file in before.items():
            if file.session_id in still_open:
                continue
            was_killed = pid not in living and (folder() / f"{pid}.json").exists()
            outcome: Outcome = "cancelled" if was_killed else "completed"
            yield Signal(file.session_id, NAME, "close", max(now, file.status_updated_at), outcome=outcome)


class ClaudeParent:
    """The variable that names the session goes stale at /clear, but that process's status file doesn't."""

    def __init__(self) -> None:
        self._id_at_start = os.environ.get("CLAUDE_CODE_SESSION_ID")
        self._pid = os.getppid()
        for pid, file in read_all().items():
            if file and file.session_id == self._id_at_start:
                self._pid = pid
                break

    def current_id(self) -> str | None:
        file = read_all().get(self._pid)
        return file.session_id if file else self._id_at_start


def folder() -> Path:
    return roots()[0] / "sessions"


def read_all() -> dict[int, StatusFile | None]:
    """The files of living processes, by pid."""
    found: dict[int, StatusFile | None] = {}
    with suppress(OSError), os.scandir(folder()) as entries:
        for entry in entries:
            with suppress(OSError, ValueError, OverflowError):
                pid = int(entry.name.removesuffix(".json"))
                written_at = entry.stat().st_mtime_ns // 10**6
                if entry.is_file() and is_alive(pid, written_at):
                    found[pid] = _read(entry.path, written_at)
    return found


def _read(path: str, written_at: int) -> StatusFile | None:
    try:
        with open(path, encoding="utf-8-sig") as text:
            file = msgspec.json.decode(text.read(_MAX_BYTES), type=StatusFile)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    # The status held when the file was written, even if it was set long before.
    file.status_updated_at = max(file.status_updated_at, written_at)
    return file


def _most_urgent_pids(files: dict[int, StatusFile]) -> dict[str, int]:
    """One process for each session, which may be open in several terminals."""
    least_urgent_first = sorted(files, key=lambda pid: (_URGENCY.index(files[pid].kind), pid))
    return {files[pid].session_id: pid for pid in least_urgent_first}
