"""Claude Code's `sessions/PID.json` files. The format is internal, so one that doesn't parse says nothing."""

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import platformdirs
from msgspec import Struct
from msgspec.structs import replace

from minutebook.agents.base.agent import folder_in
from minutebook.agents.base.places import read_setting
from minutebook.common.clock import SECOND, milliseconds
from minutebook.common.values import Name, PathText
from minutebook.messages import EpochMs, Kind, Signal
from minutebook.protocol import Outcome

if TYPE_CHECKING:
    from psutil import Process


NAME = "claude"
_DEFAULT_DAYS = 30


def roots() -> list[Path]:
    if chosen := folder_in("CLAUDE_CONFIG_DIR"):
        return [chosen]
    # Some releases of 2025 wrote to the second.
    config = folder_in("XDG_CONFIG_HOME") or Path.home() / ".config"
    return [Path.home() / ".claude", config / "claude"]


def desktop_sessions() -> list[Path]:
    """Claude Desktop gives each of its sessions a folder like `~/.claude`."""
    return sorted(_desktop().glob("*/*/*/.claude/projects"))


def _desktop() -> Path:
    return (
        platformdirs.user_config_path("Claude", appauthor=False, roaming=True) / "local-agent-mode-sessions"
    )


def keeps_days(root: Path) -> int | None:
    if root.is_relative_to(_desktop()):
        return None
    days = read_setting(root / "settings.json", "cleanupPeriodDays")
    return days if isinstance(days, int) and days > 0 else _DEFAULT_DAYS


# A restarted server learns the state again, and a quiet session doesn't expire while its process lives.
REPEAT_AFTER = 15 * SECOND
# A file lags behind the hooks by far less, so what it says now also held this long ago.
_LAG = 5 * SECOND
# A file that is still busy this long after a turn's end has a subagent at work.
_SETTLES_IN = 2 * SECOND
_MAX_BYTES = 2**16
_URGENCY = (None, "idle", "busy", "permission", "question")


class StatusFile(Struct, rename="camel"):
    session_id: Name
    cwd: PathText
    status: str | None = None
    waiting_for: str | None = None
    status_updated_at: EpochMs = 0
    pid_domain: str = ""
    # The file's own time. The status held then, even if it was set long before.
    written_at: int = 0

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

    @property
    def told_at(self) -> int:
        return max(self.status_updated_at, self.written_at)

    def signals(self, held_at: int) -> list[Signal]:
        """Its status as signals.

        `held_at` is a later time at which it still held, which outranks other sources.
        """
        since = self.status_updated_at or self.written_at
        opened = Signal(self.session_id, NAME, "open", self.told_at, cwd=self.cwd, since=since)
        if self.kind is None:
            return [opened]
        return [opened, replace(opened, kind=self.kind, at=max(self.told_at, held_at))]


