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
    """It is new after each restart of the server."""
    revision: int
    """It rises when a session comes, goes, or is renamed or organized."""


class LiveSession(Wire):
    session_id: str
    client_count: int
    has_active_prompt: bool
    is_waiting_for_permission: bool
    is_waiting_for_user_question: bool
    updated_at: str | None = None
    """When its last running turn ended. It only ever rises."""
    has_turn_error: bool = False
    person: str = DEFAULT_PERSON


class LiveState(Wire):
    v: int
    catalog_version: CatalogVersion
    """Load your list of sessions again when this changes."""
    sessions: list[LiveSession]
    """The sessions that are live."""


class TurnError(Wire):
    message: str
    """What went wrong, for people to read."""
    code: str
    """The same for programs."""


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
    """True if the session was live already, and false if this call registered it."""
    client_id: str
    created_at: str
    source_type: str | None = None
    source_id: str | None = None
    source_persisted: bool | None = None
    """False for a session that has a source, since attaching stores nothing."""


class Beat(Wire):
    session_id: str
    last_seen_at: int
    """The server's time, in milliseconds since 1970."""
    client_id: str | None = None


class PromptResult(Wire):
    state: PromptState
    """The turn's state now. It never goes back to an earlier one."""
    published: bool
    """True for the one call that ended the turn."""
    updated_at: str | None = None
    """When the session's last running turn ended."""


class Event(Wire, kw_only=True):
    id: int | None = None
    """Pass the last one back as `Last-Event-ID`."""
    v: int
    type: str
    """`turn_complete`, `turn_error`, `session_metadata_updated` or `session_closed`, or news of a replay."""
    prompt_id: str | None = None
    data: dict[str, Any]
    """What goes with that type."""


class CatalogRow(Wire, kw_only=True):
    session_id: str
    workspace_cwd: str
    created_at: str
    updated_at: str | None = None
    """When it last worked, or ended a turn."""
    display_name: str | None = None
    """Its title."""
    title_source: Literal["manual", "auto"] | None = None
    """Whether a person or the agent gave the title."""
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
    """Whether it is in the archive."""
    is_read_only: bool = False
    """It can't be pinned, renamed, grouped or archived: it was deleted, or its workspace is untrusted."""
    client_count: int
    has_active_prompt: bool
    resume_command: str | None = None
    """Takes it up again in a POSIX shell on its machine, where its agent has such a command."""
    state: SessionState | None = None
    """What it is doing, while it is live."""
    state_since: str | None = None
    """When that began."""
    may_be_running: bool | None = None
    """It asked for permission, and nothing would show that the tool was approved and is running."""
    is_waiting_for_permission: bool | None = None
    is_waiting_for_user_question: bool | None = None
    pending_interaction_count: int | None = None
    has_turn_error: bool | None = None
    turn_error: TurnError | None = None
    is_pinned: bool | None = None
    """Whether it is pinned. Only `view=organized` has the pin, the group and the colour."""
    pinned_at: str | None = None
    group_id: str | UnsetType | None = UNSET
    color: str | UnsetType | None = UNSET


class CatalogPage(Wire):
    sessions: list[CatalogRow]
    """The most recently active first."""
    next_cursor: str | None = None


class SessionDay(Wire):
    date: datetime.date
    active_minutes: int
    running_minutes: int
    projects: list[str]
    """The projects that it worked on."""
    branches: list[str]


class SessionDetails(Wire):
    """One session in full."""

    session: CatalogRow
    """Its row, as in the catalog."""
    branches: list[str]
    days: list[SessionDay]
    """Those that have any of its minutes, newest first."""
    swept: bool = False
    """Whether retention has taken some of its minutes, which the figures here then lack."""


class WaitResult(Wire):
    changed: bool
    """False if the time ran out first."""
    cursor: str
    """Pass this back, to wait for the next change."""
    session: CatalogRow
    """Its row, as in the catalog."""


class Notification(Wire, kw_only=True):
    """News for the user."""

    session_id: str
    kind: NotificationKind
    """What the agent waits for, or how its work ended."""
    at: str
    """When the wait began or the work ended."""
    headline: str
    """A short sentence, with no text of the user's."""
    agent: str
    machine: str
    workspace_cwd: str
    project: str
    title: str | None = None


class Notifications(Wire):
    notifications: list[Notification]
    """Those that are due. One comes again for as long as it holds."""
    now: str
    """The server's time."""


class Organization(Wire):
    session_id: str
    is_pinned: bool
    group_id: str | None
    color: str | None
    updated_at: str
    """When this change was made."""
    pinned_at: str | None = None


class Group(Wire):
    id: str
    """The group's id."""
    workspace_cwd: str
    name: str
    """Its name, which is unique in its workspace."""
    color: str
    order: int
    """Its place among the groups, the lowest first."""
    created_at: str
    updated_at: str
    """When it was last changed."""
    person: str | None = None
    """Whose own it is, unless it is everyone's."""


class Groups(Wire):
    groups: list[Group]
    """In their order."""
    color_options: list[str]
    """The colors that a group or a session may have."""


class OneGroup(Wire):
    group: Group
    """The group as it is now."""
