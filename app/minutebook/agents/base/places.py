"""How agents and editors name places: their data folders, their settings files, and a project's remote."""

import json
import ntpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import platformdirs


def user_folders(products: Iterable[str]) -> list[Path]:
    """The `User` folder of each, on a desktop."""
    return [platformdirs.user_config_path(name, appauthor=False, roaming=True) / "User" for name in products]


def remote_user_folders(products: Iterable[str]) -> list[Path]:
    """The `User` folder of each, on a machine that a remote window is connected to."""
    return [Path.home() / f".{name}/data/User" for name in products]


def folder_of_window(storage: Path) -> str | None:
    """The folder of a window in `workspaceStorage`. With several, that of its `.code-workspace` file."""
    settings = storage / "workspace.json"
    # On the remote itself, its folders are this machine's.
    is_on_the_remote = any(part.startswith(".vscode-server") for part in storage.parts)
    named_in = path_in if is_on_the_remote else folder_in
    if folder := named_in(str(read_setting(settings, "folder"))):
        return folder
    workspace = named_in(str(read_setting(settings, "workspace")))
    return ntpath.dirname(workspace) if workspace else None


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


_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/', re.DOTALL)


def read_setting(file: Path, *keys: str) -> Any:
    """The value below these keys, or None if it or the file is missing or malformed."""
    try:
        value = json.loads(without_comments(file.read_text(encoding="utf-8-sig")))
        for key in keys:
            value = value[key]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(_without_comment, text)


def _without_comment(found: re.Match[str]) -> str:
    """Blank a comment out. Its line breaks stay, so that an error names the right line."""
    return found[0] if found[0].startswith('"') else "\n" * found[0].count("\n")


_URL = re.compile(r"(?:https?|ssh|git|git\+ssh|ssh\+git)://[^/]+/(?P<path>[^?#]+).*", re.IGNORECASE)
# A host of one letter is a Windows drive.
_SCP = re.compile(r"[^/\\:]{2,}:(?!//)(?P<path>[^\\]+)")


def project_name(url: str | None) -> str | None:
    """`owner/repo` for a network URL, with any groups between the two. Host and credentials are left out."""
    if not url:
        return None
    match = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if match is None:
        return None
    return match["path"].strip("/").removesuffix(".git") or None
