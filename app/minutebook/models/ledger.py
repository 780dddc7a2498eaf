"""Sessions and their activity, people, and the store's own state."""

import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from minutebook.common.values import (
    UNKNOWN,
    Name,
    PathText,
    Percent,
    ShortName,
    SourceType,
    Text,
    WindowMinutes,
)

MAX_EVENTS = 50_000

Actor = Literal["person", "machine"]
_Tokens = Annotated[int, Meta(ge=0, le=10**9)] | None


class NewSession(Struct, forbid_unknown_fields=True, omit_defaults=True):
    cwd: PathText
    id: str | None = None
    """Your own id: 1 to 80 of `A-Za-z0-9._:-`. A known one is reopened, and keeps its folder and agent."""
    agent: ShortName = UNKNOWN
    machine: Name | None = None
    person: Name | None = None
    project: PathText | None = None
    """What its time is reported under. By default, `cwd`."""
    branch: Text | None = None
    title: Text | None = None
    created_at: str | None = None
    """When it began. By default now, so give it for past work: earlier events are left out."""
    parent_session_id: str | None = None
    source_type: SourceType | None = None
    source_id: Text | None = None


class Session(Struct):
    id: str
    """The session's id."""
    cwd: str
    agent: str
    machine: str
    person: str
    project: str
    branch: str | None
    title: str | None
    parent_session_id: str | None
    source_type: str | None
    source_id: str | None
    created_at: str
    last_heartbeat_at: str
    """Its last sign of life: its start, a heartbeat or an update. It is abandoned when that is too old."""
    last_activity_at: str | None
    """Its last heartbeat or update. For a session that has no minutes, reports guess work until then."""
    updated_at: str
    """When it last worked, or else when it began."""
    ended_at: str | None
    """When it was ended, if it was."""
    status: Literal["active", "ended", "abandoned"]
    """It is `abandoned` if it has been silent for `stale_minutes`, and was never ended."""
    active_minutes: int


class EventUsage(Struct, omit_defaults=True):
    """One request to a model. No token is in two of the counts."""

    id: Annotated[str, Meta(min_length=1, max_length=1000)]
    """Your id for the request. It counts once for its session. Of several posts, the most output counts."""
    model: Name
    input_tokens: _Tokens = 0
    cache_read_tokens: _Tokens = 0
    cache_write_tokens: _Tokens = 0
    output_tokens: _Tokens = 0


class ActivityEvent(Struct, omit_defaults=True):
    """One moment of work. It makes its minute an active one."""

    ts: str
    """When it happened, in ISO 8601 with an offset."""
    by: Actor | None = None
    """`person` for what a person did, such as a prompt, and `machine` for the agent's own work.

    Without it, the minute is the agent's until a transcript or another post tells better.
    """
    usage: EventUsage | None = None
    """The request to a model that it stands for."""


class Activity(Struct, forbid_unknown_fields=True):
    """A post of up to 50,000 events."""

    # With `Any`, msgspec leaves each event as it came, and `backend/posts.py` reads them one by one.
    events: list[ActivityEvent | Any]
    """A bad event is counted and left out, and the others are kept."""
    source: Name = "post"
    """A name for what sends them."""
    unattended: bool = False
    """Set it for a bot's or a schedule's work, which bills leave out."""


class EventError(Struct):
    index: int
    """The event's place in the post, from 0."""
    error: str
    """What is wrong with it."""


class ActivityResult(Struct):
    recorded: int = 0
    """The minutes that are new."""
    skipped: int = 0
    """The minutes that were there already."""
    skipped_invalid: int = 0
    """The events that have no readable time, or none with an offset."""
    skipped_out_of_window: int = 0
    """The events from before the session's start, after its end, or over five minutes ahead."""
    skipped_expired: int = 0
    """The events that are past retention."""
    errors: list[EventError] = []
    """What is wrong with the first five invalid events."""
    notices: list[str] = []


class NewLimit(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """How much of a subscription's window is used, as the agent itself reports."""

    agent: ShortName
    window_minutes: WindowMinutes
    used_percent: Percent
    resets_at: str
    seen_at: str | None = None
    """When the agent reported it. By default, now. Only a window's latest reading is kept."""


class Limit(Struct):
    """The latest reading of one window of a person's subscription."""

    agent: str
    person: str
    window_minutes: int
    used_percent: float
    resets_at: str
    seen_at: str
    """When the agent reported it."""


class LimitList(Struct):
    limits: list[Limit]
    """The windows that haven't reset, by person, agent and length."""


class ProjectPurge(Struct, forbid_unknown_fields=True):
    """Whose editor time or totals to erase, in which project or root. By default, they are the caller's."""

    project: PathText
    person: Name | None = None


class Failure(Struct):
    """The answer to any request that is refused or fails. Some codes come with more fields."""

    error: str
    """A sentence that names the cause."""
    code: str
    """The cause for programs, such as `session_not_found`."""


class Purged(Struct):
    deleted: int
    """How many minutes were erased, or for totals, how many days."""


class Sweep(Struct):
    """What a sweep did, or would do."""

    deleted: int
    """How many minutes it takes."""
    cutoff: str | None
    """The midnight before which days are past retention. Null if all are kept."""
    dry_run: bool = False
    """True if nothing was deleted."""
    held_by: list[str] = []
    """The clients whose unbilled time holds it back."""
    held_from: datetime.date | None = None
    """The first day that they hold."""


class BackupInfo(Struct):
    """One of the store's own backups."""

    file: str
    """Its path."""
    can_be_purged: bool
    """False for an older or a damaged one, which a purge deletes whole."""


class BackupList(Struct):
    backups: list[BackupInfo]
    """The newest first."""


class Health(Struct):
    status: Literal["ok"]
    """It says only that the store can be read."""
    version: str
    """Minutebook's version."""
    syncing: bool
    """Whether the first sync is still running, so that figures may be short."""
    last_sync_at: str | None
    last_sweep_at: str | None
    """When the sweep last ran."""
    needs_token: bool = False
    """Whether the other routes need a token."""
    demo: bool = False
    """Whether its data is generated."""
    sync_error: str | None = None
    """Why minutes aren't being stored, while that lasts."""
    sync_failing_since: str | None = None
    """When that began."""
    backup_error: str | None = None
    """Why backups fail, while they do. That stops the sweep."""


Role = Literal["member", "admin", "calendar", "editor"]


class MachineInfo(Struct):
    name: str
    """The machine's name."""
    last_sync_at: str


class PersonInfo(Struct):
    """Someone who has work, or a live member's or admin's token."""

    name: str
    """The person's name."""
    machines: list[MachineInfo]
    """The machines that they sync from."""
    last_sync_at: str | None
    has_work: bool
    """Whether they have any session or time."""


class PersonList(Struct):
    people: list[PersonInfo]
    """By name."""


class PersonName(Struct, forbid_unknown_fields=True):
    name: Name
    """The new name."""


class NewToken(Struct, forbid_unknown_fields=True):
    person: Name
    role: Role = "member"


class TokenInfo(Struct):
    id: int
    """The number to revoke it by."""
    person: str
    role: Role
    created_at: str
    revoked_at: str | None
    """When it was revoked, if it was."""


class CreatedToken(TokenInfo):
    """A new token."""

    token: str
    """The secret. This is the only time that it is shown."""


class TokenList(Struct):
    tokens: list[TokenInfo]
    """Oldest first."""


class Identity(Struct):
    """Whose time a caller's is, and the time zone that reports follow unless they name another."""

    person: str
    timezone: str | None
