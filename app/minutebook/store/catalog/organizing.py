"""Pins, titles, the archive, and hiding a session from the catalog."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Literal, NamedTuple

from msgspec import UNSET, UnsetType
from sqlalchemy import Connection

from minutebook.common.clock import MINUTE
from minutebook.errors import InvalidInput, SessionNotFound, UntrustedWorkspace
from minutebook.store.catalog import groups
from minutebook.store.db.tables import Shelf
from minutebook.store.ledger.folders import add_beginning
from minutebook.store.ledger.rows import Rows, SessionRow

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
    *,
    pinned: bool | UnsetType | None = UNSET,
    group_id: str | UnsetType | None = UNSET,
    color: str | UnsetType | None = UNSET,
) -> SessionRow:
    if isinstance(color, str) and color not in groups.COLORS:
        allowed = ", ".join(groups.COLORS)
        raise InvalidInput(
            f"A session's color is one of {allowed}.", "invalid_session_organization", field="color"
        )
    rows = Rows(connection, [session_id])
    row = targets.find(rows, session_id)
    if pinned is not UNSET:
        row.pinned_at = (row.pinned_at or now) if pinned else None
    if group_id is not UNSET:
        if group_id is not None:
            owner = groups.require(connection, row.workspace_id, group_id, targets.member).person
            if owner not in ("", row.person):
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
