"""Groups, pins, titles, the archive, and hiding a session from the catalog."""

import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, Literal, NamedTuple

from msgspec import UNSET, UnsetType
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true, update

from minutebook.common.clock import MINUTE
from minutebook.common.folders import workspace_id
from minutebook.errors import Conflict, Forbidden, InvalidInput, NotFound, SessionNotFound, UntrustedWorkspace
from minutebook.store.db.changes import catalog_changed, ensure_workspaces
from minutebook.store.db.tables import Shelf, groups, sessions, workspaces
from minutebook.store.ledger.folders import add_beginning
from minutebook.store.ledger.rows import Rows, SessionRow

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


def groups_within(
    connection: Connection, workspace: str | None, *conditions: ColumnElement[bool]
) -> list[GroupRow]:
    """The groups of the workspace with this id, or of all."""
    statement = _GROUPS.where(*conditions)
    if workspace is not None:
        statement = statement.where(_c.workspace_id == workspace)
    return [GroupRow(*row) for row in connection.execute(statement)]


def groups_seen_by(member: str | None) -> ColumnElement[bool]:
    """The groups that a member sees: their own, and those that are everyone's in a workspace of theirs."""
    if member is None:
        return true()
    their_workspaces = select(sessions.c.workspace_id).where(sessions.c.person == member)
    return (_c.person == member) | ((_c.person == _EVERYONE) & _c.workspace_id.in_(their_workspaces))


def _require_own(group: GroupRow, member: str | None) -> None:
    if member not in (None, group.person):
        raise Forbidden("This group is everyone's, so only an admin can change it.", "admins_only")


def require_group(
    connection: Connection,
    workspace: str | None,
    group_id: str,
    member: str | None = None,
    field: str = "groupId",
) -> GroupRow:
    found = (
        groups_within(connection, workspace, _c.id == group_id, groups_seen_by(member))
        if _ID.fullmatch(group_id)
        else []
    )
    if not found:
        raise NotFound(f"This workspace has no group {group_id[:100]!r}.", "group_not_found", field=field)
    return found[0]


def create_group(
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
    return require_group(connection, workspace, group_id)


def change_group(
    connection: Connection,
    workspace: str,
    group_id: str,
    now: int,
    member: str | None,
    name: str | None,
    color: str | None,
    position: int | None,
) -> GroupRow:
    """Change a group. None leaves a field as it is."""
    old = require_group(connection, workspace, group_id, member)
    _require_own(old, member)
    name = old.name if name is None else name
    color = old.color if color is None else color
    position = old.position if position is None else position
    values = _checked(connection, workspace, group_id, name, color, old.person)
    connection.execute(
        update(groups).where(_c.id == group_id).values(**values, position=position, updated_at=now)
    )
    catalog_changed(connection, [workspace])
    return require_group(connection, workspace, group_id)


def _checked(
    connection: Connection, workspace: str, group_id: str, name: str, color: str, person: str
) -> dict[str, Any]:
    name = name.strip()
    if not 1 <= len(name) <= 64 or "\x00" in name:
        raise InvalidInput("A group's name has 1 to 64 characters.", "invalid_group_name", field="name")
    if color not in COLORS and not re.fullmatch(r"#[0-9a-fA-F]{6}", color):
        allowed = ", ".join(COLORS)
        raise InvalidInput(f"A group's color is {allowed} or #RRGGBB.", "invalid_group_color", field="color")
    if groups_within(
        connection, workspace, _c.folded_name == name.casefold(), _c.person == person, _c.id != group_id
    ):
        raise Conflict(f"There is already a group named {name!r}.", "group_name_conflict", field="name")
    return {"name": name, "folded_name": name.casefold(), "color": color.lower(), "person": person}


def remove_group(connection: Connection, workspace: str, group_id: str, member: str | None) -> bool:
    try:
        _require_own(require_group(connection, workspace, group_id, member), member)
    except NotFound:
        return False
    connection.execute(update(sessions).where(sessions.c.group_id == group_id).values(group_id=None))
    connection.execute(delete(groups).where(_c.id == group_id))
    catalog_changed(connection, [workspace])
    return True


Shelving = Literal["moved", "unmoved", "missing", "untrusted"]


class Targets(NamedTuple):
    """Which sessions a change may touch. One that is only live is stored first, to hold the change."""

    workspace_id: str | None
    live: Mapping[str, SessionRow]
    trusts: Callable[[str], bool]
    member: str | None

    def save(self, connection: Connection, rows: Rows) -> None:
        new = [row for row in map(rows.get, self.live) if row and not row.key]
        rows.save()
        for row in new:
            add_beginning(connection, row, row.created_at // MINUTE)

    def find(self, rows: Rows, session_id: str) -> SessionRow:
        row = rows.get(session_id) or copy(self.live.get(session_id))
        if row is None or row.shelf == Shelf.DELETED:
            raise SessionNotFound(session_id)
        if self.workspace_id not in (None, row.workspace_id) or self.member not in (None, row.person):
            raise SessionNotFound(session_id)
        if not self.trusts(row.cwd):
            raise UntrustedWorkspace(row.cwd)
        return rows.add(row)


def organize(
    connection: Connection,
    targets: Targets,
    session_id: str,
    now: int,
    pinned: bool | UnsetType | None,
    group_id: str | UnsetType | None,
    color: str | UnsetType | None,
) -> SessionRow:
    if isinstance(color, str) and color not in COLORS:
        allowed = ", ".join(COLORS)
        raise InvalidInput(
            f"A session's color is one of {allowed}.", "invalid_session_organization", field="color"
        )
    rows = Rows(connection, [session_id])
    row = targets.find(rows, session_id)
    if pinned is not UNSET:
        row.pinned_at = (row.pinned_at or now) if pinned else None
    if group_id is not UNSET:
        if group_id is not None:
            owner = require_group(connection, row.workspace_id, group_id, targets.member).person
            if owner not in (_EVERYONE, row.person):
                raise InvalidInput(
                    f"That group is {owner!r}'s own, so {row.person!r} wouldn't find their session in it.",
                    "anothers_group",
                    field="groupId",
                )
        row.group_id = group_id
    if color is not UNSET:
        row.color = color
    targets.save(connection, rows)
    return row


def rename(connection: Connection, targets: Targets, session_id: str, title: str) -> None:
    rows = Rows(connection, [session_id])
    targets.find(rows, session_id).rename(title)
    targets.save(connection, rows)


def shelve(connection: Connection, targets: Targets, ids: Sequence[str], shelf: Shelf) -> dict[str, Shelving]:
    rows = Rows(connection, ids)
    results = {session_id: _shelve_one(rows, targets, session_id, shelf) for session_id in dict.fromkeys(ids)}
    targets.save(connection, rows)
    return results


def _shelve_one(rows: Rows, targets: Targets, session_id: str, shelf: Shelf) -> Shelving:
    try:
        row = targets.find(rows, session_id)
    except SessionNotFound:
        return "missing"
    except UntrustedWorkspace:
        return "untrusted"
    if row.shelf == shelf:
        return "unmoved"
    row.shelf = shelf
    if shelf is Shelf.DELETED:
        # Its minutes stay, since they may not have been billed yet.
        row.set_agent_title(None)
        row.rename(None)
        row.pinned_at = row.group_id = row.color = None
    return "moved"
