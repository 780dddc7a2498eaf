"""Run a job at each login: through systemd, launchd or Windows' Task Scheduler."""

import os
import plistlib
import re
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

import platformdirs
import psutil

from minutebook.agents import AGENTS
from minutebook.common import systems
from minutebook.common.network import loopback_address
from minutebook.common.shells import full_command
from minutebook.config import paths
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError

_PATH_VARIABLES = (
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
)
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


class LoginJob(NamedTuple):
    role: str
    command: list[str]
    environment: dict[str, str]


def login_job(settings: Settings, is_collector: bool) -> LoginJob:
    """What to run at login: the server if `url` is this machine's, and the collector otherwise."""
    address = loopback_address(settings.url)
    if is_collector or address is None:
        return LoginJob("collector", [*full_command(), "sync", "--watch", "--server"], _environment())
    host, port = address
    return LoginJob("server", [*full_command(), "serve", "--host", host, "--port", str(port)], _environment())


def _environment() -> dict[str, str]:
    """The variables that choose the service's folders, zone, proxy and whom it trusts. It gets no others."""
    paths = {*_PATH_VARIABLES, *(name for agent in AGENTS.values() for name in agent.folder_variables)}
    found = {
        name: value
        for name, value in os.environ.items()
        if value
        and (name in paths or name == "TZ" or name.lower() in _PROXIES or name.startswith("MINUTEBOOK_"))
    }
    # It starts in another folder than this shell is in.
    for name in (*paths, "MINUTEBOOK_CONFIG", "MINUTEBOOK_DATABASE"):
        if name in found and "://" not in found[name]:
            found[name] = os.path.abspath(os.path.expanduser(found[name]))
    return dict(sorted(found.items()))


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
        return try_to_run("systemctl", "--user", "is-active", self._UNIT).strip() == "active"

    def advice(self) -> str | None:
        lingers = try_to_run("loginctl", "show-user", str(os.getuid()), "--property=Linger", "--value")
        if lingers.strip() != "no":
            return None
        return "It stops when you log out, as from SSH. To keep it going, run `loginctl enable-linger`."

    def _start(self) -> None:
        run("systemctl", "--user", "daemon-reload")
        run("systemctl", "--user", "enable", self._UNIT)
        run("systemctl", "--user", "restart", self._UNIT)

    def _stop(self) -> None:
        try_to_run("systemctl", "--user", "disable", "--now", self._UNIT)


def _quoted(word: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r"), ("%", "%%")):
        word = word.replace(special, escaped)
    return f'"{word}"'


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


_SCRIPT = """\
# `minutebook service install` wrote this, and `minutebook service uninstall` removes it.
import os
import sys

if __name__ == "__main__":
    os.environ.update({environment!a})
    sys.stdout = sys.stderr = open({log!a}, "a", buffering=1, encoding="utf-8")
    sys.argv[1:] = {arguments!a}
    from minutebook.__main__ import main

    main()
"""

# By default a task ends after three days, and doesn't run on a battery. `RestartOnFailure` covers only a
# failed start, so the second trigger starts it each minute, which does nothing while it runs.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <Repetition><Interval>PT1M</Interval></Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>{program}</Command><Arguments>-P "{script}"</Arguments></Exec>
  </Actions>
</Task>
"""


class TaskScheduler(Manager):
    """A task of Windows' Task Scheduler. It runs a script, since a task has no variables and no log."""

    def __init__(self) -> None:
        self.file = paths.state_folder() / "service.pyw"
        self.log = str(paths.state_folder() / "service.log")
        self._user = psutil.Process().username()
        # All users' tasks are in one list.
        self._name = "Minutebook for " + self._user.rpartition("\\")[2]

    def install(self, job: LoginJob) -> None:
        """Install it whole or not at all."""
        try:
            super().install(job)
        except MinutebookError as error:
            self.uninstall()
            raise MinutebookError(f"Nothing was installed. {error.__context__ or error}") from None

    def describe(self, job: LoginJob) -> bytes:
        arguments = job.command[len(full_command()) :]
        return _SCRIPT.format(environment=job.environment, log=self.log, arguments=arguments).encode()

    def is_running(self) -> bool:
        """Its processes tell, since what `schtasks` prints is translated."""
        return bool(self._processes())

    def _start(self) -> None:
        self._end()
        # Unlike `python.exe`, it opens no window.
        program = Path(sys.executable).with_name("pythonw.exe")
        texts = {"user": self._user, "program": str(program), "script": str(self.file)}
        with tempfile.TemporaryDirectory() as folder:
            task = Path(folder, "task.xml")
            task.write_text(
                _TASK.format_map({name: escape(text) for name, text in texts.items()}), encoding="utf-16"
            )
            run("schtasks", "/Create", "/TN", self._name, "/XML", str(task), "/F")
        run("schtasks", "/Run", "/TN", self._name)

    def _stop(self) -> None:
        self._end()
        try_to_run("schtasks", "/Delete", "/TN", self._name, "/F")

    def _end(self) -> None:
        """End the task, and the interpreter that a virtual environment's launcher has started for it."""
        running = self._processes()
        try_to_run("schtasks", "/End", "/TN", self._name)
        for process in running:
            with suppress(psutil.Error):
                process.terminate()
        psutil.wait_procs(running, timeout=10)

    def _processes(self) -> list[psutil.Process]:
        own = ["-P", str(self.file)]
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if (process.info["cmdline"] or [])[1:] == own
        ]


def this_systems_manager() -> Manager:
    kind: Callable[[], Manager] = systems.choose(linux=Systemd, macos=Launchd, windows=TaskScheduler)
    return kind()
