"""A page of the catalog, and the cursor that keeps rows from repeating.

A watermark vanishes when its session retires, and its row falls back behind the cursor. So the cursor carries
the ids that were listed while live, and later pages leave them out.
"""

import heapq
from collections.abc import Mapping, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from minutebook.catalog.merging import LiveView, last_active_at, merge
from minutebook.common import cursors
from minutebook.common.ids import is_session_id
from minutebook.common.values import MAX_BIG_INTEGER, MAX_INTEGER
from minutebook.errors import SessionNotFound
from minutebook.protocol import CatalogPage, CatalogRow
from minutebook.store.catalog.listing import PINNED, UNGROUPED, Selection, SortKey
from minutebook.store.catalog.snapshot import Snapshot
from minutebook.store.ledger.rows import SessionRow

MAX_CARRY = 64


class Cursor(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Where a walk is. `at` is the last row's activity time, or its key in the order of creation."""

    scope: str
    pinned: bool
    at: Annotated[int, Meta(ge=0, le=MAX_BIG_INTEGER)]
    id: str
    emitted: list[str] = []


def read_cursor(text: str, selection: Selection) -> Cursor:
    cursor = cursors.decode(text, Cursor)
    cursors.check_scope(cursor.scope, cursors.scope(selection))
    if len(cursor.emitted) > MAX_CARRY:
        raise cursors.invalid(f"it carries over {MAX_CARRY} ids")
    has_bad_pin = cursor.pinned and not selection.organized
    has_bad_key = selection.by_creation and cursor.at > MAX_INTEGER
    if has_bad_pin or has_bad_key or not all(map(is_session_id, [cursor.id, *cursor.emitted])):
        raise cursors.invalid("it is not one that this server gave out")
    return cursor


def page(
    snapshot: Snapshot, selection: Selection, live: Mapping[str, LiveView], size: int, cursor: Cursor | None
) -> CatalogPage:
    if selection.group is not None and selection.group not in (PINNED, UNGROUPED):
        snapshot.require_group(selection.workspace_id, selection.group, selection.person)
    after = SortKey(not cursor.pinned, -cursor.at, cursor.id) if cursor else None
    emitted = cursor.emitted if cursor else []
    # A session that is or was live sorts by its watermark, so its position in the index can't be trusted.
    displaced = snapshot.by_id([*live, *emitted])

    def is_ahead(row: SessionRow, view: LiveView | None = None) -> bool:
        return selection.admits(row) and (after is None or _sort_key(selection, row, view) > after)

    candidates = []
    for session_id, view in live.items():
        row = displaced.get(session_id, view.unstored)
        has_a_place = bool(row.key) or not selection.by_creation
        if has_a_place and session_id not in emitted and is_ahead(row, view):
            candidates.append(row)
    if selection.search and selection.search.span:
        idle = snapshot.idle_throughout(candidates, selection.search.span)
        candidates = [row for row in candidates if row.id not in idle]
    minutes: dict[int, int] = {}
    if not selection.only_live:
        # The query returns displaced rows too. They are thrown away, so ask for that many more.
        limit = size + 1 + sum(map(is_ahead, displaced.values()))
        for row, count in snapshot.stored_after(selection, after, limit):
            minutes[row.key] = count
            if row.id not in displaced:
                candidates.append(row)

    rows = heapq.nsmallest(size + 1, candidates, key=lambda row: _sort_key(selection, row, live.get(row.id)))
    next_cursor = None
    if len(rows) > size:
        del rows[size:]
        listed_live = [*emitted, *(row.id for row in rows if row.id in live)]
        last = _sort_key(selection, rows[-1], live.get(rows[-1].id))
        next_cursor = _write_cursor(selection, last, listed_live, displaced)
    minutes |= snapshot.active_minutes(row for row in rows if row.key not in minutes)
    merged = [merge(row, live.get(row.id), minutes.get(row.key, 0), selection.organized) for row in rows]
    return CatalogPage(merged, next_cursor)


def one_row(snapshot: Snapshot, session_id: str, live: LiveView | None) -> tuple[CatalogRow, list[str]]:
    """One session's row from any shelf, with its branches."""
    row = snapshot.by_id([session_id]).get(session_id) or (live.unstored if live else None)
    if row is None:
        raise SessionNotFound(session_id)
    minutes = snapshot.active_minutes([row]).get(row.key, 0)
    return merge(row, live, minutes, organized=True), row.branches.splitlines()


def _sort_key(selection: Selection, row: SessionRow, live: LiveView | None = None) -> SortKey:
    if selection.by_creation:
        return SortKey(True, -row.key, row.id)
    is_pinned = selection.organized and row.pinned_at is not None
    return SortKey(not is_pinned, -last_active_at(row, live), row.id)


def _write_cursor(
    selection: Selection, last: SortKey, listed_live: list[str], stored: Mapping[str, SessionRow]
) -> str:
    cursor = Cursor(cursors.scope(selection), pinned=not last.unpinned, at=-last.age, id=last.id)
    if not selection.by_creation:
        stored_keys = {session_id: _sort_key(selection, row) for session_id, row in stored.items()}
        cursor.emitted = carry(listed_live, stored_keys, last)
    return cursors.encode(cursor)


def carry(listed: Sequence[str], stored: Mapping[str, SortKey], last: SortKey) -> list[str]:
    """The ids that could still come up after `last`, as many as fit."""
    # A row that isn't stored yet may land anywhere.
    unstored = [session_id for session_id in listed if session_id not in stored]
    # A pinned row may be unpinned during the walk, so judge it by where it would be then.
    may_repeat = [
        session_id
        for session_id in listed
        if session_id in stored and stored[session_id]._replace(unpinned=True) > last
    ]
    # If too many are left, keep those furthest down the list: they are exposed for the most pages.
    may_repeat.sort(key=lambda session_id: stored[session_id], reverse=True)
    return (unstored + may_repeat)[:MAX_CARRY]
