"""What this machine's disk says of a working folder. Git's files are read directly, and git is never run.

This is evidence only. `timeline/projects.py` decides which project a minute belongs to.
"""

import errno
import os
import re
import stat
from bisect import bisect_right
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from minutebook.agents.base.places import project_name
from minutebook.common.clock import SECOND
from minutebook.common.folders import comparable, with_parents, without_worktree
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
        # The folders of which the system hides whether they are in a repository, or in which.
        self.denied: set[str] = set()

    def of(self, folder: str | None, recorded: str | None = None) -> Site:
        """A folder's site. `recorded` is the repository's name in the transcript, which beats the disk's."""
        if not folder:
            return Site(UNKNOWN, UNKNOWN)
        folder = without_worktree(storable(folder, MAX_PATH))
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
        if not Path(folder).is_absolute():
            return Site(folder, folder)  # it is another system's
        real = without_worktree(storable(_as_on_disk(folder), MAX_PATH))
        site = self._of_removed_worktree(real) or self._repository(Path(real)) or Site(real, real)
        if real == folder:
            return site
        # The link may be at the root, above it, or below it.
        spellings = (spelling for spelling in with_parents(folder) if _as_on_disk(spelling) == site.root)
        alias = next(spellings, folder)
        return site._replace(alias=alias) if alias != site.root else site

    def _of_removed_worktree(self, folder: str) -> Site | None:
        """VS Code and others keep the worktrees of `api` beside it, in `api.worktrees`."""
        beside = re.match(r"(.+?[^/\\])\.worktrees[/\\]", folder)
        if beside and not os.path.isdir(folder) and os.path.exists(os.path.join(beside[1], ".git")):
            return self._repository(Path(beside[1]))
        return None

    def _repository(self, folder: Path) -> Site | None:
        for top in (folder, *folder.parents):
            if top != folder and str(top) in self._homes:
                break  # people keep their dotfiles in git
            try:
                if git := _git_folder(top):
                    return _site(top, git)
            except (OSError, ValueError) as error:
                # That is a Mac's privacy setting. Another user's folder gives EACCES, and is none of ours.
                if getattr(error, "errno", None) == errno.EPERM:
                    self.denied.add(str(folder))
                    break
        return None


def home_folders() -> list[str]:
    """The home folder as it is given, and its real path if that differs."""
    spellings = (str(Path.home()), os.path.realpath(Path.home()))
    return sorted({without_worktree(storable(spelling, MAX_PATH)) for spelling in spellings})


def _as_on_disk(folder: str) -> str:
    """Its real path. Where the disk ignores letter case, as a Mac's does, in the disk's own case."""
    real = Path(os.path.realpath(folder))
    if real.parent == real or not os.path.exists(str(real).swapcase()):
        return str(real)
    parent = _as_on_disk(str(real.parent))
    with suppress(OSError):
        alike = [
            name
            for name in os.listdir(parent)
            if comparable(name).casefold() == comparable(real.name).casefold()
        ]
        return os.path.join(parent, alike[0] if len(alike) == 1 else real.name)
    return str(real)


def git_folder_above(folder: str) -> Path | None:
    """Git's own folder for the worktree that this one is in. A home folder's repository doesn't count."""
    for top in takewhile(lambda top: top != Path.home(), (Path(folder), *Path(folder).parents)):
        with suppress(OSError, ValueError):
            if git := _git_folder(top):
                return git
    return None


def _git_folder(top: Path) -> Path | None:
    # Unlike `is_file`, `stat` raises if we may not look.
    marker = top / ".git"
    if stat.S_ISREG(marker.stat().st_mode):
        return top / _read(marker).removeprefix("gitdir:").strip()
    return marker if stat.S_ISREG((marker / "HEAD").stat().st_mode) else None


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
    except PermissionError:
        raise PermissionError(errno.EPERM, "Its settings can't be read") from None
    except (OSError, ValueError, KeyError, StopIteration):
        return None


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip()


def root_of(folder: str) -> str:
    return Sites().of(folder).root


# The log has commits' subjects too, which are left alone.
_ENTRY = re.compile(r"^(\S+) [^\t\n]*> (\d+) [+-]\d+(?:\t(.*))?$", re.MULTILINE)
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to (\S+)")
_REBASE_START = re.compile(r"(?:rebase|pull)[^:]*\(start\): .*")
_REBASE_END = re.compile(r"(?:rebase|pull)[^:]*: returning to refs/heads/(\S+)")
# A commit, or what the `HEAD` file of a reftable repository has in place of a branch.
_NO_BRANCH = re.compile(r"[0-9a-f]{40,64}|\.invalid")


class _Move(NamedTuple):
    at: int
    # A checkout names the branch that it leaves, by its name after any rename. A rebase doesn't.
    left: str | None
    reached: str


class Checkouts:
    """Which branch a worktree had at an instant, from git's log of checkouts. An unknown one is empty."""

    def __init__(self, git: Path | None) -> None:
        entries = _ENTRY.findall(_text_of(git / "logs/HEAD")) if git else []
        current = _present_branch(git) if git else ""
        moves = sorted(_moves(entries, current), key=lambda move: move.at)
        self._instants = [move.at for move in moves]
        self._branches = [
            _before(move, moves[index - 1] if index else move) for index, move in enumerate(moves)
        ]
        self._branches.append(current)
        # A log that doesn't begin with the repository has lost its oldest entries to `git gc`.
        is_cut = entries and entries[0][0].strip("0")
        self._known_from = int(entries[0][1]) * SECOND if is_cut else 0

    def branch_at(self, instant: int) -> str:
        branch = self._branches[bisect_right(self._instants, instant)]
        return "" if instant < self._known_from or _NO_BRANCH.fullmatch(branch) else storable(branch)


def _moves(entries: list[tuple[str, str, str]], current: str) -> list[_Move]:
    """`git rebase main other` changes the branch too. Only its end says to which, if it has ended."""
    moves = []
    for _, seconds, text in entries:
        if checkout := _CHECKOUT.fullmatch(text):
            moves.append(_Move(int(seconds) * SECOND, *checkout.groups()))
        elif _REBASE_START.fullmatch(text):
            moves.append(_Move(int(seconds) * SECOND, None, current))
        elif (end := _REBASE_END.fullmatch(text)) and moves and moves[-1].left is None:
            moves[-1] = moves[-1]._replace(reached=end[1])
    return moves


def _before(move: _Move, previous: _Move) -> str:
    return previous.reached if move.left is None else move.left


def _present_branch(git: Path) -> str:
    """During a rebase, `HEAD` is detached."""
    names = (
        _text_of(git / name).strip() for name in ("rebase-merge/head-name", "rebase-apply/head-name", "HEAD")
    )
    name = next(filter(None, names), "")
    return "" if name == "detached HEAD" else name.removeprefix("ref: ").removeprefix("refs/heads/")


def _text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8", errors="replace")
    return ""
