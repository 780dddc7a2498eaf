"""Which project a minute belongs to, from all that is known of each person's folders on each machine.

A minute that was recorded with a repository's name keeps it. One that has only a folder is traced to a root,
and takes the name that this root has there. `docs/reference/time.md` has the rules in full.
"""

import hashlib
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from minutebook.common.folders import is_absolute, is_within, last_segment, project_folder, with_parents
from minutebook.timeline.minute_sets import MinuteSet, Span, join
from minutebook.timeline.work import Work

# Gemini CLI once named a folder only by its SHA-256.
_HASHED = re.compile(r"[0-9a-f]{64}")
# For a machine that hasn't said where its home is, or has several people's.
_USUAL_HOME = re.compile(r"/root|/(home|Users)(/[^/]+)?|[A-Z]:[/\\]Users([/\\][^/\\]+)?")


def login_of(person: str, machine: str) -> str:
    """One person on one machine. Two people's machines may have the same name, and the same paths."""
    return f"{person}\n{machine}"


def person_of(login: str) -> str:
    return login.partition("\n")[0]


class Folder(NamedTuple):
    """A folder. `project` is a repository's name, the folder that it is a link to, or the same as `path`."""

    login: str
    path: str
    project: str
    is_repository: bool = False


class Root(NamedTuple):
    login: str
    path: str


class Whereabouts:
    """The folders of one session."""

    def __init__(self) -> None:
        self.began_in: set[str] = set()
        # By path. A session that a client started may have another machine than its transcript.
        self.logins: dict[str, str] = {}

    def add(self, folder: Folder, began: bool) -> None:
        self.logins[folder.path] = folder.login
        if began:
            self.began_in.add(folder.path)


def is_only_a_folder(project: str) -> bool:
    return is_absolute(project) or _HASHED.fullmatch(project) is not None


def has_a_name(project: str, folder: str) -> bool:
    """Whether minutes were recorded with a name. They keep it, whatever else is known of the folder."""
    return project != folder and not is_absolute(project)


class ProjectMap:
    def __init__(self, folders: Mapping[int, Folder], homes: Iterable[tuple[str, str]] = ()) -> None:
        """`folders` is by id, and `homes` has logins with their home folders."""
        self.folders = folders
        self._homes: defaultdict[str, set[str]] = defaultdict(set)
        for login, path in homes:
            self._homes[login].add(path)
        self._repositories: set[Root] = set()
        self._links: dict[Root, str] = {}
        # For each root, its names, each with the times at which it was seen.
        self._names: defaultdict[Root, dict[str, list[Span]]] = defaultdict(dict)
        self._traced: dict[tuple[str, str, frozenset[str]], Root] = {}
        for folder in sorted(folders.values()):
            self._learn(folder)

    def _learn(self, folder: Folder) -> None:
        root = _root(folder)
        if folder.is_repository:
            self._repositories.add(root)
        if folder.project == folder.path:
            return
        if not is_absolute(folder.project):
            self._names[root][folder.project] = []
        elif project_folder(folder.project) != root.path:
            self._links[root] = project_folder(folder.project)

    def contested_folder_ids(self) -> list[int]:
        """The folders whose path has had several names. Only for them does `add_time` matter."""
        contested = {root for root, names in self._names.items() if len(names) > 1}
        if not contested:
            return []
        return [key for key, folder in self.folders.items() if _root(folder) in contested]

    def add_time(self, folder_id: int, span: Span) -> None:
        folder = self.folders[folder_id]
        seen = self._names[_root(folder)].get(folder.project)
        if seen is not None:
            seen.append(span)

    def homes(self, login: str) -> set[str]:
        return self._homes.get(login, set())

    def is_home(self, root: Root) -> bool:
        """Whether this is a home folder, or a folder above one."""
        is_known = any(is_within(home, root.path) for home in self.homes(root.login))
        return is_known or _USUAL_HOME.fullmatch(root.path) is not None

    def assign(self, work: Work, session: Whereabouts) -> list[Work]:
        """Give the work its real project and root. A root that had several names splits it."""
        login = session.logins.get(work.root) or login_of(work.person, work.machine)
        root, naming = self.place(login, work.project, work.root, session.began_in)
        if len(naming.names) == 1:
            (work.project,) = naming.names
            work.root = root
            return [work]
        by_name = naming.split(work.every_minute)
        return [replace(work.cut(own.__and__), project=name, root=root) for name, own in by_name.items()]

    def place(
        self, login: str, project: str, folder: str, began_in: Collection[str] = ()
    ) -> tuple[str, "Naming"]:
        """The root of minutes that were recorded with this project and folder, and what to call them."""
        if has_a_name(project, folder):
            return project_folder(folder), Naming({project: []})
        key = login, project, frozenset(began_in)
        if key not in self._traced:
            self._traced[key] = self._trace(*key)
        root = self._traced[key]
        return root.path, Naming(self._names.get(root) or {root.path: []})

    def name_of(self, login: str, folder: str, minute: int) -> str:
        _, naming = self.place(login, folder, folder)
        return naming.at(minute)

    def dependents(self, folder_id: int) -> list[int]:
        """The folders without a name of their own that may be traced or named through this one."""
        fact = self.folders[folder_id]
        top = _root(fact)
        hashed = hashlib.sha256(top.path.encode()).hexdigest()
        says_something = fact.is_repository or fact.project != fact.path
        found = []
        for key, folder in self.folders.items():
            if key == folder_id or folder.login != top.login or not is_only_a_folder(folder.project):
                continue
            traced = self._trace(folder.login, folder.project, ())
            goes_through = top in (traced, _root(folder))
            if folder.path == hashed or (says_something and goes_through):
                found.append(key)
        return found

    @cached_property
    def roots(self) -> dict[str, set[Root]]:
        """Every project that was ever stored, with all its roots."""
        found: defaultdict[str, set[Root]] = defaultdict(set)
        for folder in self.folders.values():
            path, naming = self.place(folder.login, folder.project, folder.path)
            for name in naming.names:
                found[name].add(Root(folder.login, path))
                if _root(folder) in self._links:
                    found[name].add(_root(folder))
        return dict(found)

    def _trace(self, login: str, folder: str, began_in: Collection[str]) -> Root:
        """The nearest repository, or else the topmost folder in which the session began, or else itself."""
        own = self._real(login, folder)
        if own in self._repositories or own in self._names:
            return own
        above = [Root(login, path) for path in with_parents(own.path)][1:]
        above = [root for root in above if not self.is_home(root)]
        for root in above:
            if root in self._repositories:
                return self._real(*root)
        beginnings = {self._real(login, path) for path in began_in}
        return next((root for root in reversed(above) if root in beginnings), own)

    def _real(self, login: str, folder: str) -> Root:
        if _HASHED.fullmatch(folder):
            folder = self._by_hash.get(Root(login, folder), folder)
        root = Root(login, project_folder(folder))
        return Root(login, self._links.get(root, root.path))

    @cached_property
    def _by_hash(self) -> dict[Root, str]:
        found = {}
        for folder in self.folders.values():
            for path in with_parents(folder.path):
                found[Root(folder.login, hashlib.sha256(path.encode()).hexdigest())] = path
        return found


