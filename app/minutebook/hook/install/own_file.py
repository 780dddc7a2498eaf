"""Some agents load every file in a folder. There, Minutebook has a file of its own."""

import json
import re
from contextlib import suppress
from pathlib import Path

from minutebook.errors import MinutebookError
from minutebook.hook.install.settings_file import replace_file

# As a string of JSON or JavaScript.
_COMMAND = re.compile(r'"(?:[^"\\\n]|\\.)*\bminutebook(?:\.exe)?(?:\'|\\")? hook \w+(?:[^"\\\n]|\\.)*"')


def command_in(path: Path) -> str | None:
    with suppress(ValueError):
        if found := _COMMAND.search(read(path)):
            return str(json.loads(found[0]))
    return None


def write(path: Path, text: str) -> bool:
    """Write the file, and say whether it had to change."""
    present = read(path)
    if present.strip() and command_in(path) is None:
        raise MinutebookError(f"{path} isn't Minutebook's, and was left alone.")
    try:
        if present != text:
            replace_file(path.resolve(), text)
    except OSError as error:
        raise MinutebookError(f"Can't write {path}: {error.strerror}.") from None
    return present != text


def remove(path: Path) -> None:
    try:
        path.unlink()
    except OSError as error:
        raise MinutebookError(f"Can't remove {path}: {error.strerror}.") from None


def read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise MinutebookError(f"Can't read {path}: {error.strerror}.") from None
