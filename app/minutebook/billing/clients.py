"""Which client each project belongs to. That follows from all its roots, and never from a range."""

import re
from collections.abc import Callable, Mapping
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from glob import escape
from os.path import expanduser

from minutebook.common.folders import is_absolute, normalize_folder
from minutebook.config.settings import ClientSettings
from minutebook.errors import InvalidInput
from minutebook.timeline.projects import ProjectMap

_FROM_HOME = re.compile(r"~($|[/\\])")


class _Fit(IntEnum):
    """How well one of a client's `projects` fits a project. The best fit wins."""

    NONE = 0
    GLOB = 1
    NAMES_ROOT = 2
    NAMES_PROJECT = 3


class Clients:
    def __init__(self, settings: Mapping[str, ClientSettings], projects: ProjectMap) -> None:
        self.settings = settings
        self._projects = projects
        self._client_of: dict[str, str | None] = {}

    def client_of(self, project: str) -> str | None:
        if project not in self._client_of:
            self._client_of[project] = self._choose(project)
        return self._client_of[project]

    def _choose(self, project: str) -> str | None:
        fits = {
            name: max((self._fit(glob, project) for glob in client.projects), default=_Fit.NONE)
            for name, client in self.settings.items()
        }
        best = max(fits.values(), default=_Fit.NONE)
        if best is _Fit.NONE:
            return project if project in self.settings else None
        matching = [name for name, fit in fits.items() if fit == best]
        if len(matching) > 1:
            raise InvalidInput(
                f"The project {project!r} matches the clients {' and '.join(map(repr, matching))}. "
                "Change their `projects` so that only one does.",
                "ambiguous_client",
            )
        return matching[0]

    def problems(self, only: str | None = None) -> list[str]:
        """Name the clients whose globs match nothing, and the globs that miss only by letter case."""
        found = []
        known = sorted(self._projects.roots)
        for name, client in self.settings.items():
            if only not in (None, name) or not client.projects:
                continue
            matched = {
                project for project in known if any(self._fit(glob, project) for glob in client.projects)
            }
            if not matched and name not in known:
                globs = ", ".join(map(repr, client.projects))
                found.append(
                    f"The client {name!r} matches no project: nothing was ever recorded under {globs}."
                )
            for glob in client.projects:
                missed = (
                    each for each in known if each not in matched and self._fit(glob, each, str.casefold)
                )
                if project := next(missed, None):
                    found.append(f"{glob!r} of the client {name!r} misses {project!r} only by letter case.")
        return found

    def _fit(self, glob: str, project: str, fold: Callable[[str], str] = str) -> _Fit:
        roots = self._projects.roots.get(project, set())
        best = _Fit.NONE
        for machine in {root.machine for root in roots} or {""}:
            for pattern in self._spell_out(glob, machine):
                if fold(pattern) == fold(project):
                    return _Fit.NAMES_PROJECT
                for text in (project, *(root.path for root in roots if root.machine == machine)):
                    best = max(best, _fit_text(fold(pattern), fold(text)))
        return best

    def _spell_out(self, glob: str, machine: str) -> list[str]:
        """`~` is that machine's own home. Where that isn't known, it is this machine's."""
        homes = self._projects.homes(machine)
        if not (homes and _FROM_HOME.match(glob)):
            return [_spelling(expanduser(glob))]
        rest = glob[1:]
        return [
            _spelling(escape(home) + (rest.replace("/", "\\") if "\\" in home else rest)) for home in homes
        ]


@lru_cache(maxsize=1024)
def _spelling(glob: str) -> str:
    """As roots are spelt, except that a glob may go on past a worktree's folder."""
    glob = normalize_folder(glob)
    return glob[0].upper() + glob[1:] if is_absolute(glob) else glob


def _fit_text(pattern: str, text: str) -> _Fit:
    # `X/*` also matches `X`.
    top = pattern[:-2] if pattern.endswith(("/*", "\\*")) else pattern
    if text in (pattern, top):
        return _Fit.NAMES_ROOT
    return _Fit.GLOB if fnmatchcase(text, pattern) or fnmatchcase(text, top) else _Fit.NONE
