"""The agents' processes on this machine. The hook imports this, so it needs little but psutil."""

import os
import socket
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache

import psutil

from minutebook.common import systems

# In seconds. The system knows a process's start only roughly.
_START_TOLERANCE = 5
_SAME_START = 1
_INTERPRETERS = ("node", "bun", "deno", "python")
_SHELLS = ("sh", "bash", "dash", "zsh", "cmd", "powershell", "pwsh")
_PROGRAM_SUFFIXES = (".js", ".mjs", ".exe")
# As psutil first gave it.
_OWN_START = psutil.Process().create_time()


@cache
def namespace() -> str:
    """Linux's name for the set of processes that can see each other. A container has its own."""
    with suppress(OSError):
        return os.readlink("/proc/self/ns/pid")
    return ""


def scope() -> str:
    """Where our process ids are valid. A home folder may be shared among several such scopes."""
    # A Mac's name changes with its network.
    return (
        f"{socket.gethostname()} {namespace()}"
        if psutil.LINUX
        else systems.choose(linux="other", macos="darwin", windows="win32")
    )


def start_of(process: psutil.Process) -> float:
    """When a process began, in seconds, on a scale that setting the clock doesn't move."""
    origin = psutil.boot_time() if psutil.LINUX else 0
    return round(_clock_time_of(process) - origin, 2)


def _clock_time_of(process: psutil.Process) -> float:
    """On a Mac, psutil shifts each start by the clock's drift since its import. Our own shows how far."""
    drift = 0 if psutil.LINUX else psutil.Process().create_time() - _OWN_START
    return psutil.Process(process.pid).create_time() - drift


def variable_of(process: psutil.Process, name: str, if_hidden: str) -> str | None:
    """A variable in a process's environment. A Mac hides those of its own programs, such as its shells."""
    try:
        environment = process.environ()
    except psutil.AccessDenied:
        return if_hidden
    return environment.get(name) if environment else if_hidden


def nearest_agent(commands: Collection[str]) -> tuple[str, psutil.Process] | None:
    """The nearest ancestor whose program or script is one of these commands."""
    # On Windows, psutil lets some of the system's own errors through.
    with suppress(psutil.Error, OSError):
        process = psutil.Process().parent()
        while process:
            for name in _program_names(process):
                if name in commands:
                    return name, process
            process = process.parent()
    return None


def _program_names(process: psutil.Process) -> Iterator[str]:
    try:
        program, *arguments = process.cmdline() or [""]
    except psutil.AccessDenied:
        return
    name = _bare_name(program)
    # A shell script with an agent's name launches that agent, or wraps its hook.
    if name in _SHELLS:
        return
    yield name
    yield _bare_name(process.name())
    if name.startswith(_INTERPRETERS):
        script = next((word for word in arguments if not word.startswith("-")), "")
        yield _bare_name(script)


def _bare_name(path: str) -> str:
    name = os.path.basename(os.path.normcase(path))
    stem, suffix = os.path.splitext(name)
    return stem if suffix in _PROGRAM_SUFFIXES else name


def find(pid: int, start: float) -> psutil.Process | None:
    """The process with this id and this `start_of`, if it is still there. Ids are reused."""
    with suppress(psutil.Error, ValueError, OverflowError):
        process = psutil.Process(pid)
        if abs(start_of(process) - start) <= _SAME_START:
            return process
    return None


def find_own(pid: int, seen_at: int) -> psutil.Process | None:
    """This user's process that had this id at that instant, if it is still there."""
    with suppress(psutil.Error, ValueError, OverflowError):
        process = psutil.Process(pid)
        is_old_enough = _clock_time_of(process) <= seen_at / 1000 + _START_TOLERANCE
        if pid > 0 and is_old_enough and process.username() == psutil.Process().username():
            return process
    return None


def is_alive(process: psutil.Process) -> bool:
    """Whether it lives, cheaply enough for every second. Only `is_running` notices a reused id."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
