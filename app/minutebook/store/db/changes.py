"""What a transaction changed, for those who wait on the catalog."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select, update

from minutebook.common.folders import workspace_id
from minutebook.store.db.sql import KEYS, by_keys, dialect_insert, is_sqlite, upsert
from minutebook.store.db.tables import workspaces

# This row is no workspace. Its revision rises whenever one is removed, and new ones count on from there.
_REMOVALS = "-"
_c = workspaces.c


class WorkspaceRow(NamedTuple):
    id: str
    cwd: str
    revision: int


class ChangeCount(NamedTuple):
    """A count that differs after any change to the catalog."""

    removals: int
    revisions: int


@dataclass
class Changes:
    workspaces: dict[str, WorkspaceRow] = field(default_factory=dict)
    worked: set[str] = field(default_factory=set)


_REMOVAL_COUNT = func.coalesce(
    select(_c.revision).where(_c.id == _REMOVALS).correlate(None).scalar_subquery(), 0
)
_COUNT = select(_REMOVAL_COUNT, func.coalesce(func.sum(_c.revision), 0)).select_from(workspaces)
_RAISE_REVISION = (
    update(workspaces).where(_c.id.in_(KEYS)).values(revision=_c.revision + 1).returning(workspaces)
)


def pending(connection: Connection) -> Changes:
    changes: Changes = connection.info.setdefault("changes", Changes())
    return changes


def ensure_workspaces(connection: Connection, folders: Iterable[str]) -> None:
    rows = [{"id": workspace_id(folder), "cwd": folder} for folder in set(folders)]
    statement = dialect_insert(workspaces, is_sqlite(connection)).values(revision=_REMOVAL_COUNT)
    connection.execute(statement.on_conflict_do_nothing(), rows)


def catalog_changed(connection: Connection, workspace_ids: Iterable[str]) -> None:
    for row in by_keys(connection, _RAISE_REVISION, sorted(set(workspace_ids))):
        pending(connection).workspaces[row.id] = WorkspaceRow(*row)


def remove_workspace(connection: Connection, key: str) -> None:
    revision = connection.execute(delete(workspaces).where(_c.id == key).returning(_c.revision)).scalar_one()
    removals = connection.execute(select(_REMOVAL_COUNT)).scalar_one()
    upsert(connection, workspaces, [{"id": _REMOVALS, "cwd": "", "revision": max(revision, removals) + 1}])


def since(connection: Connection, seen: ChangeCount | None) -> tuple[ChangeCount, list[WorkspaceRow] | None]:
    """Count all catalog changes, and list the workspaces unless that count is the one seen."""
    count = ChangeCount(*map(int, connection.execute(_COUNT).one()))
    if count == seen:
        return count, None
    return count, [
        WorkspaceRow(*row) for row in connection.execute(select(workspaces).where(_c.id != _REMOVALS))
    ]
