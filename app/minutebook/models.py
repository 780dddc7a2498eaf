"""The requests and answers of the ledger, the reports and the timesheet. Every name here is public."""

import datetime
from typing import Any, Literal

from msgspec import Struct

from minutebook.common.values import UNKNOWN, Name, PathText, ShortName, SourceType, Text

MAX_EVENTS = 50_000

Basis = Literal["active", "blocks", "attended"]
Actor = Literal["person", "machine"]
Overlap = Literal["split", "each"]


# The ledger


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


class Activity(Struct, forbid_unknown_fields=True):
    """Each event is `{"ts": "..."}`, and may have `"by": "person"` or `"by": "machine"`.

    They are untyped here, since a bad one must not fail the rest.
    """

    events: list[Any]
    source: Name = "post"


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


class Purged(Struct):
    deleted: int


class Health(Struct):
    status: Literal["ok"]
    version: str
    syncing: bool
    last_sync_at: str | None
    last_sweep_at: str | None
    needs_token: bool = False
    demo: bool = False


# Reports


class Block(Struct):
    start: str
    end: str
    active_minutes: int
    session_ids: list[str]
    agents: list[str]
    machines: list[str]
    branches: list[str]


class ProjectBlock(Block):
    """A whole block, however many midnights it crosses."""

    project: str
    person: str


class Evidence(Struct):
    minutes: list[str]
    blocks: list[Block]


class Totals(Struct, kw_only=True):
    active_minutes: int = 0
    block_minutes: int = 0
    agent_minutes: int = 0
    estimated_minutes: int = 0
    running_minutes: int = 0
    attended_minutes: int = 0


class TotalsReport(Struct, omit_defaults=True):
    totals: Totals
    notice: str | None = None


class Day(Totals):
    """A day over all projects. `peak_concurrency` is the most agents that worked in one minute."""

    work_date: datetime.date
    peak_concurrency: int = 0


class DaysReport(Struct, omit_defaults=True):
    days: list[Day]
    totals: Totals
    notice: str | None = None


class Entry(Struct):
    """One person's day on one project."""

    work_date: datetime.date
    project: str
    person: str
    total_sessions: int
    active_minutes: int
    block_minutes: int
    agent_minutes: int
    estimated_minutes: int
    blocks: list[Block]
    running_minutes: int = 0
    attended_minutes: int = 0


class HistoryPage(Struct, omit_defaults=True):
    entries: list[Entry]
    next_cursor: str | None
    notice: str | None = None


# The timesheet


class Row(Struct, omit_defaults=True):
    """`minutes` is the shared time on the chosen basis. The two figures before it are not shared."""

    date: datetime.date
    client: str
    person: str
    active_minutes: int
    block_minutes: int
    minutes: float
    billed_minutes: int
    amount: str | None = None
    currency: str | None = None


class Sum(Struct):
    """`amounts` is by currency, which is empty for a rate that has none."""

    active_minutes: int
    block_minutes: int
    minutes: float
    billed_minutes: int
    amounts: dict[str, str]


class Account(Struct):
    client: str
    basis: Basis
    round_to: int
    rate: str | None
    currency: str | None
    totals: Sum


class LeftOut(Struct):
    unattended_minutes: int = 0
    estimated_minutes: int = 0


class Timesheet(Struct):
    """`unassigned_minutes` is the work that belongs to no client, whichever client was asked for."""

    rows: list[Row]
    totals: Sum
    clients: list[Account]
    left_out: LeftOut
    notices: list[str]
    unassigned_minutes: int = 0
