"""What each system's way of running a job at login has in common."""

import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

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

    def advice(self) -> str | None:
        """What the user should know once it is installed."""
        return None

    @abstractmethod
    def describe(self, job: LoginJob) -> bytes: ...

    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _stop(self) -> None: ...


def run(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise MinutebookError(f"There is no {command[0]} on the PATH.") from None
    if done.returncode:
        raise MinutebookError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout


def try_to_run(*command: str) -> str:
    """Run a command that fails when the service isn't there."""
    try:
        return run(*command)
    except MinutebookError:
        return ""
