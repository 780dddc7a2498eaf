"""Which project a working folder belongs to. Git's files are read directly, and git is never run."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minutebook.agents.base.remotes import project_name
from minutebook.common.folders import is_within, normalize_folder
from minutebook.common.values import MAX_PATH, UNKNOWN, storable

_WORKTREE = re.compile(r"(?<=.)[/\\](\.claude[/\\]|\.)worktrees[/\\].+", re.DOTALL)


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
        if first and is_within(folder, first.root):
            return first
        return Project(storable(recorded or folder, MAX_PATH), folder)


def _repository(folder: Path) -> Project | None:
    if not folder.is_absolute():
        return None
    for top in (folder, *folder.parents):
        with suppress(OSError, ValueError):
            if git := _git_folder(top):
                return _project(top, git)
    return None


def _git_folder(top: Path) -> Path | None:
    marker = top / ".git"
    if marker.is_file():
        return top / _read(marker).removeprefix("gitdir:").strip()
    return marker if (marker / "HEAD").is_file() else None


def _project(top: Path, git: Path) -> Project:
    # A linked worktree has this file. A submodule doesn't, and is a project of its own.
    if (git / "commondir").is_file():
        git = Path(normalize_folder(str(git / _read(git / "commondir"))))
        is_bare = not git.name.startswith(".")
        top = git if is_bare else git.parent
    root = storable(str(top), MAX_PATH)
    name = project_name(_origin(git)) or root
    return Project(storable(name, MAX_PATH), root)


def _origin(git: Path) -> str | None:
    from dulwich.config import ConfigFile  # slow to import, and a sync with nothing new never needs it

    try:
        urls = ConfigFile.from_path(git / "config").get_multivar((b"remote", b"origin"), b"url")
        # Git fetches from the first.
        return next(urls).decode(errors="replace")
    except (OSError, ValueError, KeyError, StopIteration):
        return None


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip()
