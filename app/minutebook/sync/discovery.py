"""Find the agents' transcripts."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.base import Agent, Role
from minutebook.values import MAX_PATH, storable


class Transcript(NamedTuple):
    role: Role
    path: str
    agent: str
    size: int
    mtime_ns: int

    @property
    def name(self) -> str:
        """The path as it is stored and shown."""
        return storable(self.path, MAX_PATH)


class FileProblem(Struct):
    path: str
    error: str

    def __str__(self) -> str:
        return f"{self.path}: {self.error}"


def places() -> list[tuple[Agent, Path]]:
    return [(agent, agent.home() / place) for agent in AGENTS.values() for place in agent.places]


def find(changed: Iterable[str] | None = None) -> tuple[list[Transcript], list[FileProblem]]:
    """Every transcript, or only those at or under these paths, in the order to read them."""
    found: dict[str, Transcript] = {}
    problems: list[FileProblem] = []
    for agent, place in places():
        starts = (
            [str(place)]
            if changed is None
            else [each for each in changed if Path(each).is_relative_to(place)]
        )
        _search(agent, starts, found, problems)
    return sorted(found.values()), problems


def _search(
    agent: Agent, paths: list[str], found: dict[str, Transcript], problems: list[FileProblem]
) -> None:
    prefix = len(os.path.join(agent.home(), ""))
    visited = set()  # links may form a loop
    while paths:
        path = paths.pop()
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                if (identity := (status.st_dev, status.st_ino)) not in visited:
                    visited.add(identity)
                    with os.scandir(path) as entries:
                        paths += [each.path for each in entries if ".json" in each.name or each.is_dir()]
            elif (role := agent.role(path[prefix:].replace(os.sep, "/"))) is not None:
                if not stat.S_ISREG(status.st_mode):
                    raise OSError(0, "Not a regular file")
                found[path] = Transcript(role, path, agent.name, status.st_size, status.st_mtime_ns)
        except (FileNotFoundError, NotADirectoryError):
            continue  # agents delete and move their files at any time
        except OSError as error:
            problems.append(FileProblem(storable(path, MAX_PATH), error.strerror or str(error)))
