"""Sessions and their activity, people, and the store's own state."""

import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from minutebook.common.values import UNKNOWN, Name, PathText, ShortName, SourceType, Text

MAX_EVENTS = 50_000

Actor = Literal["person", "machine"]
_Tokens = Annotated[int, Meta(ge=0, le=10**9)] | None


class NewSession(Struct, forbid_unknown_fields=True, omit_defaults=True):
    cwd: PathText
    id: str | None = None
    agent: ShortName = UNKNOWN
    machine: Name | None = None
    person: Name | None = None
    project: PathText | None = None
    branch: Text | None = None
    title: Text | None = None
    created_at: str | None = None
    parent_session_id: str | None = None
    source_type: SourceType | None = None
    source_id: Text | None = None


class Session(Struct):
    id: str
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
    last_activity_at: str | None
    updated_at: str
    ended_at: str | None
    status: Literal["active", "ended", "abandoned"]
    active_minutes: int


class EventUsage(Struct, omit_defaults=True):
    """One request to a model. No token is in two of the counts. An `id` counts once for its session."""

    id: Annotated[str, Meta(min_length=1, max_length=1000)]
    model: Name
    input_tokens: _Tokens = 0
    cache_read_tokens: _Tokens = 0
    cache_write_tokens: _Tokens = 0
    output_tokens: _Tokens = 0


class Activity(Struct, forbid_unknown_fields=True):
    """A post's events. Each is `{"ts": "..."}`, and may have `by` (`person` or `machine`) and `usage`.

    They are untyped here, since a bad one must not fail the rest.
    `unattended` is for a bot's or a schedule's work.
    """

    events: list[Any]
    source: Name = "post"
    unattended: bool = False


class EventError(Struct):
    index: int
    error: str


class ActivityResult(Struct):
    recorded: int = 0
    skipped: int = 0
    skipped_invalid: int = 0
    skipped_out_of_window: int = 0
    skipped_expired: int = 0
    errors: list[EventError] = []
    notices: list[str] = []


class ProjectPurge(Struct, forbid_unknown_fields=True):
    """Whose editor time or totals to erase, in which project or root. By default, they are the caller's."""

    project: PathText
    person: Name | None = None


class Purged(Struct):
    deleted: int


class Sweep(Struct):
    """What a sweep did. `cutoff` is the midnight before which days are past retention, if there is one."""

    deleted: int
    cutoff: str | None
    dry_run: bool = False
    # The clients whose unbilled time holds it back, and the first day that they hold.
    held_by: list[str] = []
    held_from: datetime.date | None = None


class BackupInfo(Struct):
    """One of the store's own backups. A purge deletes one that it can't change: an older or a damaged one."""

    file: str
    can_be_purged: bool


class BackupList(Struct):
    backups: list[BackupInfo]


class Health(Struct):
    status: Literal["ok"]
    version: str
    syncing: bool
    last_sync_at: str | None
    last_sweep_at: str | None
    needs_token: bool = False
    demo: bool = False
    # Set while minutes aren't being stored. `status` says only that the store can be read.
    sync_error: str | None = None
    sync_failing_since: str | None = None
    # Set while backups fail, which stops the sweep.
    backup_error: str | None = None


Role = Literal["member", "admin", "calendar", "editor"]


class MachineInfo(Struct):
    name: str
    last_sync_at: str


class PersonInfo(Struct):
    """Someone who has work, or a live member's or admin's token. `last_sync_at` is their machines' latest."""

    name: str
    machines: list[MachineInfo]
    last_sync_at: str | None
    has_work: bool


class PersonList(Struct):
    people: list[PersonInfo]


class PersonName(Struct, forbid_unknown_fields=True):
    name: Name


class NewToken(Struct, forbid_unknown_fields=True):
    person: Name
    role: Role = "member"


class TokenInfo(Struct):
    id: int
    person: str
    role: Role
    created_at: str
    revoked_at: str | None


class CreatedToken(TokenInfo):
    """A new token. This is the only time that `token` is shown."""

    token: str


class TokenList(Struct):
    tokens: list[TokenInfo]


class Identity(Struct):
    """Whose time a caller's is, and the time zone that reports follow unless they name another."""

    person: str
    timezone: str | None
