"""How this user runs Minutebook, for the commands that we suggest."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from minutebook.common import shells, systems


def full_command() -> list[str]:
    """The command that runs Minutebook from any folder, whatever the PATH."""
    script = Path(sysconfig.get_path("scripts"), "minutebook.exe" if systems.is_windows() else "minutebook")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "minutebook"]


def as_typed() -> str:
    # uv puts the project's scripts on this process's PATH, but not on the shell's.
    if "UV_RUN_RECURSION_DEPTH" in os.environ:
        return "uv run minutebook"
    return "minutebook" if shutil.which("minutebook") else shells.as_typed(full_command())
