"""What a transaction changed, for those who wait on the catalog."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select, update

from minutebook.common.folders import workspace_id
from minutebook.store.sql import chunks, dialect_insert, is_sqlite
from minutebook.store.tables import workspaces


class WorkspaceRow(NamedTuple):
    id: str
    cwd: str
    revision: int


@dataclass
class Changes:
    workspaces: dict[str, WorkspaceRow] = field(default_factory=dict)
    worked: set[str] = field(default_factory=set)


def pending(connection: Connection) -> Changes:
    changes: Changes = connection.info.setdefault("changes", Changes())
    return changes


def ensure_workspaces(connection: Connection, folders: Iterable[str]) -> None:
    rows = [{"id": workspace_id(folder), "cwd": folder, "revision": 0} for folder in set(folders)]
    connection.execute(dialect_insert(workspaces, is_sqlite(connection)).on_conflict_do_nothing(), rows)


_RAISE_REVISION = (
    update(workspaces)
    .where(workspaces.c.id.in_(bindparam("ids", expanding=True)))
    .values(revision=workspaces.c.revision + 1)
    .returning(workspaces)
)


def catalog_changed(connection: Connection, workspace_ids: Iterable[str]) -> None:
    for ids in chunks(sorted(set(workspace_ids))):
        for row in connection.execute(_RAISE_REVISION, {"ids": ids}):
            pending(connection).workspaces[row.id] = WorkspaceRow(row.id, row.cwd, row.revision)


_COUNT = select(func.coalesce(func.sum(workspaces.c.revision), 0))


def since(connection: Connection, seen: int | None) -> tuple[int, list[WorkspaceRow]]:
    """Count all catalog changes, and list the workspaces unless that count is the one seen."""
    count = int(connection.scalar(_COUNT) or 0)
    if count == seen:
        return count, []
    return count, [WorkspaceRow(*row) for row in connection.execute(select(workspaces))]
