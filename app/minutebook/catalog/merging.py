"""One catalog row, from a stored session, a live one, or both."""

from typing import NamedTuple

from minutebook.clock import format_instant, format_optional
from minutebook.live.entry import Entry
from minutebook.protocol import CatalogRow, Status
from minutebook.store.rows import SessionRow
from minutebook.store.tables import Shelf
from minutebook.values import TitleRank


class Live(NamedTuple):
    """An entry at one moment, so that a page is consistent however long the store takes."""

    unstored: SessionRow
    watermark: int | None
    status: Status

    @classmethod
    def of(cls, entry: Entry) -> "Live":
        origin = entry.origin
        row = SessionRow(
            0,
            entry.id,
            entry.workspace.id,
            entry.workspace.cwd,
            origin.agent,
            origin.machine,
            origin.person,
            entry.workspace.cwd,
        )
        row.created_at = row.last_heartbeat_at = row.updated_at = entry.created_at
        row.source_type, row.source_id = origin.source_type, origin.source_id
        row.parent_session_id = origin.parent_session_id
        return cls(row, entry.watermark, entry.status())


def activity(row: SessionRow, live: Live | None) -> int:
    return max(row.updated_at, live.watermark or 0) if live else row.updated_at


def merge(row: SessionRow, live: Live | None, active_minutes: int, organized: bool) -> CatalogRow:
    stored = bool(row.key)
    merged = CatalogRow(
        session_id=row.id,
        workspace_cwd=row.cwd,
        created_at=format_instant(row.created_at),
        updated_at=format_instant(activity(row, live)) if stored or (live and live.watermark) else None,
        display_name=(row.title or "") if stored else None,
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
        client_count=live.status.client_count if live else 0,
        has_active_prompt=live.status.has_active_prompt if live else False,
    )
    if row.title:
        merged.title_source = "manual" if row.title_rank >= TitleRank.NAMED_IN_AGENT else "auto"
    if live:
        merged.is_waiting_for_permission = live.status.is_waiting_for_permission
        merged.is_waiting_for_user_question = live.status.is_waiting_for_user_question
        merged.pending_interaction_count = live.status.pending_interaction_count
        merged.has_turn_error, merged.turn_error = live.status.has_turn_error, live.status.turn_error
    if organized:
        merged.is_pinned, merged.pinned_at = row.pinned_at is not None, format_optional(row.pinned_at)
        merged.group_id, merged.color = row.group_id, row.color
    return merged
