"""Look at when each file of an editor's history last changed.

That is a system call for each file, and a history may have tens of thousands. A command has a process of its
own do it while the store opens. A thread would wait for the interpreter after every call.
"""

import marshal
import subprocess
import sys
from pathlib import Path

from minutebook.common.systems import change_times

ENTRIES = "entries.json"


class Look:
    """One look at a history's folder. Unless it has been started, it happens when its result is asked for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self._folder],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def result(self) -> dict[str, int]:
        """The times by subfolder. If the process failed, looking again raises the cause."""
        if self._process:
            output, _ = self._process.communicate()
            if self._process.returncode == 0:
                times: dict[str, int] = marshal.loads(output)
                return times
        return change_times(self._folder, ENTRIES)


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(Look(Path(sys.argv[1])).result()))
