"""Commands as text, for each shell that runs them, and the one that runs Minutebook."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from minutebook.common import systems
from minutebook.common.systems import is_windows

Shell = Literal["sh", "powershell", "cmd"]

# A word that means the same in PowerShell, cmd.exe and Git Bash.
_BARE_ON_WINDOWS = re.compile(r"[A-Za-z0-9_.:/-]+")
# PowerShell takes each of these for a single quote.
_POWERSHELL_QUOTE = re.compile("['\u2018-\u201b]")
# The first word of a command that `join` wrote.
PROGRAM = r"""(?:& '(?:[^']|'')*'|(?:'[^']*'|"[^"]*"|[^\s'";&|])+)"""


def quote(word: str, shell: Shell) -> str:
    if shell == "sh":
        return shlex.quote(word)
    if _BARE_ON_WINDOWS.fullmatch(word):
        return word
    return f'"{word}"' if shell == "cmd" else _in_quotes(word)


def join(words: Sequence[str], shell: Shell) -> str:
    """A command. On Windows, one with no space or sign in its program's path works in every shell."""
    program, *arguments = words
    if shell != "sh" and _BARE_ON_WINDOWS.fullmatch(with_slashes := program.replace("\\", "/")):
        program = with_slashes
    text = " ".join(quote(word, shell) for word in (program, *arguments))
    # PowerShell would take a quoted path for a string, and run nothing.
    return f"& {text}" if shell == "powershell" and text.startswith("'") else text


def program_of(command: str) -> str:
    """The program that a command runs."""
    found = re.match(PROGRAM, command.strip())
    word = found[0] if found else ""
    if word.startswith("& "):
        return word[3:-1].replace("''", "'")
    return word.strip("'\"") if "\\" in word else "".join(shlex.split(word))


def in_folder(folder: str, variables: dict[str, str], words: Sequence[str], shell: Shell) -> str:
    """A command that goes to a folder, and only then runs a program with these variables."""
    if shell == "sh":
        settings = "".join(f"{name}={quote(value, shell)} " for name, value in variables.items())
        return f"cd {quote(folder, shell)} && {settings}{join(words, shell)}"
    # Windows PowerShell has no `&&`.
    settings = "".join(f"$env:{name} = {_in_quotes(value)}; " for name, value in variables.items())
    return f"cd -LiteralPath {_in_quotes(folder)} -ErrorAction Stop; {settings}{join(words, shell)}"


def _in_quotes(word: str) -> str:
    return "'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", word) + "'"


def as_typed(words: Sequence[str]) -> str:
    """A command for this user to paste."""
    return join(words, "powershell" if is_windows() else "sh")


def full_command() -> list[str]:
    """The command that runs Minutebook from any folder, whatever the PATH."""
    script = Path(sysconfig.get_path("scripts"), "minutebook.exe" if systems.is_windows() else "minutebook")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "minutebook"]


def own_command_as_typed() -> str:
    # uv puts the project's scripts on this process's PATH, but not on the shell's.
    if "UV_RUN_RECURSION_DEPTH" in os.environ:
        return "uv run minutebook"
    return "minutebook" if shutil.which("minutebook") else as_typed(full_command())
