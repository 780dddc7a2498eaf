"""Run a command, and kill it in mid-transaction: just after the nth statement that has some text."""

import itertools
import os
import signal
import subprocess
import sys
import time

from sqlalchemy import Engine, event

from minutebook.cli.main import minutebook


def crash(text, nth, *arguments, by="SIGKILL"):
    done = subprocess.run(
        [sys.executable, "-P", __file__, by, text, str(nth), *arguments], capture_output=True
    )
    expected = (-signal.SIGKILL, b"") if by == "SIGKILL" else (1, b"Aborted!")
    assert (done.returncode, done.stderr.strip()) == expected, done.stderr.decode()


if __name__ == "__main__":
    by, text, nth, *arguments = sys.argv[1:]
    seen = itertools.count(1)

    @event.listens_for(Engine, "after_cursor_execute")
    def die(_connection, _cursor, statement, *_):
        if text in statement and next(seen) == int(nth):
            os.kill(os.getpid(), signal.Signals[by])
            # Another thread handles the signal. So little data could be written before its turn comes.
            time.sleep(0.5)

    minutebook(arguments)
