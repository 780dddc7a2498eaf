"""Find the agents' transcripts."""

import os
import stat
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.base.agent import Agent, FileKind
from minutebook.agents.base.reader import Role, conversation_start
from minutebook.agents.base.state import State
from minutebook.common.clock import DAY, MINUTE, MINUTES_A_DAY, milliseconds
from minutebook.common.values import MAX_PATH, clamped, storable
from minutebook.config.settings import AgentSettings, Settings
from minutebook.errors import BadSetting
from minutebook.messages import UnreadFile
from minutebook.timeline.minute_sets import join

_LINES_OF_JSON = (".jsonl", ".ndjson")
_COMPRESSED = (".gz", ".zst", ".xz", ".bz2")


class Transcript(NamedTuple):
    """A file to read. They sort in the order of reading. `kind_index` is into the agent's `kinds`."""

    role: Role
    path: str
    agent: str
    kind_index: int
    size: int
    mtime_ns: int
    # As in `SearchPath`.
    pointer: str | None = None

    @property
    def name(self) -> str:
        """The path as it is stored and shown."""
        return storable(self.path, MAX_PATH)


class FileProblem(Struct):
    path: str
    error: str

    def __str__(self) -> str:
        return f"{self.path}: {self.error}"


class SearchPath(NamedTuple):
    """A folder or a single file that is read, below one of an agent's roots."""

    agent: Agent
    root: Path
    path: Path
    is_folder: bool

    @property
    def pointer(self) -> str | None:
        """The `VARIABLE=VALUE` that makes the agent look here, unless it does so anyway."""
        pointed = self.agent.pointed_to(self.root, self.path)
        return storable(f"{pointed[0]}={pointed[1]}", MAX_PATH) if pointed else None


class Found(NamedTuple):
    # In the order to read them.
    transcripts: list[Transcript]
    problems: list[FileProblem]
    # What looks like transcripts, and no reader takes.
    strays: list[UnreadFile]


def search_paths(settings: Settings) -> list[SearchPath]:
    if unknown := sorted(settings.agents.keys() - AGENTS.keys()):
        raise BadSetting(f"Unknown agent {unknown[0]!r} in `agents`. The agents are {', '.join(AGENTS)}.")
    found = []
    for agent in AGENTS.values():
        for root in roots_of(agent, settings):
            found += [SearchPath(agent, root, path, is_folder) for path, is_folder in agent.places(root)]
        found += [SearchPath(agent, path.parent, path, os.path.isdir(path)) for path in agent.more_paths()]
    return found


def roots_of(agent: Agent, settings: Settings) -> list[Path]:
    """An agent's own roots, and then those in the settings. One that is reached in two ways is given once."""
    roots: dict[str, Path] = {}
    for root in (*agent.roots(), *(_as_root(agent, path) for path in _extra_folders(agent, settings))):
        roots.setdefault(os.path.realpath(root), root)
    return list(roots.values())


def missing_folders(settings: Settings) -> list[FileProblem]:
    """The folders in the settings where there is nothing to read."""
    problems = []
    for agent in AGENTS.values():
        names = (*agent.folders, *agent.files)
        for folder in _extra_folders(agent, settings):
            if not any(os.path.exists(path) for path, _ in agent.places(_as_root(agent, folder))):
                cause = f"has no `{names[0]}` in it" if os.path.isdir(folder) else "is not a folder"
                problems.append(
                    FileProblem(
                        storable(str(folder), MAX_PATH),
                        f"This is in `agents.{agent.name}.folders`, and {cause}",
                    )
                )
    return problems


def _extra_folders(agent: Agent, settings: Settings) -> list[Path]:
    folders = settings.agents.get(agent.name, AgentSettings()).folders
    return [Path(os.path.expanduser(folder)).absolute() for folder in folders]


def _as_root(agent: Agent, folder: Path) -> Path:
    """The root that a setting means. People name the inner folder, such as `projects`, just as often."""
    is_inner = folder.name in (*agent.folders, *agent.files) and not os.path.exists(folder / folder.name)
    return folder.parent if is_inner else folder


def find(paths: Sequence[SearchPath], changed: Collection[str] | None = None) -> Found:
    """Every transcript, or only those at or under the changed paths."""
    search = _Search()
    for searched in paths:
        search.walk(searched, [str(searched.path)] if changed is None else _changed_below(searched, changed))
    if changed is None:
        for name, root in dict.fromkeys((searched.agent.name, searched.root) for searched in paths):
            search.look_for_other_layouts(AGENTS[name], root)
    return Found(sorted(search.found.values()), search.problems, search.strays)


