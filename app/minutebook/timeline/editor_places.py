"""Which project editor time belongs to. It takes its names from the agents' folders, and gives them none."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from minutebook.common.folders import is_absolute, last_segment, project_folder
from minutebook.timeline.projects import Naming, ProjectMap, Root, login_of, person_of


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
    def __init__(self, places: Collection[EditorPlace], projects: ProjectMap) -> None:
        self._places = places
        self._projects = projects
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
        root, naming = self._projects.place(place.login, place.project, place.root)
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
