"""The first release's own code, from git."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

from tests.support.needs import need
from tests.support.server import COMMAND

FIRST_RELEASE = "cf9e7a7"


def unpack_first_release(folder):
    """Returns the folder to put on PYTHONPATH."""
    repository = Path(__file__).parents[2]
    archive = subprocess.run(["git", "-C", repository, "archive", FIRST_RELEASE, "app"], capture_output=True)
    need(archive.returncode == 0, "a clone with the project's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return str(folder / "app")


def run_released(app, *arguments, command=COMMAND, input=None):
    words = [*command, *map(str, arguments)]
    done = subprocess.run(
        words, env=os.environ | {"PYTHONPATH": app}, input=input, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
