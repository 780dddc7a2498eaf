"""systemd's user units and launchd's agents, behind one interface."""

import os
import plistlib
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

import platformdirs

from minutebook.cli.autostart.job import LoginJob
from minutebook.errors import MinutebookError


class Manager(ABC):
    file: Path
    # How to read what the service prints.
    log: str

    def install(self, job: LoginJob) -> None:
        """Write the file, and start or restart the service."""
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            # A token may be among its variables.
            self.file.touch(mode=0o600)
            self.file.write_bytes(self.describe(job))
        except OSError as error:
            raise MinutebookError(f"Can't write {self.file}: {error.strerror}.") from None
        try:
            self._start()
        except MinutebookError as error:
            raise MinutebookError(
                f"{self.file} was written, but the service wasn't started. {error}"
            ) from None

    def uninstall(self) -> bool:
        """Stop and remove the service, and say whether there was one."""
        if not self.file.exists():
            return False
        self._stop()
        self.file.unlink()
        return True

    @abstractmethod
    def describe(self, job: LoginJob) -> bytes: ...

    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _stop(self) -> None: ...


class Systemd(Manager):
    _UNIT = "minutebook.service"
    log = "journalctl --user -u minutebook"

    def __init__(self) -> None:
        self.file = platformdirs.user_config_path() / "systemd" / "user" / self._UNIT

    def describe(self, job: LoginJob) -> bytes:
        program, *arguments = job.command
        # Variables are expanded in a command's arguments, and nowhere else.
        words = [program, *(word.replace("$", "$$") for word in arguments)]
        lines = [
            "[Unit]",
            f"Description=Minutebook {job.role}",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(_quoted, words))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in job.environment.items()),
            "Restart=on-failure",
            "RestartSec=10",
            "",
            "[Install]",
            "WantedBy=default.target",
            "",
        ]
        return os.fsencode("\n".join(lines))

    def is_running(self) -> bool:
        return _try("systemctl", "--user", "is-active", self._UNIT).strip() == "active"

    def _start(self) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", self._UNIT)
        _run("systemctl", "--user", "restart", self._UNIT)

    def _stop(self) -> None:
        _try("systemctl", "--user", "disable", "--now", self._UNIT)


def _quoted(word: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r"), ("%", "%%")):
        word = word.replace(special, escaped)
    return f'"{word}"'


class Launchd(Manager):
    _LABEL = "local.minutebook"

    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self._LABEL}.plist"
        self.log = str(Path.home() / "Library" / "Logs" / "minutebook.log")
        self._domain = f"gui/{os.getuid()}"

    def describe(self, job: LoginJob) -> bytes:
        return plistlib.dumps(
            {
                "Label": self._LABEL,
                "ProgramArguments": job.command,
                "EnvironmentVariables": job.environment,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "StandardOutPath": self.log,
                "StandardErrorPath": self.log,
            }
        )

    def is_running(self) -> bool:
        return "state = running" in _try("launchctl", "print", f"{self._domain}/{self._LABEL}")

    def _start(self) -> None:
        self._stop()
        _run("launchctl", "bootstrap", self._domain, str(self.file))

    def _stop(self) -> None:
        _try("launchctl", "bootout", f"{self._domain}/{self._LABEL}")


def this_systems() -> Manager:
    managers: dict[str, type[Systemd | Launchd]] = {"linux": Systemd, "darwin": Launchd}
    if sys.platform not in managers:
        raise MinutebookError(
            "`service` needs systemd or launchd. Have this system start `minutebook serve` at login."
        )
    return managers[sys.platform]()


def _run(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise MinutebookError(f"There is no {command[0]} on the PATH.") from None
    if done.returncode:
        raise MinutebookError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout


def _try(*command: str) -> str:
    """Run a command that fails when the service isn't there."""
    try:
        return _run(*command)
    except MinutebookError:
        return ""
