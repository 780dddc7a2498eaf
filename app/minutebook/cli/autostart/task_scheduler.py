"""A task of Windows' Task Scheduler. It runs a script, since a task has no variables and no log."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from xml.sax.saxutils import escape

import psutil

from minutebook.cli.autostart.job import LoginJob
from minutebook.cli.autostart.managers import Manager, run, try_to_run
from minutebook.common.launching import full_command
from minutebook.config import paths
from minutebook.errors import MinutebookError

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
