"""The description of an agent. The rest of Minutebook knows an agent by this alone."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from minutebook.agents.base.hooks import Hooks
from minutebook.agents.base.reader import Role
from minutebook.messages import Signal


@dataclass(frozen=True)
class FileKind:
    """A kind of file.

    `pattern` is a regular expression for its whole path below one of the agent's roots, with forward slashes.
    """

    role: Role
    pattern: str
    # As `module:Class`. It is imported only once a file of this kind has changed.
    reader: str
    # If a change to a second file counts as one to this: the endings in which their names differ.
    companion: tuple[str, str] | None = None
    # Raise it to have every file of this kind read again.
    version: int = 3

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


WRITE_AHEAD_LOG = "", "-wal"


class StatusSource(Protocol):
    """Live state that an agent publishes by itself, with no hook."""

    def folders(self) -> list[Path]:
        """Where a change means that there is something new to `look` at."""

    def look(self, now: int) -> list[Signal]:
        """What has changed since the last look."""

    def holds_back(self, signal: Signal, now: int) -> bool:
        """Whether it doubts this signal from a transcript. A later `look` then gives it, perhaps amended."""


class ParentSession(Protocol):
    """Lets a process that the agent started, such as an MCP server, find the agent's session."""

    def current_id(self) -> str | None: ...


@dataclass(frozen=True, kw_only=True)
class Agent:
    name: str
    label: str
    # The agent's own folders. The first is its main one, which holds its settings.
    roots: Callable[[], Sequence[Path]]
    # The environment variables that move them.
    folder_variables: tuple[str, ...] = ()
    # The variable and value that make it look in this root, and this place below it. None for its usual ones.
    pointed_to: Callable[[Path, Path], tuple[str, Path] | None] = lambda _root, _place: None
    # All that is ever read below a root: whole folders, and single files. A name may be a glob.
    folders: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    # Folders and files that its settings have put elsewhere. The folder above each stands for a root.
    more_paths: Callable[[], Sequence[Path]] = tuple
    # How often a server looks at its single files. Raise it for one that changes all the time.
    look_seconds: int = 1
    # The first kind that matches a file decides how it is read.
    kinds: tuple[FileKind, ...]
    # The folders below a root that hold work in a layout which no reader takes.
    unread_folders: Callable[[Path], Sequence[Path]] = lambda _: ()
    # After how many days it deletes the transcripts below a root, if it does.
    keeps_days: Callable[[Path], int | None] = lambda _: None
    # The command that takes a session up again, when its id is added.
    resume_with: tuple[str, ...] = ()
    hooks: Hooks | None = None
    status_source: Callable[[], StatusSource] | None = None
    # Whether its transcripts show that a turn is under way, and not only that one has ended.
    records_turn_starts: bool = False
    # Set if a file may give only this many characters of its session's id.
    short_id_length: int | None = None
    # The key in an MCP call's `_meta` that holds the session's id.
    mcp_session_key: str | None = None
    parent_session: Callable[[], ParentSession] | None = None
    # Whether `doctor` and the like mention it to a user who doesn't have it.
    is_named_if_absent: bool = True

    @property
    def is_live_without_hooks(self) -> bool:
        return self.records_turn_starts or self.status_source is not None

    def main_root(self) -> Path:
        return self.roots()[0]

    def places(self, root: Path) -> Iterator[tuple[Path, bool]]:
        """Each folder and file below a root that is read, and whether it is a folder."""
        for name in (*self.folders, *self.files):
            for path in root.glob(name) if "*" in name else [root / name]:
                yield path, name in self.folders

    def is_worth_naming(self) -> bool:
        if self.is_named_if_absent or (self.hooks and self.main_root().exists()):
            return True
        places = [path for root in self.roots() for path, _ in self.places(root)]
        return any(map(os.path.exists, (*places, *self.more_paths())))

    def kind_of(self, relative_path: str) -> FileKind | None:
        for kind in self.kinds:
            if kind.compiled.fullmatch(relative_path):
                return kind
        return None


def folder_in(variable: str) -> Path | None:
    """The folder that an environment variable names, if it is set."""
    chosen = os.environ.get(variable)
    return Path(chosen).expanduser().absolute() if chosen else None


def root_named_by(variable: str, usual: str) -> Callable[[Path, Path], tuple[str, Path] | None]:
    """`Agent.pointed_to`, where one variable names the root. `usual` is below the home folder."""
    return lambda root, _: None if root == Path.home() / usual else (variable, root)
