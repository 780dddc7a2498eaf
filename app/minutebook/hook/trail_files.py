"""Leave a trail of each hook event. The hook imports this, so it needs little but psutil.

A trail is one file for a session and the process that runs it, with a line of JSON for each event. Lines are
appended, because an agent may run several hooks at once.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psutil

from minutebook.common import processes
from minutebook.config import paths

Line = dict[str, Any]

# Older events tell nothing more of a session's state.
_MAX_LINES = 32
_MAX_BYTES = 32_000
# For a machine where no server or collector clears trails away.
_KEEP_SECONDS = 30 * 86_400
_KIND_OF_EVENT = ("hook_event_name", "notification_type", "prompt_is_empty", "agent_id", "tool_name")


def folder() -> Path:
    return paths.state_folder() / "sessions"


def last_hook_file(agent: str) -> Path:
    """The file whose time is that of the agent's latest hook."""
    return paths.state_folder() / f"last-hook-{quote(agent, safe='')}"


def leave(agent: str, event: Line) -> None:
    line = {"agent": agent, **event}
    pid = 0
    if found := processes.nearest_agent([agent]):
        with suppress(psutil.Error):
            line["process"] = _describe(found[1])
            pid = found[1].pid
    paths.state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder().mkdir(mode=0o700, exist_ok=True)
    last_hook_file(agent).touch(mode=0o600)
    name = quote(f"{agent}-{pid}-{event.get('session_id')}", safe="")[:200]
    path = folder() / f"{name}.jsonl"
    if not path.exists():
        _remove_old_trails()
    if append(path, line) > _MAX_BYTES:
        _shorten(path)


def _describe(process: psutil.Process) -> Line:
    return {
        "pid": process.pid,
        "start": processes.start_of(process),
        "scope": processes.scope(),
        "hook_start": processes.start_of(psutil.Process()),
    }


def _open_for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def append(path: Path, line: Line) -> int:
    """Add a line to a trail, and give its new size."""
    with open(path, "ab", buffering=0, opener=_open_for_owner) as file:
        file.write(json.dumps(line).encode() + b"\n")
        return file.tell()


def read(path: Path) -> list[Line]:
    """The lines that still matter: the latest few, and before them the latest event of each kind."""
    lines = []
    for text in path.read_bytes().splitlines():
        with suppress(ValueError, RecursionError):  # one that is still being written
            lines.append(json.loads(text))
    lines = [line for line in lines if isinstance(line, dict)]
    half = _MAX_LINES // 2
    by_kind: dict[str, Line] = {}
    for line in lines[:-half]:
        by_kind[repr([line.get(name) for name in _KIND_OF_EVENT])] = line
    # A turn's start outranks its many tools.
    ranked = sorted(by_kind.values(), key=lambda line: not (line.get("tool_name") or line.get("agent_id")))
    kept = {id(line) for line in ranked[-half:] + lines[-half:]}
    return [line for line in lines if id(line) in kept]


def _shorten(path: Path) -> None:
    partial = path.with_suffix(f".{os.getpid()}")
    for line in read(path):
        append(partial, line)
    try:
        partial.replace(path)
    except PermissionError:
        partial.unlink()  # Windows can't replace a file that is being read, so the next hook tries again


def _remove_old_trails() -> None:
    for path in folder().iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEEP_SECONDS:
                path.unlink()


def failure_file() -> Path:
    return paths.state_folder() / "last-hook-failure.json"


def record_failure(source: str, error: str) -> None:
    failure_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = failure_file().with_suffix(f".{os.getpid()}")
    at = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
    partial.write_text(json.dumps({"at": at, "source": source, "error": error.strip()[:1000]}))
    partial.replace(failure_file())
