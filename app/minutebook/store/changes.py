"""What a transaction changed, for those who wait on the catalog."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select, update

from minutebook.store.sql import chunks, dialect_insert, is_sqlite
from minutebook.store.tables import workspaces
from minutebook.values import workspace_id


class Workspace(NamedTuple):
    id: str
    cwd: str
    revision: int


@dataclass
class Changes:
    workspaces: dict[str, Workspace] = field(default_factory=dict)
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
            pending(connection).workspaces[row.id] = Workspace._make(row)


_COUNT = select(func.coalesce(func.sum(workspaces.c.revision), 0))


def since(connection: Connection, seen: int | None) -> tuple[int, list[Workspace]]:
    """Count all catalog changes, and list the workspaces unless that count is the one seen."""
    count = int(connection.scalar(_COUNT) or 0)
    return count, [] if count == seen else [*map(Workspace._make, connection.execute(select(workspaces)))]
