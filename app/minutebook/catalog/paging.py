"""A page of the catalog, and the cursor that keeps rows from repeating.

A watermark vanishes when its session retires, and its row falls back behind the cursor. So the cursor carries
the ids that were listed while live, and later pages leave them out.
"""

import heapq
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from minutebook.agents import AGENTS, SHORT_IDS
from minutebook.common import cursors
from minutebook.common.clock import format_instant, format_optional
from minutebook.common.folders import is_absolute, is_on_windows
from minutebook.common.ids import is_session_id
from minutebook.common.shells import Shell, in_folder
from minutebook.common.text import plain
from minutebook.common.values import MAX_BIG_INTEGER, MAX_INTEGER, TitleRank
from minutebook.live.session import BridgeSession, Standing
from minutebook.protocol import CatalogPage, CatalogRow, Status
from minutebook.store.catalog import listing, organizing, search
from minutebook.store.catalog.listing import PINNED, UNGROUPED, Selection, SortKey
from minutebook.store.db.tables import Shelf
from minutebook.store.ledger.rows import SessionRow


def resume_command(row: SessionRow) -> str | None:
    agent = AGENTS.get(row.agent)
    if agent is None or not agent.resume_with or not is_absolute(row.cwd):
        return None
    # The agent wouldn't know a short id, and would take a dash for an option.
    if SHORT_IDS.is_short(row.agent, row.id) or row.id.startswith("-"):
        return None
    # A terminal would obey a pasted control character, quoted or not.
    variable, _, folder = (row.pointer or "").partition("=")
    if plain(row.cwd + folder) != row.cwd + folder:
        return None
    # Any collector can send a pointer, so only the agent's own variables are taken.
    variables = {variable: folder} if variable in agent.folder_variables else {}
    shell: Shell = "powershell" if is_on_windows(row.cwd) else "sh"
    return in_folder(row.cwd, variables, [*agent.resume_with, row.id], shell)


class LiveView(NamedTuple):
    """A live session at one moment, so that a page is consistent however long the store takes."""

    # The row that it would have if it were stored now.
    unstored: SessionRow
    watermark: int | None
    status: Status
    standing: Standing

    @classmethod
    def of(cls, session: BridgeSession, now: int) -> "LiveView":
        origin = session.origin
        row = SessionRow.new(
            session.id, session.workspace.cwd, origin.agent, origin.machine, origin.person, session.created_at
        )
        row.parent_session_id = origin.parent_session_id
        row.source_type = origin.source_type
        row.source_id = origin.source_id
        return cls(row, session.watermark, session.status(), session.standing(now))


def last_active_at(row: SessionRow, live: LiveView | None) -> int:
    if live and live.watermark:
        return max(row.updated_at, live.watermark)
    return row.updated_at


def merge(row: SessionRow, live: LiveView | None, active_minutes: int, organized: bool) -> CatalogRow:
    merged = CatalogRow(
        session_id=row.id,
        workspace_cwd=row.cwd,
        created_at=format_instant(row.created_at),
        agent=row.agent,
        machine=row.machine,
        person=row.person,
        project=row.project,
        branch=row.branch,
        active_minutes=active_minutes,
        source_type=row.source_type,
        source_id=row.source_id,
        parent_session_id=row.parent_session_id,
        is_archived=row.shelf == Shelf.ARCHIVED,
        is_read_only=row.shelf == Shelf.DELETED,
        client_count=0,
        has_active_prompt=False,
        resume_command=resume_command(row),
    )
    is_stored = bool(row.key)
    if is_stored or (live and live.watermark):
        merged.updated_at = format_instant(last_active_at(row, live))
    if is_stored:
        merged.display_name = row.title or ""
    if row.title:
        merged.title_source = "manual" if row.title_rank >= TitleRank.NAMED_IN_AGENT else "auto"
    if live:
        _add_live_state(merged, live.status, live.standing)
    if organized:
        merged.is_pinned = row.pinned_at is not None
        merged.pinned_at = format_optional(row.pinned_at)
        merged.group_id = row.group_id
        merged.color = row.color
    return merged


def _add_live_state(row: CatalogRow, status: Status, standing: Standing) -> None:
    row.state = standing.state
    row.state_since = format_instant(standing.since)
    row.may_be_running = standing.may_be_running or None
    row.client_count = status.client_count
    row.has_active_prompt = status.has_active_prompt
    row.is_waiting_for_permission = status.is_waiting_for_permission
    row.is_waiting_for_user_question = status.is_waiting_for_user_question
    row.pending_interaction_count = status.pending_interaction_count
    row.has_turn_error = status.has_turn_error
    row.turn_error = status.turn_error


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
    connection: Any, selection: Selection, live: Mapping[str, LiveView], size: int, cursor: Cursor | None
) -> CatalogPage:
    if selection.group is not None and selection.group not in (PINNED, UNGROUPED):
        organizing.require_group(
            connection, selection.workspace_id, selection.group, selection.person, field="group"
        )
    after = SortKey(not cursor.pinned, -cursor.at, cursor.id) if cursor else None
    emitted = cursor.emitted if cursor else []
    # A session that is or was live sorts by its watermark, so its position in the index can't be trusted.
    displaced = listing.by_id(connection, [*live, *emitted])

    def is_ahead(row: SessionRow, view: LiveView | None = None) -> bool:
        return selection.admits(row) and (after is None or _sort_key(selection, row, view) > after)

    candidates = []
    for session_id, view in live.items():
        row = displaced.get(session_id, view.unstored)
        has_a_place = bool(row.key) or not selection.by_creation
        if has_a_place and session_id not in emitted and is_ahead(row, view):
            candidates.append(row)
    if selection.search and selection.search.span:
        idle = search.idle_throughout(connection, candidates, selection.search.span)
        candidates = [row for row in candidates if row.id not in idle]
    minutes: dict[int, int] = {}
    if not selection.only_live:
        # The query returns displaced rows too. They are thrown away, so ask for that many more.
        limit = size + 1 + sum(map(is_ahead, displaced.values()))
        for row, count in listing.stored_after(connection, selection, after, limit):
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
    minutes |= listing.active_minutes(connection, (row for row in rows if row.key not in minutes))
    merged = [merge(row, live.get(row.id), minutes.get(row.key, 0), selection.organized) for row in rows]
    return CatalogPage(merged, next_cursor)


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
