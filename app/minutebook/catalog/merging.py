"""One catalog row, from a stored session, a live one, or both."""

from typing import NamedTuple

from minutebook.catalog.resuming import resume_command
from minutebook.common.clock import format_instant, format_optional
from minutebook.common.values import TitleRank
from minutebook.live.session import BridgeSession, Standing
from minutebook.protocol import CatalogRow, Status
from minutebook.store.db.tables import Shelf
from minutebook.store.ledger.rows import SessionRow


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
        row = SessionRow(
            key=0,
            id=session.id,
            workspace_id=session.workspace.id,
            cwd=session.workspace.cwd,
            agent=origin.agent,
            machine=origin.machine,
            person=origin.person,
            project=session.workspace.cwd,
            parent_session_id=origin.parent_session_id,
            source_type=origin.source_type,
            source_id=origin.source_id,
            created_at=session.created_at,
            last_heartbeat_at=session.created_at,
            updated_at=session.created_at,
        )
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