class Naming:
    """The names that a root has had, each with the times at which it was seen."""

    def __init__(self, names: Mapping[str, Sequence[Span]]) -> None:
        self.names = names

    def at(self, minute: int) -> str:
        """The name that was seen nearest in time."""
        if len(self.names) == 1:
            return next(iter(self.names))
        return min(self.names, key=lambda name: (self._distance(name, minute), name))

    def split(self, minutes: MinuteSet) -> dict[str, MinuteSet]:
        if len(self.names) == 1:
            return dict.fromkeys(self.names, minutes)
        by_name: defaultdict[str, list[Span]] = defaultdict(list)
        for span in minutes.spans():
            for minute in range(*span):
                by_name[self.at(minute)].append((minute, minute + 1))
        return {name: MinuteSet.of(spans) for name, spans in by_name.items()}

    def _distance(self, name: str, minute: int) -> float:
        seen = self._joined[name]
        after = bisect_right(seen, minute, key=lambda span: span[0])
        nearby = seen[max(after - 1, 0) : after + 1]
        return min((max(start - minute, minute - end + 1, 0) for start, end in nearby), default=math.inf)

    @cached_property
    def _joined(self) -> dict[str, list[Span]]:
        return {name: join(spans) for name, spans in self.names.items()}


def _root(folder: Folder) -> Root:
    return Root(folder.login, project_folder(folder.path))


class EditorPlace(NamedTuple):
    """`project` is a repository's name or the root. Without a root, it is what the editor said."""

    person: str
    machine: str
    project: str
    root: str
    branch: str
    by_heartbeats: bool

    @property
    def login(self) -> str:
        return login_of(self.person, self.machine)


class EditorNames:
    """Which project editor time belongs to. It takes names from the agents' folders, and gives them none."""

    def __init__(self, places: Collection[EditorPlace], projects: ProjectMap) -> None:
        self._places = places
        self.projects = projects
        # By person and root. An editor may call a machine by another name than its sync does.
        self._names: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for project, roots in projects.roots.items() if places else ():
            for root in roots:
                self._names[person_of(root.login), root.path].add(project)
        for place in places:
            if place.root:
                self._names[place.person, project_folder(place.root)].add(place.project)

    def of(self, place: EditorPlace) -> tuple[str, Naming]:
        """Its root, and what to call its minutes."""
        if not place.root:
            name = self._by_folder_name(place)
            return name, Naming({name: []})
        root, naming = self.projects.place(place.login, place.project, place.root)
        named = _without_folders(self._names.get((place.person, root), ()))
        return root, Naming({named.pop(): []}) if root in naming.names and len(named) == 1 else naming

    def _by_folder_name(self, place: EditorPlace) -> str:
        """The person's one project whose root has the name that the editor gave, or else that name."""
        alike = {
            name
            for (person, root), names in self._names.items()
            if person == place.person and last_segment(root) == place.project
            for name in _without_folders(names) or {root}
        }
        return alike.pop() if len(alike) == 1 else place.project

    def roots(self) -> dict[str, set[Root]]:
        """Every project with editor time, with the roots that are known of it."""
        found: defaultdict[str, set[Root]] = defaultdict(set)
        for place in self._places:
            root, naming = self.of(place)
            for name in naming.names:
                found[name].add(Root(place.login, root))
        return dict(found)


def _without_folders(names: Collection[str]) -> set[str]:
    return {name for name in names if not is_absolute(name)}
