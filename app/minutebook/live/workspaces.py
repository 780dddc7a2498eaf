"""The workspaces that this process knows, each with its catalog version."""

import uuid
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from os.path import expanduser

from minutebook.common.folders import comparable, normalize_folder, with_parents, workspace_id
from minutebook.errors import InvalidInput, UntrustedWorkspace
from minutebook.protocol import ALL_WORKSPACES, CatalogVersion

# Workspaces that have only ever had live sessions, and have none now.
_MAX_VACANT = 10_000


class UnknownWorkspace(InvalidInput):
    def __init__(self, selector: str) -> None:
        super().__init__(f"No session has the workspace {selector[:200]!r}.", "workspace_mismatch")


@dataclass(eq=False)
class Workspace:
    id: str
    cwd: str
    trusted: bool = True
    generation: str = field(default_factory=lambda: str(uuid.uuid4()))
    revision: int = 0
    stored_revision: int | None = None
    # Its live sessions, in the order in which they came.
    live: dict[str, None] = field(default_factory=dict)

    @property
    def version(self) -> CatalogVersion:
        return CatalogVersion(self.generation, self.revision)

    def require_trust(self) -> "Workspace":
        if not self.trusted:
            raise UntrustedWorkspace(self.cwd)
        return self


class Workspaces:
    def __init__(self, untrusted: Iterable[str] = (), root_of: Callable[[str], str] = str) -> None:
        """`root_of` gives the folder that a worktree or a symbolic link belongs to."""
        self._root_of = root_of
        self.all = Workspace(ALL_WORKSPACES, ALL_WORKSPACES)
        self._untrusted = [_loosely(normalize_folder(expanduser(glob))) for glob in untrusted]
        self._by_id: dict[str, Workspace] = {}
        self._vacant: dict[str, None] = {}

    def __iter__(self) -> Iterator[Workspace]:
        return iter(self._by_id.values())

    def trusts(self, cwd: str) -> bool:
        if not self._untrusted:
            return True
        folders = [*with_parents(normalize_folder(cwd)), *with_parents(self._root_of(cwd))]
        return not any(fnmatchcase(_loosely(folder), glob) for folder in folders for glob in self._untrusted)

    def find(self, selector: str) -> Workspace | None:
        """A workspace by id or by folder, or `-` for all of them."""
        if selector == ALL_WORKSPACES:
            return self.all
        return self._by_id.get(selector) or self._by_id.get(workspace_id(selector))

    def __getitem__(self, selector: str) -> Workspace:
        found = self.find(selector)
        if found is None:
            raise UnknownWorkspace(selector)
        return found

    def ensure(self, cwd: str) -> Workspace:
        key = workspace_id(cwd)
        if key not in self._by_id:
            self._by_id[key] = Workspace(key, normalize_folder(cwd), self.trusts(cwd))
        return self._by_id[key]

    def learn_revision(self, cwd: str, revision: int, *, at_start: bool = False) -> None:
        """Take in the store's own count of changes, whichever process made them."""
        workspace = self.ensure(cwd)
        if workspace.stored_revision is None or revision > workspace.stored_revision:
            workspace.stored_revision = revision
            if not at_start:
                self.changed(workspace)

    def keep_stored(self, ids: Container[str]) -> None:
        """Forget the workspaces that the store once had, and that aren't among these."""
        for workspace in list(self):
            if workspace.stored_revision is not None and workspace.id not in ids:
                self.all.revision += 1
                workspace.stored_revision = None
                if not workspace.live:
                    del self._by_id[workspace.id]

    def changed(self, workspace: Workspace) -> None:
        workspace.revision += 1
        self.all.revision += 1
        self._vacant.pop(workspace.id, None)
        if not workspace.live and workspace.stored_revision is None:
            self._vacant[workspace.id] = None
            if len(self._vacant) > _MAX_VACANT:
                oldest = next(iter(self._vacant))
                del self._vacant[oldest]
                del self._by_id[oldest]


def _loosely(path: str) -> str:
    """A Mac's disk ignores letter case too, and another spelling must not get round a glob."""
    is_on_a_mac = path.lower().startswith(("/users/", "/volumes/"))
    return comparable(path).casefold() if is_on_a_mac else comparable(path)
