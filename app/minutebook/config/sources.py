"""The settings' sources, unchecked: the file, the environment and the machine's name. The hook uses these."""

import json
import os
import socket
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from minutebook.config import paths
from minutebook.errors import BadSetting

PREFIX = "MINUTEBOOK_"
DEFAULT_URL = "http://127.0.0.1:4180"
# In the environment, these have commas between their items.
_LISTS = ("untrusted_workspaces", "allowed_origins", "shared_projects")
_MAY_BE_JSON = (*_LISTS, "notify", "clients", "agents", "prices")


def in_file() -> dict[str, Any]:
    path = paths.config_file()
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadSetting(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except OSError as error:
        was_named = bool(os.environ.get(PREFIX + "CONFIG"))
        if isinstance(error, FileNotFoundError) and not was_named:
            return {}
        raise BadSetting(f"Can't read the settings in {path}: {error.strerror}.") from None

    import tomllib  # most users have no such file

    try:
        return tomllib.loads(text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        raise BadSetting(f"{path} is not valid TOML: {error}") from None


def in_environment() -> dict[str, Any]:
    """By the setting's name, in lower case."""
    found = {}
    for variable, text in os.environ.items():
        name = variable.removeprefix(PREFIX).lower()
        if variable.startswith(PREFIX) and name != "config" and text.strip():
            found[name] = _from_text(name, text.strip())
    return found


def _from_text(name: str, text: str) -> object:
    if name in _MAY_BE_JSON and text.startswith(("[", "{")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise BadSetting(f"{PREFIX}{name.upper()} is not valid JSON: {error}") from None
    if name in _LISTS:
        return [item.strip() for item in text.split(",") if item.strip()]
    return text


def machine_name() -> str:
    with suppress(OSError):
        return _name_file().read_text(encoding="utf-8-sig", errors="replace").strip() or socket.gethostname()
    return socket.gethostname()


def keep_machine_name() -> None:
    """Keep the host's name, unless one is kept. In a home that can't be written, it stands in each time."""
    with suppress(OSError):
        _name_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _name_file().open("x", encoding="utf-8", errors="replace") as file:
            file.write(socket.gethostname())


def _name_file() -> Path:
    return paths.state_folder() / "machine"
