"""The answers of the reports."""

import datetime
from datetime import date
from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field


class Block(Struct):
    start: str
    end: str
    active_minutes: int
    session_ids: list[str]
    agents: list[str]
    machines: list[str]
    branches: list[str]


class ProjectBlock(Block, omit_defaults=True):
    """A whole block, however many midnights it crosses. Added time has its correction's id, and its note."""

    project: str
    person: str
    added_by: int | None = None
    note: str | None = None


class CalendarEvents(Struct, omit_defaults=True):
    events: list[ProjectBlock]
    notice: str | None = None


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
    focus_minutes: int = 0


class TotalsReport(Struct, omit_defaults=True):
    totals: Totals
    notice: str | None = None


class Day(Totals):
    """A day over all projects. `peak_concurrency` is the most agents that worked in one minute."""

    work_date: datetime.date
    peak_concurrency: int = 0
    # It is true for a day that comes from the totals that the sweep stored, and otherwise left out.
    swept: bool | UnsetType = UNSET


class DaysReport(Struct, omit_defaults=True):
    days: list[Day]
    totals: Totals
    notice: str | None = None


class HeatmapDay(Struct, omit_defaults=True):
    work_date: datetime.date
    active_minutes: int
    peak_concurrency: int
    swept: bool = False


class Heatmap(Struct, omit_defaults=True):
    """The days that have an active minute, newest first."""

    days: list[HeatmapDay]
    notice: str | None = None
    # Those that have none, and have added time or editor time.
    other_days: list[datetime.date] = []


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
    focus_minutes: int = 0
    # As in `Day`. Such an entry has no blocks.
    swept: bool | UnsetType = UNSET


class HistoryPage(Struct, omit_defaults=True):
    entries: list[Entry]
    next_cursor: str | None
    notice: str | None = None


class SummaryTicket(Struct):
    """`ticket` is null for work on a trunk or with no branch. `titles` has added time's notes too."""

    ticket: str | None
    focus_minutes: int
    titles: list[str]


class SummaryProject(Struct):
    project: str
    person: str
    focus_minutes: int
    agent_minutes: int
    tickets: list[SummaryTicket]


class SummaryPart(Struct):
    """A day, or a week from Monday, as far as it lies in the range."""

    first: datetime.date = field(name="from")
    last: datetime.date = field(name="to")
    projects: list[SummaryProject]


class Summary(Struct, omit_defaults=True):
    """What was done, oldest first. `markdown` has the same, ready to paste."""

    parts: list[SummaryPart]
    markdown: str
    notice: str | None = None


class Download(Struct):
    """A file, with a name to save it under, and what its reader should know."""

    content: bytes
    name: str = ""
    notices: list[str] = []
    media_type: str = "text/csv"


UsageKey = Literal["client", "project", "model", "agent", "day", "session", "ticket", "person"]


class UsageSum(Struct, kw_only=True):
    """Requests added up. `input_tokens` are without the cached ones, and `output_tokens` with the reasoning.

    `cost_usd` is for the requests that have a price. It is a lower bound for the `underpriced_requests`.
    """

    requests: int
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    cost_usd: str
    unpriced_requests: int
    underpriced_requests: int = 0


class UsageRow(UsageSum, kw_only=True, omit_defaults=True):
    key: str
    # Of a session.
    title: str | None = None
    agent: str | None = None
    # Of a session: those of its last request in the range.
    project: str | None = None
    date: datetime.date | None = None
    person: str | None = None
    # Of a ticket, if its work has a client that is set up.
    client: str | None = None


class UsageReport(Struct):
    """Usage by one key. Days are in order, and other rows have the dearest first."""

    rows: list[UsageRow]
    totals: UsageSum
    notices: list[str] = []


# A start and an end.
Stretch = tuple[str, str]


class Part(Struct):
    """One session's part in a block. If `estimated`, its stretches are a fallback span."""

    session_id: str
    agent: str
    branches: list[str]
    estimated: bool
    minutes: int
    stretches: list[Stretch]
    ignored_minutes: int
    title: str | None = None


class DrawnBlock(Struct):
    start: str
    end: str
    active_minutes: int
    worked: list[Stretch]
    sessions: list[Part]


class AddedTime(Struct):
    correction_id: int | None
    start: str
    end: str
    note: str | None


class Lane(Struct):
    """One person's project. The lists of stretches are cut at midnight, and may lie outside the blocks."""

    project: str
    person: str
    active_minutes: int
    block_minutes: int
    blocks: list[DrawnBlock]
    running_minutes: int
    attended_minutes: int
    acts: list[Stretch]
    unattended: list[Stretch]
    running: list[Stretch]
    attended: list[Stretch]
    ignored: list[Stretch]
    added: list[AddedTime]
    focus_minutes: int
    focus: list[Stretch]
    editor: list[Stretch]
    agent_minutes: int


class Frame(Struct):
    work_date: date
    start: str
    end: str


class Timeline(Struct):
    frames: list[Frame]
    lanes: list[Lane]
    days: list[Day]
    totals: Totals
    notice: str | None = None
    # The projects of swept days, which have totals and nothing to draw.
    swept: list[Entry] = []


class WorkEntry(Entry, kw_only=True):
    """A project's day, with its time that is no agent's."""

    has_agents_work: bool
    in_editor: list[Stretch]
    added: list[AddedTime]


class WorkDay(Struct):
    """A day with its projects. The lists of minutes are half-open ranges of UTC epoch minutes."""

    totals: Day
    span: tuple[int, int]
    entries: list[WorkEntry]
    blocks: list[tuple[int, int]]
    running: list[tuple[int, int]]
    worked: list[tuple[int, int]]
    # The person's acts, editor time and added time.
    own: list[tuple[int, int]]


class WorkReport(Struct):
    """The days that have any time, newest first."""

    first: date
    last: date
    timezone: str
    gap: int
    days: list[WorkDay]
    totals: Totals
    notice: str | None
    # Who asked, if they have a token of their own.
    caller: str | None
