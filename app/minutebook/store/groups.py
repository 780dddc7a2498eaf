"""A workspace's named groups of sessions."""

import re
import uuid
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from minutebook.clock import format_instant
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.protocol import Group
from minutebook.store.changes import catalog_changed, ensure_workspaces
from minutebook.store.tables import groups, sessions, workspaces
from minutebook.values import workspace_id

COLORS = ["red", "orange", "yellow", "green", "blue", "purple"]
_ID = re.compile(r"[0-9a-f-]{36}")
_c = groups.c
_GROUPS = select(
    _c.id, workspaces.c.cwd, _c.name, _c.color, _c.position, _c.created_at, _c.updated_at
).join_from(groups, workspaces)


def within(connection: Connection, workspace: str | None, *conditions: Any) -> list[Group]:
    """The groups of the workspace with this id, or of all."""
    own = [] if workspace is None else [_c.workspace_id == workspace]
    rows = connection.execute(_GROUPS.where(*own, *conditions).order_by(_c.position, _c.created_at, _c.id))
    return [
        Group(key, cwd, name, color, order, format_instant(created_at), format_instant(updated_at))
        for key, cwd, name, color, order, created_at, updated_at in rows
    ]


def require(connection: Connection, workspace: str | None, group_id: str, field: str = "groupId") -> Group:
    if not (_ID.fullmatch(group_id) and (found := within(connection, workspace, _c.id == group_id))):
        raise NotFound(f"This workspace has no group {group_id[:100]!r}.", "group_not_found", field=field)
    return found[0]


def create(connection: Connection, cwd: str, name: str, color: str, now: int) -> Group:
    workspace, group_id = workspace_id(cwd), str(uuid.uuid4())
    values = _checked(connection, workspace, group_id, name, color)
    ensure_workspaces(connection, [cwd])
    last = connection.scalar(select(func.max(_c.position)).where(_c.workspace_id == workspace))
    values |= {"id": group_id, "workspace_id": workspace, "position": 0 if last is None else last + 1}
    connection.execute(insert(groups).values(**values, created_at=now, updated_at=now))
    catalog_changed(connection, [workspace])
    return require(connection, workspace, group_id)


def change(
    connection: Connection,
    workspace: str,
    group_id: str,
    now: int,
    *,
    name: str | None,
    color: str | None,
    order: int | None,
) -> Group:
    old = require(connection, workspace, group_id)
    name, color = old.name if name is None else name, old.color if color is None else color
    values = _checked(connection, workspace, group_id, name, color)
    position = old.order if order is None else order
    connection.execute(
        update(groups).where(_c.id == group_id).values(**values, position=position, updated_at=now)
    )
    catalog_changed(connection, [workspace])
    return require(connection, workspace, group_id)


def remove(connection: Connection, workspace: str, group_id: str) -> bool:
    try:
        require(connection, workspace, group_id)
    except NotFound:
        return False
    connection.execute(update(sessions).where(sessions.c.group_id == group_id).values(group_id=None))
    connection.execute(delete(groups).where(_c.id == group_id))
    catalog_changed(connection, [workspace])
    return True


def _checked(connection: Connection, workspace: str, group_id: str, name: str, color: str) -> dict[str, Any]:
    name = name.strip()
    if not 1 <= len(name) <= 64 or "\x00" in name:
        raise InvalidInput("A group's name has 1 to 64 characters.", "invalid_group_name", field="name")
    if color not in COLORS and not re.fullmatch(r"#[0-9a-fA-F]{6}", color):
        allowed = ", ".join(COLORS)
        raise InvalidInput(f"A group's color is {allowed} or #RRGGBB.", "invalid_group_color", field="color")
    if within(connection, workspace, _c.folded_name == name.casefold(), _c.id != group_id):
        raise Conflict(f"There is already a group named {name!r}.", "group_name_conflict", field="name")
    return {"name": name, "folded_name": name.casefold(), "color": color.lower()}
