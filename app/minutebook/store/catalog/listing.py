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
    func,
    select,
    text,
    union_all,
)

from minutebook.common.clock import DAY, MINUTE
from minutebook.store.catalog.search import Search, rare_matches
from minutebook.store.db.sql import KEYS, distinct, unindexed
from minutebook.store.db.tables import IS_LONG_LIVED, Shelf, sessions
from minutebook.store.ledger.rows import ACTIVE_MINUTES, Rows, SessionRow

PINNED = "pinned"
UNGROUPED = "ungrouped"
_DEFAULT_SOURCE = "default"
_DEFAULT_SOURCES = (_DEFAULT_SOURCE, "qwen-live")
# Of several filters, each one's rows are counted this far to find the narrowest.
_COUNTED = 2000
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
    person: str | None = None
    only_live: bool = False
    by_creation: bool = False
    search: Search | None = None

    @property
    def shelf(self) -> int:
        return int(Shelf.ARCHIVED if self.archived else Shelf.ACTIVE)

    def admits(self, row: SessionRow) -> bool:
        # A session that waits for its user must be seen, even if it was put away.
        is_any_shelf = self.only_live and not self.archived
        return (
            (row.shelf == self.shelf or is_any_shelf)
            and self._admits_group(row)
            and self._admits_source(row)
            and self.workspace_id in (None, row.workspace_id)
            and self.parent_session_id in (None, row.parent_session_id)
            and self.agent in (None, row.agent)
            and self.person in (None, row.person)
            and (self.search is None or self.search.may_match(row))
        )

    def _admits_group(self, row: SessionRow) -> bool:
        if self.group is None:
            return True
        if self.group == PINNED:
            return row.pinned_at is not None
        # In this protocol, a colour is a group of its own.
        return row.color is None and self.group == (row.group_id or UNGROUPED)

    def _admits_source(self, row: SessionRow) -> bool:
        if self.source_id not in (None, row.source_id):
            return False
        if self.source_type == _DEFAULT_SOURCE:
            return row.source_type in (None, *_DEFAULT_SOURCES)
        return self.source_type in (None, row.source_type)


class SortKey(NamedTuple):
    """A row's place. Rows are listed in ascending order. `age` is a negated time, or a negated `key`."""

    unpinned: bool
    age: int
    id: str


def stored_after(
    connection: Connection, selection: Selection, after: SortKey | None, limit: int
) -> list[tuple[SessionRow, int]]:
    """At least the first `limit` rows, in no order, each with its active minutes."""
    keys = rare_matches(connection, selection.search) if selection.search else None
    leader = _narrowest(connection, selection) if keys is None else None
    statement = _page_statement(selection, after.unpinned if after else None, keys is not None, leader)
    if statement is None or keys == []:
        return []
    position = {"at": -after.age, "id": after.id} if after else {}
    found = connection.execute(statement, {"most": limit, "keys": keys, **position})
    return [(SessionRow(*columns), minutes) for *columns, minutes in found]


def _indexed_filters(selection: Selection) -> dict[str, str]:
    """The filters that have an index, by column, from the one that is usually the most selective."""
    equal = {
        "parent_session_id": selection.parent_session_id,
        "source_id": selection.source_id,
        "group_id": None if selection.group in (PINNED, UNGROUPED) else selection.group,
        "source_type": None if selection.source_type == _DEFAULT_SOURCE else selection.source_type,
        "workspace_id": selection.workspace_id,
        "person": selection.person,
        "agent": selection.agent,
    }
    return {name: value for name, value in equal.items() if value is not None}


def _narrowest(connection: Connection, selection: Selection) -> str | None:
    """The column whose index a page walks. Any other filter is checked row by row."""
    names = list(_indexed_filters(selection))
    if len(names) < 2:
        return next(iter(names), None)
    counts = connection.execute(_count_statement(selection)).one()
    return names[counts.index(min(counts))]


@lru_cache(maxsize=256)
def _count_statement(selection: Selection) -> Executable:
    counts = []
    for name, value in _indexed_filters(selection).items():
        some = select(_c.shelf).where(_c[name] == value, _c.shelf == selection.shelf).limit(_COUNTED)
        counts.append(select(func.count()).select_from(some.subquery()).scalar_subquery())
    return select(*counts)


@lru_cache(maxsize=256)
def _page_statement(
    selection: Selection, after_unpinned: bool | None, among_keys: bool, leader: str | None
) -> Executable | None:
    """One statement for a page, since each costs more to build and to send than to run."""
    parts = [
        index_range.add_columns(ACTIVE_MINUTES.label("minutes")).limit(bindparam("most"))
        for index_range in ranges(selection, after_unpinned, leader, among_keys)
    ]
    if len(parts) > 1:
        return union_all(*(select(part.subquery()) for part in parts))
    return parts[0] if parts else None


