"""Which project a working folder belongs to. Git's files are read directly, and git is never run."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minutebook.agents.remotes import project_name
from minutebook.values import MAX_PATH, UNKNOWN, normalize_folder, storable

_WORKTREE = re.compile(r"(?<=.)[/\\](\.claude[/\\]|\.)worktrees[/\\].+", re.DOTALL)
_ORIGIN = re.compile(
    r'^\s*\[remote "origin"\]\s*^(?:(?!\s*\[).*\n)*?\s*url\s*=\s*"?(?P<url>[^"\s]+)',
    re.MULTILINE | re.IGNORECASE,
)


class Project(NamedTuple):
    name: str
    root: str


class Projects:
    """Remembers what it found on disk, so use a new one for each sync."""

    def __init__(self) -> None:
        self._repositories: dict[str, Project | None] = {}

    def of(self, folder: str | None, first: Project | None = None, recorded: str | None = None) -> Project:
        """`first` is the session's first project, and `recorded` a name that its transcript gives."""
        if not folder:
            return first or Project(UNKNOWN, UNKNOWN)
        folder = _WORKTREE.sub("", normalize_folder(storable(folder, MAX_PATH)))
        if folder not in self._repositories:
            self._repositories[folder] = _repository(Path(folder))
        if repository := self._repositories[folder]:
            return repository
        if first and (folder == first.root or folder.startswith((first.root + "/", first.root + "\\"))):
            return first
        return Project(storable(recorded or folder, MAX_PATH), folder)


def _repository(folder: Path) -> Project | None:
    for top in (folder, *folder.parents) if folder.is_absolute() else ():
        with suppress(OSError, ValueError):
            marker = top / ".git"
            if marker.is_file():
                git = top / _read(marker).removeprefix("gitdir:").strip()
            elif (marker / "HEAD").is_file():
                git = marker
            else:
                continue
            # A linked worktree has this file. A submodule doesn't, and is a project of its own.
            if (git / "commondir").is_file():
                git = Path(normalize_folder(str(git / _read(git / "commondir"))))
                top = git.parent if git.name.startswith(".") else git
            root = storable(str(top), MAX_PATH)
            return Project(storable(project_name(_origin(git)) or root, MAX_PATH), root)
    return None


def _origin(git: Path) -> str | None:
    with suppress(OSError):
        if found := _ORIGIN.search(_read(git / "config")):
            return found["url"]
    return None


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip()
