"""Session rows: load them, change them in Python, and save what changed."""

from collections.abc import Container, Iterable
from copy import copy
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from minutebook.common.clock import MINUTE
from minutebook.common.folders import normalize_folder, workspace_id
from minutebook.common.ids import is_session_id
from minutebook.common.text import fold
from minutebook.common.values import TitleRank
from minutebook.errors import SessionNotFound
from minutebook.store.db.changes import catalog_changed, ensure_workspaces, pending
from minutebook.store.db.sql import KEYS, by_keys, chunks
from minutebook.store.db.tables import Shelf, activity, search_texts, sessions
from minutebook.timeline.projects import login_of
from minutebook.timeline.work import Work

_MAX_BRANCHES = 20


class SessionRow(Struct, gc=False):
    """The columns of `sessions`, in order. `key` is 0 until the row is saved."""

    key: int
    id: str
    workspace_id: str
    cwd: str
    agent: str
    machine: str
    person: str
    project: str
    branch: str | None = None
    title: str | None = None
    title_rank: int = TitleRank.NONE
    lineage_id: str | None = None
    parent_session_id: str | None = None
    source_type: str | None = None
    source_id: str | None = None
    created_at: int = 0
    last_heartbeat_at: int = 0
    last_activity_at: int | None = None
    updated_at: int = 0
    ended_at: int | None = None
    had_activity: bool = False
    shelf: int = Shelf.ACTIVE
    pinned_at: int | None = None
    group_id: str | None = None
    color: str | None = None
    agent_title: str | None = None
    agent_title_rank: int = TitleRank.NONE
    branches: str = ""
    pointer: str | None = None
    origin_id: str | None = None
    in_terminal: bool | None = None
    first_swept_minute: int | None = None

    @classmethod
    def new(cls, id: str, cwd: str, agent: str, machine: str, person: str, created_at: int) -> "SessionRow":
        cwd = normalize_folder(cwd)
        row = cls(0, id, workspace_id(cwd), cwd, agent, machine, person, project=cwd)
        row.created_at = row.last_heartbeat_at = row.updated_at = created_at
        return row

    @property
    def login(self) -> str:
        return login_of(self.person, self.machine)

    def rename(self, title: str | None) -> None:
        """Set the user's own title, or with none, show the agent's again."""
        if title:
            self.title = title
            self.title_rank = TitleRank.OWN
        else:
            self.title = self.agent_title
            self.title_rank = self.agent_title_rank

    def set_agent_title(self, title: str | None, rank: int = TitleRank.NONE) -> None:
        self.agent_title = title
        self.agent_title_rank = rank
        if self.title_rank != TitleRank.OWN:
            self.rename(None)

    def add_branch(self, branch: str | None) -> None:
        known = self.branches.splitlines()
        if branch and branch.isprintable() and branch not in known:
            self.branches = "\n".join([*known, branch][-_MAX_BRANCHES:])

    def as_work(self) -> Work:
        """Work without any minutes, on the session's own project."""
        return Work(
            session_id=self.id,
            lineage=self.id,
            agent=self.agent,
            machine=self.machine,
            person=self.person,
            project=self.project,
            root=self.cwd,
            branch=self.branch or "",
        )

    def text_to_search(self) -> str:
        return fold("\n".join(_names(self)))

    def began(self, at: int) -> None:
        """Widen its window, if this is before its start."""
        if at < self.created_at:
            if self.last_heartbeat_at == self.created_at:
                self.last_heartbeat_at = at
            self.created_at = at

    def worked(self, until: int) -> None:
        self.had_activity = True
        if until > self.updated_at:
            self.updated_at = until
            self.undelete()

    def reopen(self, now: int) -> None:
        self.ended_at = None
        self.last_heartbeat_at = max(self.last_heartbeat_at, now)

    def undelete(self) -> None:
        if self.shelf == Shelf.DELETED:
            self.shelf = Shelf.ACTIVE

    def catalog_view(self) -> tuple[object, ...]:
        """Columns that the catalog shows. Changing one raises the workspace's revision."""
        return self.id, self.project, self.title, self.shelf, self.pinned_at, self.group_id, self.color


class WritableSessions(NamedTuple):
    """Which sessions a write may touch: everyone's, or only a member's own and new ones."""

    member: str | None = None
    live_for_others: Container[str] = ()

    def covers(self, session_id: str, stored: SessionRow | None) -> bool:
        if stored is None:
            return session_id not in self.live_for_others
        return self.member in (None, stored.person)


