"""The catalog and live routes' answers, in the camelCase of Qwen Code's daemon protocol."""

import datetime
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from minutebook.common.values import DEFAULT_PERSON

ALL_WORKSPACES = "-"

Outcome = Literal["completed", "error", "cancelled"]
PromptState = Literal["queued", "running", "completed", "error", "cancelled"]

SessionState = Literal["waiting", "finished", "running", "idle"]
NotificationKind = Literal["permission", "question", "finished", "failed", "stopped"]


class Wire(Struct, rename="camel", omit_defaults=True):
    """The base of the protocol's types. A field with a default is left out while it has that value."""


class CatalogVersion(Wire):
    generation: str
    revision: int


class LiveSession(Wire):
    session_id: str
    client_count: int
    has_active_prompt: bool
    is_waiting_for_permission: bool
    is_waiting_for_user_question: bool
    updated_at: str | None = None
    has_turn_error: bool = False
    person: str = DEFAULT_PERSON


class LiveState(Wire):
    v: int
    catalog_version: CatalogVersion
    sessions: list[LiveSession]


class TurnError(Wire):
    message: str
    code: str


class Status(LiveSession, kw_only=True):
    workspace_cwd: str
    created_at: str
    pending_interaction_count: int
    has_turn_error: bool
    turn_error: TurnError | None = None


class Attachment(Wire):
    session_id: str
    workspace_cwd: str
    attached: bool
    client_id: str
    created_at: str
    source_type: str | None = None
    source_id: str | None = None
    source_persisted: bool | None = None


class Beat(Wire):
    session_id: str
    last_seen_at: int
    client_id: str | None = None


class PromptResult(Wire):
    state: PromptState
    published: bool
    updated_at: str | None = None


class Event(Wire, kw_only=True):
    id: int | None = None
    v: int
    type: str
    prompt_id: str | None = None
    data: dict[str, Any]


class CatalogRow(Wire, kw_only=True):
    session_id: str
    workspace_cwd: str
    created_at: str
    updated_at: str | None = None
    display_name: str | None = None
    title_source: Literal["manual", "auto"] | None = None
    agent: str
    machine: str
    person: str
    project: str
    branch: str | None
    active_minutes: int
    source_type: str | None = None
    source_id: str | None = None
    parent_session_id: str | None = None
    is_archived: bool
    # It can't be pinned, renamed, grouped or archived: it was deleted, or its workspace is untrusted.
    is_read_only: bool = False
    client_count: int
    has_active_prompt: bool
    # For a POSIX shell on the session's machine, where its agent has such a command.
    resume_command: str | None = None
    # Only while it is live.
    state: SessionState | None = None
    state_since: str | None = None
    # It asked for permission, and nothing would show that the tool was approved and is running.
    may_be_running: bool | None = None
    is_waiting_for_permission: bool | None = None
    is_waiting_for_user_question: bool | None = None
    pending_interaction_count: int | None = None
    has_turn_error: bool | None = None
    turn_error: TurnError | None = None
    # Only in the organized view.
    is_pinned: bool | None = None
    pinned_at: str | None = None
    group_id: str | UnsetType | None = UNSET
    color: str | UnsetType | None = UNSET


class CatalogPage(Wire):
    sessions: list[CatalogRow]
    next_cursor: str | None = None


class SessionDay(Wire):
    date: datetime.date
    active_minutes: int
    running_minutes: int
    projects: list[str]
    branches: list[str]


class SessionDetails(Wire):
    """One session in full. `days` has those with any of its minutes, newest first."""

    session: CatalogRow
    branches: list[str]
    days: list[SessionDay]
    # Whether retention has taken some of its minutes, which the figures here then lack.
    swept: bool = False


class WaitResult(Wire):
    changed: bool
    cursor: str
    session: CatalogRow


class Notification(Wire, kw_only=True):
    """News for the user. `at` is when the wait began or the work ended. `headline` has no text of theirs."""

    session_id: str
    kind: NotificationKind
    at: str
    headline: str
    agent: str
    machine: str
    workspace_cwd: str
    project: str
    title: str | None = None


class Notifications(Wire):
    notifications: list[Notification]
    now: str


class Organization(Wire):
    session_id: str
    is_pinned: bool
    group_id: str | None
    color: str | None
    updated_at: str
    pinned_at: str | None = None


class Group(Wire):
    id: str
    workspace_cwd: str
    name: str
    color: str
    order: int
    created_at: str
    updated_at: str
    # Whose own it is, unless it is everyone's.
    person: str | None = None


class Groups(Wire):
    groups: list[Group]
    color_options: list[str]


class OneGroup(Wire):
    group: Group
