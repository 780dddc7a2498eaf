"""A launchd agent."""

import os
import plistlib
import re
import time
from pathlib import Path

from minutebook.cli.autostart.job import LoginJob
from minutebook.cli.autostart.managers import Manager, run, try_to_run
from minutebook.errors import MinutebookError

# How long a job may take to leave. launchd kills it after 20.
_TIMEOUT_SECONDS = 30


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
        return "state = running" in self._description()

    def advice(self) -> str | None:
        return "If macOS asks, let it read your Documents and Desktop, so that it can name projects there."

    def _description(self) -> str:
        """It is empty unless launchd has the job."""
        return try_to_run("launchctl", "print", f"{self._domain}/{self._LABEL}")

    def _start(self) -> None:
        self._stop()
        try:
            run("launchctl", "bootstrap", self._domain, str(self.file))
        except MinutebookError as error:
            if not re.search(r"failed: (5|125):", str(error)):
                raise
            raise MinutebookError(
                f"{error} That usually means that you aren't logged in at this Mac's desktop, as over SSH. "
                "The service starts at your next login there. Until then, run `minutebook serve`."
            ) from None

    def _stop(self) -> None:
        try_to_run("launchctl", "bootout", f"{self._domain}/{self._LABEL}")
        # That returns before the job has left, and until then it can't be started again.
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while self._description() and time.monotonic() < deadline:
            time.sleep(0.1)
