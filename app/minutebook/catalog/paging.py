"""A page of the catalog, and the cursor that keeps rows from repeating.

A watermark vanishes when its entry retires, and its row falls back behind the cursor. So the cursor carries
the ids that were listed while live, and later pages leave them out.
"""

import heapq
from collections.abc import Iterable, Mapping
from typing import Annotated

from msgspec import Meta, Struct

from minutebook import cursors
from minutebook.catalog.merging import Live, activity, merge
from minutebook.protocol import CatalogPage
from minutebook.store import groups, listing
from minutebook.store.listing import PINNED, UNGROUPED, Key, Selection, Snapshot
from minutebook.store.rows import SessionRow
from minutebook.values import is_session_id

MAX_CARRY = 64


class Cursor(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """`at` is the last row's activity time, or its key when the order is that of creation."""

    scope: str
    pinned: bool
    at: Annotated[int, Meta(ge=0, le=2**62)]
    id: str
    emitted: list[str] = []


def read_cursor(text: str, selection: Selection) -> Cursor:
    cursor = cursors.decode(text, Cursor)
    cursors.check_scope(cursor.scope, cursors.scope(selection))
    if len(cursor.emitted) > MAX_CARRY:
        raise cursors.invalid(f"it carries over {MAX_CARRY} ids")
    out_of_range = (cursor.pinned and not selection.organized) or (
        selection.by_creation and cursor.at >= 2**31
    )
    if out_of_range or not all(map(is_session_id, [cursor.id, *cursor.emitted])):
        raise cursors.invalid("it is not one that this server gave out")
    return cursor


def page(
    snapshot: Snapshot, selection: Selection, live: Mapping[str, Live], size: int, cursor: Cursor | None
) -> CatalogPage:
    if selection.group not in (None, PINNED, UNGROUPED):
        groups.require(snapshot, selection.workspace_id, selection.group or "", "group")
    after = Key(not cursor.pinned, -cursor.at, cursor.id) if cursor else None
    emitted = cursor.emitted if cursor else []
    stored = listing.by_id(snapshot, [*live, *emitted])

    def key(row: SessionRow, entry: Live | None = None) -> Key:
        if selection.by_creation:
            return Key(True, -row.key, row.id)
        return Key(not (selection.organized and row.pinned_at is not None), -activity(row, entry), row.id)

    def is_ahead(row: SessionRow, entry: Live | None = None) -> bool:
        return selection.admits(row) and (after is None or key(row, entry) > after)

    candidates = [
        row
        for session_id, entry in live.items()
        if session_id not in emitted
        and is_ahead(row := stored.get(session_id, entry.unstored), entry)
        and (row.key or not selection.by_creation)
    ]
    minutes: dict[int, int] = {}
    if not selection.only_live:
        # The range also has the live and emitted rows, at their stored keys. Read enough to do without them.
        limit = size + 1 + sum(map(is_ahead, stored.values()))
        for row, count in listing.stored_after(snapshot, selection, after, limit):
            minutes[row.key] = count
            if row.id not in stored:
                candidates.append(row)
    rows = heapq.nsmallest(size + 1, candidates, key=lambda row: key(row, live.get(row.id)))

    next_cursor = None
    if len(rows) > size:
        del rows[size:]
        last = key(rows[-1], live.get(rows[-1].id))
        listed = [] if selection.by_creation else [*emitted, *(row.id for row in rows if row.id in live)]
        carried = carry(listed, {each: key(row) for each, row in stored.items()}, last)
        next_cursor = cursors.encode(
            Cursor(cursors.scope(selection), not last.unpinned, -last.age, last.id, carried)
        )
    minutes |= listing.active_minutes(snapshot, (row for row in rows if row.key not in minutes))
    merged = [merge(row, live.get(row.id), minutes.get(row.key, 0), selection.organized) for row in rows]
    return CatalogPage(merged, next_cursor)


def carry(listed: Iterable[str], stored: Mapping[str, Key], last: Key) -> list[str]:
    """The ids that could still come up after `last`, as many as fit."""
    ids = list(listed)
    # Unpinned is the furthest back that a row can fall, and a row that isn't stored yet may land anywhere.
    exposed = [each for each in ids if each in stored and stored[each]._replace(unpinned=True) > last]
    # The highest keys are dropped first: the walk passes them soonest.
    kept = [each for each in ids if each not in stored] + sorted(
        exposed, key=stored.__getitem__, reverse=True
    )
    return kept[:MAX_CARRY]
