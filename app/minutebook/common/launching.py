"""How this user runs Minutebook, for the commands that we suggest."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path


def full_command() -> list[str]:
    """The command that runs Minutebook from any folder, whatever the PATH."""
    script = Path(sysconfig.get_path("scripts"), "minutebook")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "minutebook"]


def as_typed() -> str:
    # uv puts the project's scripts on this process's PATH, but not on the shell's.
    if "UV_RUN_RECURSION_DEPTH" in os.environ:
        return "uv run minutebook"
    return "minutebook" if shutil.which("minutebook") else shlex.join(full_command())
