"""Which client each project belongs to.

That follows from the project's name and from all the roots that one person had. It never follows from a
range, nor from another person's folders.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, lru_cache
from glob import escape
from itertools import accumulate
from os.path import expanduser
from shlex import quote
from typing import NamedTuple

from minutebook.billing.terms import ticket_keys
from minutebook.common.folders import Fit, comparable, fit_text, spelling
from minutebook.models import ClientTerms
from minutebook.timeline.projects import ProjectMap, Root, person_of
from minutebook.timeline.work import Work

# Stands for a person who has no root, so that only a project's name decides.
ANYONE = ""
_FROM_HOME = re.compile(r"~($|[/\\])")


class Tie(NamedTuple):
    clients: set[str]
    message: str
    # Whether it is a tie for all who have the project.
    is_everyones: bool


class Clients:
    def __init__(
        self,
        terms: Mapping[str, ClientTerms],
        projects: ProjectMap,
        more_projects: Collection[str] = (),
        editor_roots: Mapping[str, Collection[Root]] | None = None,
    ) -> None:
        """`more_projects` are those that only corrections name.

        `editor_roots` count only for editor time, in a project of which the person's agents know no root.
        """
        self.editor_roots = editor_roots or {}
        self.terms = terms
        self.projects = projects
        self._more_projects = more_projects
        self._best_globs: dict[tuple[str, str, bool], dict[str, str]] = {}

    def client_of(self, project: str, person: str, in_editor: bool = False) -> str | None:
        """The client of a person's project, or None if it has none or several match equally well."""
        matching = self._matching(project, person, in_editor)
        return next(iter(matching)) if len(matching) == 1 else None

    def billed_as(self, project: str, person: str) -> str:
        """The name that a project is billed under: its client's, or else its own."""
        return self.client_of(project, person) or project

    def of_work(self, work: Work) -> str:
        return self.assigned(work) or work.project

    def ticket_keys_of(self, work: Work) -> tuple[str, ...]:
        """The prefixes that its client lists, which make a ticket in any letter case."""
        return ticket_keys(self.terms.get(self.of_work(work)))

    def assigned(self, work: Work) -> str | None:
        """The client that is billed this work, if there is one."""
        if work.bound_to and not work.billed_to and self._may_keep(work.bound_to, work):
            return work.bound_to
        return work.billed_to or self.client_of(work.project, work.person, bool(work.saves))

    def _may_keep(self, client: str, work: Work) -> bool:
        """Whether a client's globs still fit a project, and no other client has been given it by name."""
        project = work.project
        if client not in self.terms or project in self.terms:
            return False
        roots = [root for root in self.roots_of(project) if person_of(root.login) == work.person]
        best = self._matching(project, work.person, bool(work.saves))
        is_named = any(self._fit(glob, project, roots) == Fit.NAMES_PROJECT for glob in best.values())
        return not is_named and any(self._fit(glob, project, roots) for glob in self.terms[client].projects)

    def people_of(self, project: str) -> set[str]:
        """Those who have a root of the project."""
        return {person_of(root.login) for root in self.projects.roots.get(project, ())}

    def tie(self, project: str, person: str, for_member: bool = False, in_editor: bool = False) -> Tie | None:
        """The clients that match a project equally well, if several do. A member isn't told their set-up."""
        matching = self._matching(project, person, in_editor)
        if len(matching) < 2:
            return None
        others = self.people_of(project) - {person}
        is_everyones = all(len(self._matching(project, other)) > 1 for other in others)
        if for_member:
            text = f"The project {project!r} matches several clients. An admin must choose one."
            return Tie(set(matching), text, is_everyones)
        whose = "" if is_everyones else f" of {person!r}"
        names = " and ".join(f"{name!r} (by {glob!r})" for name, glob in matching.items())
        message = (
            f"The project {project!r}{whose} matches the clients {names}, so it is billed to none of them. "
            f"Name it exactly for one, with `minutebook client set NAME --project {quote(project)}`."
        )
        return Tie(set(matching), message, is_everyones)

    def doubt(self, project: str, people: Collection[str], for_member: bool = False) -> str | None:
        """Why these people's project has no one client: they differ, or several clients tie."""
        clients = {person: self.client_of(project, person) for person in sorted(people)}
        if len(set(clients.values())) > 1:
            each = ", ".join(
                f"{repr(client) if client else 'no client'} for {person!r}"
                for person, client in clients.items()
            )
            return (
                f"People's folders give the project {project!r} different clients: {each}. "
                "To settle it for all, name it exactly in one client's `projects`."
            )
        ties = filter(None, (self.tie(project, person, for_member) for person in clients))
        return next((tie.message for tie in ties), None)

    def doubts(self) -> list[str]:
        found = (
            self.doubt(project, self.people_of(project) or {ANYONE}) for project in self.known_projects()
        )
        return list(filter(None, found))

    def known_projects(self) -> list[str]:
        return sorted({*self.projects.roots, *self._more_projects, *self.editor_roots})

    def _matching(self, project: str, person: str, in_editor: bool = False) -> dict[str, str]:
        """The clients that fit it best, each with the glob that does."""
        key = project, person, in_editor
        if key not in self._best_globs:
            roots = [root for root in self.projects.roots.get(project, ()) if person_of(root.login) == person]
            if in_editor and not roots:
                roots = [
                    root for root in self.editor_roots.get(project, ()) if person_of(root.login) == person
                ]
            text = _searchable(project, roots)
            fits = [
                (self._fit(glob, project, roots), name, glob)
                for needle, name, glob in self._globs
                if needle in text
            ]
            best = max((fit for fit, _, _ in fits), default=Fit.NONE)
            matching = {name: glob for fit, name, glob in fits if fit and fit == best}
            # A project that is named like a client is that client's, unless just one other names it exactly.
            if project in self.terms and (best < Fit.NAMES_PROJECT or len(matching) > 1):
                matching = {project: project}
            self._best_globs[key] = matching
        return self._best_globs[key]

    @cached_property
    def _globs(self) -> list[tuple[str, str, str]]:
        """Every glob, after its needle and its client's name."""
        return [(_needle(glob), name, glob) for name, own in self.terms.items() for glob in own.projects]

    def roots_of(self, project: str) -> Collection[Root]:
        return self.projects.roots.get(project) or self.editor_roots.get(project, ())

    def problems(self, client_name: str | None = None) -> list[str]:
        """Name the clients whose globs match nothing, and the globs that miss only by letter case."""
        found = []
        known = self.known_projects()
        haystack = _Haystack({project: _searchable(project, self.roots_of(project)) for project in known})
        for name, client in self.terms.items():
            if client_name not in (None, name) or not client.projects:
                continue
            candidates = {glob: haystack.find(_needle(glob)) for glob in client.projects}
            matched = {
                project
                for glob in client.projects
                for project in candidates[glob]
                if self._fit(glob, project, self.roots_of(project))
            }
            if name in known:
                matched.add(name)
            if not matched:
                globs = ", ".join(map(repr, client.projects))
                found.append(
                    f"The client {name!r} matches no project: nothing was ever recorded under {globs}."
                )
            for glob in client.projects:
                missed = (
                    candidate
                    for candidate in candidates[glob]
                    if candidate not in matched
                    and self._fit(glob, candidate, self.roots_of(candidate), str.casefold)
                )
                if project := next(missed, None):
                    found.append(f"{glob!r} of the client {name!r} misses {project!r} only by letter case.")
        return found

    def _fit(self, glob: str, project: str, roots: Collection[Root], fold: Callable[[str], str] = str) -> Fit:
        best = Fit.NONE
        for login in {root.login for root in roots} or {""}:
            for pattern in self._spell_out(glob, login):
                if fold(pattern) == fold(project):
                    return Fit.NAMES_PROJECT
                for text in (project, *(root.path for root in roots if root.login == login)):
                    best = max(best, fit_text(fold(pattern), fold(text)))
        return best

    def _spell_out(self, glob: str, login: str) -> list[str]:
        """The glob with `~` as each home of that login. Where none is known, it is this machine's."""
        homes = self.projects.homes(login)
        if not (homes and _FROM_HOME.match(glob)):
            return [spelling(expanduser(glob))]
        rest = glob[1:]
        return [
            spelling(escape(home) + (rest.replace("/", "\\") if "\\" in home else rest)) for home in homes
        ]


