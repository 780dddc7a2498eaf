"""Where VS Code and its forks keep their data, and how they name a folder."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

import platformdirs


def user_folders(products: Iterable[str]) -> list[Path]:
    """The `User` folder of each, on a desktop."""
    return [platformdirs.user_config_path(name, appauthor=False, roaming=True) / "User" for name in products]


def remote_user_folders(products: Iterable[str]) -> list[Path]:
    """The `User` folder of each, on a machine that a remote window is connected to."""
    return [Path.home() / f".{name}/data/User" for name in products]


def folder_in(uri: str) -> str | None:
    """As `path_in`, but another machine's folder has its host in front: `HOST:/srv/app`."""
    path = path_in(uri)
    kind, _, host = unquote(urlsplit(uri).netloc).partition("+") if path else ("", "", "")
    return f"{host}:{path}" if kind in ("ssh-remote", "tunnel", "codespaces") and host else path


def path_in(uri: str) -> str | None:
    """The path in a `file:` or `vscode-remote:` address, as its own system spells it."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    if parts.scheme not in ("file", "vscode-remote"):
        return None
    path = unquote(parts.path)
    if re.match(r"/[A-Za-z]:", path):
        return path[1:].replace("/", "\\")
    return f"//{parts.netloc}{path}".replace("/", "\\") if parts.scheme == "file" and parts.netloc else path