EVERY_SESSION = WritableSessions()


def _names(row: SessionRow) -> list[str]:
    return [row.title or "", row.project, row.branches or row.branch or "", row.id, row.agent]


ACTIVE_MINUTES = select(func.count()).where(activity.c.session_id == sessions.c.key).scalar_subquery()

_LOAD = select(sessions).where(sessions.c.id.in_(KEYS))
_INSERT = insert(sessions).returning(sessions.c.id, sessions.c.key)
_UPDATE = update(sessions).where(sessions.c.key == bindparam("row_key"))


def save_search_texts(connection: Connection, new: list[SessionRow], changed: list[SessionRow]) -> None:
    for keys in chunks([row.key for row in changed]):
        connection.execute(delete(search_texts).where(search_texts.c.session_id.in_(keys)))
    if texts := [{"session_id": row.key, "text": row.text_to_search()} for row in new + changed]:
        connection.execute(insert(search_texts), texts)


class Rows:
    """The session rows that one write works on."""

    def __init__(self, connection: Connection, ids: Iterable[str] = ()) -> None:
        self._connection = connection
        self._rows: dict[str, SessionRow] = {}
        self._stored: dict[int, SessionRow] = {}
        self._worked_through: dict[int, int] = {}
        self.load(ids)

    def load(self, ids: Iterable[str]) -> None:
        wanted = [
            session_id
            for session_id in set(ids)
            if session_id not in self._rows and is_session_id(session_id)
        ]
        for values in by_keys(self._connection, _LOAD, wanted):
            row = SessionRow(*values)
            if row.key not in self._stored:
                self._rows[row.id] = row
                self._stored[row.key] = copy(row)
                self._worked_through[row.key] = row.updated_at // MINUTE

    def stored_through(self, row: SessionRow) -> int:
        """The last minute that may have been stored for it when it was loaded.

        All work moves `updated_at`.
        """
        return self._worked_through.get(row.key, -1)

    def discard(self, row: SessionRow) -> None:
        """Forget a row that the caller has deleted."""
        del self._rows[row.id]

    def get(self, session_id: str) -> SessionRow | None:
        return self._rows.get(session_id)

    def __getitem__(self, session_id: str) -> SessionRow:
        if session_id not in self._rows:
            raise SessionNotFound(session_id)
        return self._rows[session_id]

    def add(self, row: SessionRow) -> SessionRow:
        self._rows[row.id] = row
        return row

    def change_id(self, row: SessionRow, session_id: str) -> None:
        del self._rows[row.id]
        row.id = session_id
        self.add(row)

    def save(self) -> None:
        new = [row for row in self._rows.values() if not row.key]
        changed = [row for row in self._rows.values() if row.key and row != self._stored[row.key]]
        for row in new + changed:
            row.add_branch(row.branch)
        visible = [row for row in changed if row.catalog_view() != self._stored[row.key].catalog_view()]
        worked = [row for row in changed if row.updated_at != self._stored[row.key].updated_at]
        self._update(changed)
        self._insert(new)
        renamed = [row for row in changed if _names(row) != _names(self._stored[row.key])]
        save_search_texts(self._connection, new, changed=renamed)
        pending(self._connection).worked.update(row.id for row in new + worked)
        catalog_changed(self._connection, (row.workspace_id for row in new + visible))
        self._stored.update((row.key, copy(row)) for row in new + changed)

    def _insert(self, rows: list[SessionRow]) -> None:
        if not rows:
            return
        ensure_workspaces(self._connection, (row.cwd for row in rows))
        values = [asdict(row) for row in rows]
        for columns in values:
            del columns["key"]
        for session_id, key in self._connection.execute(_INSERT, values):
            self._rows[session_id].key = key

    def _update(self, rows: list[SessionRow]) -> None:
        # Naming only the columns that changed spares the indexes on the others.
        names = {
            name
            for row in rows
            for name in SessionRow.__struct_fields__
            if getattr(row, name) != getattr(self._stored[row.key], name)
        }
        if names:
            values = [{"row_key": row.key, **{name: getattr(row, name) for name in names}} for row in rows]
            self._connection.execute(_UPDATE, values)