def not_understood(path: str, agent: str, since: int, mtime_ns: int) -> UnreadFile:
    """A file or folder in a format that no reader knows, with work from that minute until its last change."""
    until = clamped(milliseconds(mtime_ns) // MINUTE)
    return UnreadFile(
        path,
        "This release doesn't read its format: upgrade Minutebook, or move it away",
        agent,
        (min(since, until), until + 1),
    )


def unread_in(file: Transcript, state: State) -> list[UnreadFile]:
    """The parts of a file whose work its reader couldn't count."""
    if state.not_understood_since is not None:
        return [not_understood(file.name, file.agent, state.not_understood_since, file.mtime_ns)]
    cause = "Some of its chats have no times"
    spans = join(state.timeless.values(), MINUTES_A_DAY)
    return [UnreadFile(file.name, cause, file.agent, span, int(span == spans[0])) for span in spans]


def _start_of_stray(agent: Agent, name: str, path: str) -> int | None:
    """When the work began in a file that no reader takes, if it looks like a transcript.

    Agents keep much other JSON, some with messages in it. So a document needs a transcript's name.
    """
    stem, ending = os.path.splitext(name)
    if ending in _COMPRESSED:
        is_only_copy = agent.kind_of(stem) and not os.path.exists(path.removesuffix(ending))
        return 0 if is_only_copy else None
    is_renamed = ending == ".json" and "." not in os.path.basename(stem) and agent.kind_of(f"{stem}.jsonl")
    return conversation_start(Path(path)) if ending in _LINES_OF_JSON or is_renamed else None


def _changed_below(top: SearchPath, changed: Collection[str]) -> list[str]:
    """The changed paths at or below this one. A change to a companion counts as a change to its file."""
    candidates = set(changed)
    for own_ending, its_ending in filter(None, (kind.companion for kind in top.agent.kinds)):
        candidates |= {
            path.removesuffix(its_ending) + own_ending for path in changed if path.endswith(its_ending)
        }
    folder = os.path.join(top.path, "")
    return [path for path in candidates if os.path.join(path, "").startswith(folder)]


class _Search:
    def __init__(self) -> None:
        self.found: dict[str, Transcript] = {}
        self.problems: list[FileProblem] = []
        self.strays: list[UnreadFile] = []
        # Links may form a loop.
        self._visited: set[tuple[str, int, int]] = set()

    def walk(self, top: SearchPath, paths: list[str]) -> None:
        prefix_length = len(os.path.join(top.root, ""))
        pointer = top.pointer if paths else None
        while paths:
            path = paths.pop()
            name = path[prefix_length:].replace(os.sep, "/")
            kind = top.agent.kind_of(name)
            try:
                status = os.stat(path)
                if stat.S_ISDIR(status.st_mode):
                    paths += self._entries(top.agent, path, status)
                elif kind:
                    self.found[path] = _transcript(top.agent, kind, path, status, pointer)
                elif stat.S_ISREG(status.st_mode):
                    self._note_stray(top.agent, path, status, _start_of_stray(top.agent, name, path))
            except (FileNotFoundError, NotADirectoryError):
                continue  # agents delete and move their files at any time
            except OSError as error:
                self.problems.append(FileProblem(storable(path, MAX_PATH), error.strerror or str(error)))

    def look_for_other_layouts(self, agent: Agent, root: Path) -> None:
        for folder in agent.unread_folders(root):
            with suppress(OSError):
                if times := [entry.stat() for entry in folder.iterdir()]:
                    self._note_stray(agent, str(folder), max(times, key=lambda status: status.st_mtime_ns), 0)

    def _note_stray(self, agent: Agent, path: str, status: os.stat_result, since: int | None) -> None:
        if since is not None:
            self.strays.append(
                not_understood(storable(path, MAX_PATH), agent.name, since, status.st_mtime_ns)
            )

    def _entries(self, agent: Agent, folder: str, status: os.stat_result) -> list[str]:
        identity = agent.name, status.st_dev, status.st_ino
        if identity in self._visited:
            return []
        self._visited.add(identity)
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries]


def _transcript(
    agent: Agent, kind: FileKind, path: str, status: os.stat_result, pointer: str | None
) -> Transcript:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "Not a regular file")
    size = status.st_size
    mtime_ns = status.st_mtime_ns
    if kind.companion:
        own_ending, its_ending = kind.companion
        with suppress(FileNotFoundError):
            companion = os.stat(path.removesuffix(own_ending) + its_ending)
            size += companion.st_size
            mtime_ns = max(mtime_ns, companion.st_mtime_ns)
    return Transcript(kind.role, path, agent.name, agent.kinds.index(kind), size, mtime_ns, pointer)


_MOST = 100


class RecentFiles:
    """The transcripts that an agent may still hold open. A Mac reports no append to those."""

    def __init__(self) -> None:
        self._by_path: dict[str, Transcript] = {}

    def note(self, found: Iterable[Transcript], now: int) -> None:
        for file in found:
            # One with a companion is a database or a document, which nothing appends to.
            if (
                milliseconds(file.mtime_ns) > now - DAY
                and not AGENTS[file.agent].kinds[file.kind_index].companion
            ):
                self._by_path[file.path] = file
        if len(self._by_path) > _MOST:
            latest = sorted(self._by_path.values(), key=lambda file: file.mtime_ns)[-_MOST:]
            self._by_path = {file.path: file for file in latest}

    def grown(self) -> set[str]:
        """Those whose size has changed since they were last found."""
        found = set()
        for path, file in list(self._by_path.items()):
            try:
                if os.stat(path).st_size != file.size:
                    found.add(path)
            except OSError:
                del self._by_path[path]
        return found
