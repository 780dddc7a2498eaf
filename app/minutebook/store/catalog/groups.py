"""A workspace's named groups of sessions."""

import re
import uuid
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true, update

from minutebook.common.folders import workspace_id
from minutebook.errors import Conflict, Forbidden, InvalidInput, NotFound
from minutebook.store.db.changes import catalog_changed, ensure_workspaces
from minutebook.store.db.tables import groups, sessions, workspaces

COLORS = ["red", "orange", "yellow", "green", "blue", "purple"]
_ID = re.compile(r"[0-9a-f-]{36}")
_EVERYONE = ""
_c = groups.c


class GroupRow(NamedTuple):
    id: str
    workspace_cwd: str
    name: str
    color: str
    position: int
    created_at: int
    updated_at: int
    person: str


_GROUPS = (
    select(_c.id, workspaces.c.cwd, _c.name, _c.color, _c.position, _c.created_at, _c.updated_at, _c.person)
    .join_from(groups, workspaces)
    .order_by(_c.position, _c.created_at, _c.id)
)


def within(connection: Connection, workspace: str | None, *conditions: ColumnElement[bool]) -> list[GroupRow]:
    """The groups of the workspace with this id, or of all."""
    statement = _GROUPS.where(*conditions)
    if workspace is not None:
        statement = statement.where(_c.workspace_id == workspace)
    return [GroupRow(*row) for row in connection.execute(statement)]


def seen_by(member: str | None) -> ColumnElement[bool]:
    """The groups that a member sees: their own, and those that are everyone's in a workspace of theirs."""
    if member is None:
        return true()
    their_workspaces = select(sessions.c.workspace_id).where(sessions.c.person == member)
    return (_c.person == member) | ((_c.person == _EVERYONE) & _c.workspace_id.in_(their_workspaces))


def _require_own(group: GroupRow, member: str | None) -> None:
    if member not in (None, group.person):
        raise Forbidden("This group is everyone's, so only an admin can change it.", "admins_only")


def require(
    connection: Connection,
    workspace: str | None,
    group_id: str,
    member: str | None = None,
    field: str = "groupId",
) -> GroupRow:
    found = (
        within(connection, workspace, _c.id == group_id, seen_by(member)) if _ID.fullmatch(group_id) else []
    )
    if not found:
        raise NotFound(f"This workspace has no group {group_id[:100]!r}.", "group_not_found", field=field)
    return found[0]


def create(
    connection: Connection, cwd: str, name: str, color: str, now: int, person: str | None = None
) -> GroupRow:
    workspace = workspace_id(cwd)
    group_id = str(uuid.uuid4())
    values = _checked(connection, workspace, group_id, name, color, person or _EVERYONE)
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
    member: str | None,
    *,
    name: str | None,
    color: str | None,
    position: int | None,
) -> GroupRow:
    """Change a group. None leaves a field as it is."""
    old = require(connection, workspace, group_id, member)
    _require_own(old, member)
    name = old.name if name is None else name
    color = old.color if color is None else color
    position = old.position if position is None else position
    values = _checked(connection, workspace, group_id, name, color, old.person)
    connection.execute(
        update(groups).where(_c.id == group_id).values(**values, position=position, updated_at=now)
    )
    catalog_changed(connection, [workspace])
    return require(connection, workspace, group_id)


def _checked(
    connection: Connection, workspace: str, group_id: str, name: str, color: str, person: str
) -> dict[str, Any]:
    name = name.strip()
    if not 1 <= len(name) <= 64 or "\x00" in name:
        raise InvalidInput("A group's name has 1 to 64 characters.", "invalid_group_name", field="name")
    if color not in COLORS and not re.fullmatch(r"#[0-9a-fA-F]{6}", color):
        allowed = ", ".join(COLORS)
        raise InvalidInput(f"A group's color is {allowed} or #RRGGBB.", "invalid_group_color", field="color")
    if within(
        connection, workspace, _c.folded_name == name.casefold(), _c.person == person, _c.id != group_id
    ):
        raise Conflict(f"There is already a group named {name!r}.", "group_name_conflict", field="name")
    return {"name": name, "folded_name": name.casefold(), "color": color.lower(), "person": person}


def remove(connection: Connection, workspace: str, group_id: str, member: str | None) -> bool:
    try:
        _require_own(require(connection, workspace, group_id, member), member)
    except NotFound:
        return False
    connection.execute(update(sessions).where(sessions.c.group_id == group_id).values(group_id=None))
    connection.execute(delete(groups).where(_c.id == group_id))
    catalog_changed(connection, [workspace])
    return True