class StatusFiles:
    """Tells what has changed since the last look."""

    def __init__(self) -> None:
        self._folder = _Folder()
        self._seen: dict[int, StatusFile] = {}
        self._repeated_at = 0
        # Each with the time at which it was held back.
        self._held_ends: list[tuple[Signal, int]] = []

    def folders(self) -> list[Path]:
        return [folder()]

    def look(self, now: int) -> list[Signal]:
        is_time_to_repeat = abs(now - self._repeated_at) >= REPEAT_AFTER
        if is_time_to_repeat:
            self._repeated_at = now
            self._folder = _Folder()
        before = self._seen
        living = self._folder.read()
        self._seen = {}
        for pid, parsed in living.items():
            # A file that is being rewritten still stands for what it last said.
            file = parsed or before.get(pid)
            if file:
                self._seen[pid] = file
        return [
            *self._settled_ends(now),
            *self._open_sessions(before, now, is_time_to_repeat),
            *self._closed_sessions(before, living.keys(), now),
        ]

    def holds_back(self, signal: Signal, now: int) -> bool:
        is_doubtful = signal.kind == "end" and signal.outcome == "completed" and self._is_busy_across(signal)
        if is_doubtful:
            self._held_ends.append((signal, now))
        return is_doubtful

    def _is_busy_across(self, end: Signal) -> bool:
        files = (file for file in self._seen.values() if file.session_id == end.session_id)
        return any(file.kind == "busy" and file.told_at <= end.at for file in files)

    def _settled_ends(self, now: int) -> Iterator[Signal]:
        held, self._held_ends = self._held_ends, []
        for end, held_at in held:
            if not self._is_busy_across(end):
                yield end
            elif abs(now - held_at) >= _SETTLES_IN:
                yield replace(end, leaves_work=True)
            else:
                self._held_ends.append((end, held_at))

    def _open_sessions(self, before: dict[int, StatusFile], now: int, repeats: bool) -> Iterator[Signal]:
        told = _most_urgent_pids(before)
        for session_id, pid in _most_urgent_pids(self._seen).items():
            file = self._seen[pid]
            if pid != told.get(session_id, pid):
                yield from file.signals(held_at=now)  # another terminal speaks for the session now
            elif repeats or file != before.get(pid):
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
            yield Signal(file.session_id, NAME, "close", max(now, file.told_at), outcome=outcome)


class ClaudeParent:
    """Finds the calling session in its process's status file.

    The variable that names it goes stale at /clear.
    """

    def __init__(self) -> None:
        self._id_at_start = os.environ.get("CLAUDE_CODE_SESSION_ID")
        self._pid = os.getppid()
        for pid, file in _Folder().read().items():
            if file and file.session_id == self._id_at_start:
                self._pid = pid
                break

    def current_id(self) -> str | None:
        file = _Folder().read().get(self._pid)
        return file.session_id if file else self._id_at_start


def folder() -> Path:
    return roots()[0] / "sessions"


class _Entry(NamedTuple):
    # The file's time and size.
    version: tuple[int, int]
    process: "Process | None"
    file: StatusFile | None


class _Folder:
    """The folder of status files. It reads a file again only once that has changed."""

    def __init__(self) -> None:
        self._path = folder()
        self._entries: dict[int, _Entry] = {}

    def read(self) -> dict[int, StatusFile | None]:
        """The files of living processes, by pid."""
        from minutebook.common import processes  # slow to import, and most commands never ask

        before, self._entries = self._entries, {}
        with suppress(OSError), os.scandir(self._path) as files:
            for file in files:
                with suppress(OSError, ValueError):
                    pid = int(file.name.removesuffix(".json"))
                    if file.is_file():
                        self._entries[pid] = _read_entry(file, pid, before.get(pid))
        return {
            pid: entry.file
            for pid, entry in self._entries.items()
            if entry.process and processes.is_alive(entry.process)
        }


def _read_entry(file: os.DirEntry[str], pid: int, known: _Entry | None) -> _Entry:
    stat = file.stat()
    version = stat.st_mtime_ns, stat.st_size
    if known and known.version == version:
        return known
    from minutebook.common import processes

    written_at = milliseconds(stat.st_mtime_ns)
    status = _parse(file.path, written_at)
    # A container may share the folder, and its ids mean other processes here.
    domain = status.pid_domain if status else ""
    is_elsewhere = "pid:[" in domain and not domain.endswith(processes.namespace() or "none")
    return _Entry(version, None if is_elsewhere else processes.find_own(pid, written_at), status)


def _parse(path: str, written_at: int) -> StatusFile | None:
    try:
        with open(path, encoding="utf-8-sig") as text:
            file = msgspec.json.decode(text.read(_MAX_BYTES), type=StatusFile)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    file.written_at = written_at
    return file


def _most_urgent_pids(files: dict[int, StatusFile]) -> dict[str, int]:
    """One process for each session, which may be open in several terminals."""
    least_urgent_first = sorted(files, key=lambda pid: (_URGENCY.index(files[pid].kind), pid))
    return {files[pid].session_id: pid for pid in least_urgent_first}
