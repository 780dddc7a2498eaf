"""What this machine's disk says of a working folder. Git's files are read directly, and git is never run.

This is evidence only. `timeline/projects.py` decides which project a minute belongs to.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minutebook.agents.base.remotes import project_name
from minutebook.common.folders import project_folder, with_parents
from minutebook.common.values import MAX_PATH, UNKNOWN, storable


class Site(NamedTuple):
    """What the disk says of a folder. `project` is a repository's name, or else the same as `root`."""

    project: str
    root: str
    is_repository: bool = False
    # The root as the agent spelt it, if that went through a symbolic link.
    alias: str | None = None


class Sites:
    """Looks folders up on disk. It remembers what it found, so use a new one for each sync."""

    def __init__(self) -> None:
        self._homes = home_folders()
        self._found: dict[str, Site] = {}

    def of(self, folder: str | None, recorded: str | None = None) -> Site:
        """A folder's site. `recorded` is the repository's name in the transcript, which beats the disk's."""
        if not folder:
            return Site(UNKNOWN, UNKNOWN)
        folder = project_folder(storable(folder, MAX_PATH))
        if folder not in self._found:
            self._found[folder] = self._look_up(folder)
        site = self._found[folder]
        if not recorded:
            return site
        if site.project != recorded and not os.path.isdir(folder):
            # The folder is gone, and a repository above it is another one.
            site = Site(folder, folder)
        return site._replace(project=storable(recorded, MAX_PATH), is_repository=True)

    def _look_up(self, folder: str) -> Site:
        if not os.path.isabs(folder):
            return Site(folder, folder)
        real = project_folder(storable(os.path.realpath(folder), MAX_PATH))
        site = self._repository(Path(real)) or Site(real, real)
        if real == folder:
            return site
        # The link may be at the root, above it, or below it.
        spellings = (spelling for spelling in with_parents(folder) if os.path.realpath(spelling) == site.root)
        alias = next(spellings, folder)
        return site._replace(alias=alias) if alias != site.root else site

    def _repository(self, folder: Path) -> Site | None:
        for top in (folder, *folder.parents):
            if top != folder and str(top) in self._homes:
                break  # people keep their dotfiles in git
            with suppress(OSError, ValueError):
                if git := _git_folder(top):
                    return _site(top, git)
        return None


def home_folders() -> list[str]:
    """The home folder as it is given, and its real path if that differs."""
    spellings = (str(Path.home()), os.path.realpath(Path.home()))
    return sorted({project_folder(storable(spelling, MAX_PATH)) for spelling in spellings})


def _git_folder(top: Path) -> Path | None:
    marker = top / ".git"
    if marker.is_file():
        return top / _read(marker).removeprefix("gitdir:").strip()
    return marker if (marker / "HEAD").is_file() else None


def _site(top: Path, git: Path) -> Site:
    # A linked worktree has this file. A submodule doesn't, and is a project of its own.
    if (git / "commondir").is_file():
        git = Path(os.path.realpath(git / _read(git / "commondir")))
        is_bare = not git.name.startswith(".")
        top = git if is_bare else git.parent
    root = storable(str(top), MAX_PATH)
    name = project_name(_origin(git)) or root
    return Site(storable(name, MAX_PATH), root, is_repository=True)


def _origin(git: Path) -> str | None:
    from dulwich.config import ConfigFile  # slow to import, and a sync with nothing new never needs it

    try:
        urls = ConfigFile.from_path(git / "config").get_multivar((b"remote", b"origin"), b"url")
        # Git fetches from the first.
        return next(iter(urls)).decode(errors="replace")
    except (OSError, ValueError, KeyError, StopIteration):
        return None


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip()


def root_of(folder: str) -> str:
    return Sites().of(folder).root
