"""Run a command, and kill -9 it in mid-transaction: just after the nth statement that has some text."""

import itertools
import os
import signal
import subprocess
import sys

from sqlalchemy import Engine, event

from minutebook.cli.main import minutebook


def crash(text, nth, *arguments):
    done = subprocess.run([sys.executable, "-P", __file__, text, str(nth), *arguments], capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr


if __name__ == "__main__":
    text, nth, *arguments = sys.argv[1:]
    seen = itertools.count(1)

    @event.listens_for(Engine, "after_cursor_execute")
    def die(_connection, _cursor, statement, *_):
        if text in statement and next(seen) == int(nth):
            os.kill(os.getpid(), signal.SIGKILL)

    minutebook(arguments)