def ranges(
    selection: Selection, after_unpinned: bool | None, leader: str | None, among_keys: bool = False
) -> list[Select[Any]]:
    """The index ranges of a page. `leader` is the filter whose index it walks.

    `after_unpinned` is None for the first page. Later ones start after the row that `:at` and `:id` give,
    and it says whether that row was unpinned. `among_keys` is as in `Search.conditions`.
    """
    at = bindparam("at", type_=BigInteger)
    searched = select(sessions).where(*(selection.search.conditions(among_keys) if selection.search else ()))
    if selection.by_creation:
        statement = searched.where(*_conditions(selection, None, leader, among_keys)).order_by(_c.key.desc())
        return [statement if after_unpinned is None else statement.where(_c.key < at)]
    found = []
    for pinned in _pin_states(selection):
        if pinned and after_unpinned:
            continue  # the walk has passed all the pinned rows
        statement = searched.order_by(_c.updated_at.desc(), _c.id)
        is_range_of_cursor = after_unpinned == (not pinned)
        if is_range_of_cursor:
            statement = statement.where(_c.updated_at <= at, (_c.updated_at < at) | (_c.id > bindparam("id")))
        has_own_index = pinned or among_keys
        if selection.search and selection.search.span and not has_own_index:
            # Of the sessions that went on for over a day after the dates, only a long-lived one can match.
            start, end = selection.search.span
            is_recent = _c.updated_at >= end * MINUTE + DAY
            long_lived = statement.where(is_recent, text(IS_LONG_LIVED))
            found.append(long_lived.where(*_conditions(selection, pinned, leader, has_own_index=True)))
            statement = statement.where(_c.updated_at >= start * MINUTE, ~is_recent)
        found.append(statement.where(*_conditions(selection, pinned, leader, has_own_index)))
    return found


def _pin_states(selection: Selection) -> list[bool | None]:
    """Whether each range is pinned. The organized view has two, the pinned first. None is both at once."""
    if not selection.organized:
        return [None]
    return [True] if selection.group == PINNED else [True, False]


def _conditions(
    selection: Selection, pinned: bool | None, leader: str | None, has_own_index: bool
) -> list[ColumnElement[bool]]:
    """A range's conditions. With `has_own_index` they lead to no index, since another has a better one."""
    found = []
    for name, value in _indexed_filters(selection).items():
        picks_index = name == leader and not has_own_index
        column = _c[name] if picks_index else unindexed(_c[name])
        found.append(column == value)
    if has_own_index:
        # Every other index that is in order has the shelf before the time.
        found += [_c.shelf + 0 == selection.shelf, _c.updated_at >= 0]
    else:
        found.append(_c.shelf == selection.shelf)
    if pinned or selection.group == PINNED:
        found.append(_c.pinned_at > -1 if selection.by_creation else _c.pinned_at.is_not(None))
    elif pinned is not None:
        found.append(_c.pinned_at.is_(None))
    if selection.group not in (None, PINNED):
        found.append(_c.color.is_(None))
    if selection.group == UNGROUPED:
        found.append(_c.group_id.is_(None))
    if selection.source_type == _DEFAULT_SOURCE:
        found.append(_c.source_type.is_(None) | unindexed(_c.source_type).in_(_DEFAULT_SOURCES))
    return found


def by_id(connection: Connection, ids: Iterable[str]) -> dict[str, SessionRow]:
    wanted = list(ids)
    rows = Rows(connection, wanted)
    return {session_id: row for session_id in wanted if (row := rows.get(session_id))}


_COUNTS = select(_c.key, ACTIVE_MINUTES).where(_c.key.in_(KEYS))


def active_minutes(connection: Connection, rows: Iterable[SessionRow]) -> dict[int, int]:
    """The sessions' active minutes, by their keys."""
    keys = [row.key for row in rows if row.had_activity]
    if not keys:
        return {}
    return {row[0]: row[1] for row in connection.execute(_COUNTS, {"keys": keys})}


def agents(connection: Connection, member: str | None) -> set[str]:
    """The agents that have a session: anyone's, or only this person's."""
    if member is None:
        return set(distinct(connection, _c.agent))
    return set(connection.scalars(select(_c.agent).where(_c.person == member).distinct()))


def workspace_ids(connection: Connection, person: str) -> set[str]:
    return set(connection.scalars(select(_c.workspace_id).where(_c.person == person).distinct()))