class _Haystack:
    """Texts by name. They are searched as one, which is far quicker than one by one."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._names = list(texts)
        self._ends = list(accumulate(map(len, texts.values())))
        self._text = "".join(texts.values())

    def find(self, needle: str) -> list[str]:
        """The names of the texts that may have it, in order."""
        found = []
        at = 0
        while 0 <= (at := self._text.find(needle, at)) < len(self._text):
            index = bisect_right(self._ends, at)
            found.append(self._names[index])
            at = self._ends[index]
        return found


def _searchable(project: str, roots: Collection[Root]) -> str:
    return (
        "".join(f"{text}\n" for text in (project, *(root.path for root in roots)))
        .replace("\\", "/")
        .casefold()
    )


@lru_cache(maxsize=4096)
def _needle(glob: str) -> str:
    """Plain text that `_searchable` has for every project that this glob fits, in any letter case.

    Looking for it rules out most pairs of a glob and a project, at a small part of a match's cost.
    """
    spelt = comparable(spelling(glob)).replace("\\", "/").casefold()
    # A home folder is only known later, and `..` takes the folder before it away.
    after_home = re.sub(r"^~[^/]*", "", "" if ".." in spelt else spelt.partition("[")[0])
    return max((run.strip("/") for run in re.findall(r"(?:[a-z0-9_-]+/?)+", after_home)), key=len, default="")
