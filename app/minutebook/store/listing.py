"""The stored side of a catalog page: one range of one index, already in order."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
    Select,
    bindparam,
    literal_column,
    select,
    union_all,
)

from minutebook.store.rows import ACTIVE_MINUTES, Rows, SessionRow
from minutebook.store.tables import Shelf, sessions

Snapshot = Connection

PINNED, UNGROUPED = "pinned", "ungrouped"
_DEFAULT_SOURCE = "default"
_DEFAULT_SOURCES = (_DEFAULT_SOURCE, "qwen-live")
_c = sessions.c


class Selection(Struct, frozen=True, kw_only=True):
    """Which rows a listing has. `admits` and `_conditions` must agree."""

    workspace_id: str | None = None
    archived: bool = False
    organized: bool = False
    group: str | None = None
    source_type: str | None = None
    source_id: str | None = None
    parent_session_id: str | None = None
    agent: str | None = None
    only_live: bool = False
    by_creation: bool = False

    @property
    def shelf(self) -> int:
        return int(Shelf.ARCHIVED if self.archived else Shelf.ACTIVE)

    def admits(self, row: SessionRow) -> bool:
        if self.group == PINNED:
            in_group = row.pinned_at is not None
        else:
            # In this protocol, a colour is a group of its own.
            in_group = self.group is None or (row.color is None and self.group == (row.group_id or UNGROUPED))
        untagged = self.source_type == _DEFAULT_SOURCE and row.source_type in (None, *_DEFAULT_SOURCES)
        return (
            in_group
            and row.shelf == self.shelf
            and self.workspace_id in (None, row.workspace_id)
            and (untagged or self.source_type in (None, row.source_type))
            and self.source_id in (None, row.source_id)
            and self.parent_session_id in (None, row.parent_session_id)
            and self.agent in (None, row.agent)
        )


class Key(NamedTuple):
    """A row's place. Rows are listed in ascending order of this."""

    unpinned: bool
    age: int
    id: str


def stored_after(
    connection: Snapshot, selection: Selection, after: Key | None, limit: int
) -> list[tuple[SessionRow, int]]:
    """At least the first `limit` rows, in no order, each with its active minutes."""
    statement = _whole(selection, after.unpinned if after else None)
    if statement is None:
        return []
    place = {"at": -after.age, "id": after.id} if after else {}
    return [
        (SessionRow(*row[:-1]), row[-1]) for row in connection.execute(statement, {"most": limit, **place})
    ]


@lru_cache(maxsize=256)
def _whole(selection: Selection, after_unpinned: bool | None) -> Executable | None:
    """One statement for a page, since each costs more to build and to send than to run."""
    parts = [
        each.add_columns(ACTIVE_MINUTES.label("minutes")).limit(bindparam("most"))
        for each in ranges(selection, after_unpinned)
    ]
    return union_all(*(select(each.subquery()) for each in parts)) if parts[1:] else next(iter(parts), None)


def ranges(selection: Selection, after_unpinned: bool | None) -> list[Select[Any]]:
    """From the start, or from after the row `:at` and `:id`, which was pinned or not."""
    at = bindparam("at", type_=BigInteger)
    if selection.by_creation:
        rest = [] if after_unpinned is None else [_c.key < at]
        return [select(sessions).where(*_conditions(selection), *rest).order_by(_c.key.desc())]
    # The organized view is two ranges, the pinned rows and then the others.
    kinds: list[bool | None] = [None]
    if selection.organized:
        kinds = [True] if selection.group == PINNED else [True, False]
    found = []
    for pinned in kinds:
        statement = select(sessions).where(*_conditions(selection, pinned))
        if after_unpinned == (not pinned):
            statement = statement.where(_c.updated_at <= at, (_c.updated_at < at) | (_c.id > bindparam("id")))
        elif after_unpinned and pinned:
            continue
        found.append(statement.order_by(_c.updated_at.desc(), _c.id))
    return found


def _conditions(selection: Selection, pinned: bool | None = None) -> list[ColumnElement[bool]]:
    default_source = selection.source_type == _DEFAULT_SOURCE
    # From the most selective to the least. The first one that is given picks the index.
    equal = {
        "parent_session_id": selection.parent_session_id,
        "source_id": selection.source_id,
        "group_id": None if selection.group in (PINNED, UNGROUPED) else selection.group,
        "source_type": None if default_source else selection.source_type,
        "workspace_id": selection.workspace_id,
        "agent": selection.agent,
    }
    given = [name for name, value in equal.items() if value is not None]
    leading = None if pinned else next(iter(given), None)
    found = [(_c[name] if name == leading else _unindexed(name)) == equal[name] for name in given]
    # With the shelf as an expression, the index of the pinned rows is the only one that is in order.
    found += (
        [_c.shelf + 0 == selection.shelf, _c.updated_at >= 0] if pinned else [_c.shelf == selection.shelf]
    )
    if pinned or selection.group == PINNED:
        found.append(_c.pinned_at > -1 if selection.by_creation else _c.pinned_at.is_not(None))
    elif pinned is not None:
        found.append(_c.pinned_at.is_(None))
    if selection.group not in (None, PINNED):
        found.append(_c.color.is_(None))
    if selection.group == UNGROUPED:
        found.append(_c.group_id.is_(None))
    if default_source:
        found.append(_c.source_type.is_(None) | _unindexed("source_type").in_(_DEFAULT_SOURCES))
    return found


def _unindexed(name: str) -> ColumnElement[str]:
    """The same value, as an expression that the planner won't choose an index for."""
    return _c[name].concat(literal_column("''"))


def by_id(connection: Snapshot, ids: Iterable[str]) -> dict[str, SessionRow]:
    wanted = list(ids)
    rows = Rows(connection, wanted)
    return {session_id: row for session_id in wanted if (row := rows.get(session_id))}


_COUNTS = select(_c.key, ACTIVE_MINUTES).where(_c.key.in_(bindparam("keys", expanding=True)))


def active_minutes(connection: Snapshot, rows: Iterable[SessionRow]) -> dict[int, int]:
    keys = [row.key for row in rows if row.had_activity]
    return {row[0]: row[1] for row in connection.execute(_COUNTS, {"keys": keys})} if keys else {}
