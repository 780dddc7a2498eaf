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
    """The agents that worked in it."""
    machines: list[str]
    """The machines that they ran on."""
    branches: list[str]


class ProjectBlock(Block, omit_defaults=True):
    """A whole block, however many midnights it crosses."""

    project: str
    person: str
    added_by: int | None = None
    """For added time, the id of its correction."""
    note: str | None = None
    focus_minutes: int = 0


class CalendarEvents(Struct, omit_defaults=True):
    events: list[ProjectBlock]
    """Oldest first."""
    notice: str | None = None


class Evidence(Struct):
    minutes: list[str]
    """The start of each minute in which the session worked."""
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
    """A day over all projects."""

    work_date: datetime.date
    peak_concurrency: int = 0
    swept: bool | UnsetType = UNSET
    """True for a day that is past retention, and otherwise left out."""


class DaysReport(Struct, omit_defaults=True):
    days: list[Day]
    """Those that have any time, newest first."""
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
    """Newest first."""
    notice: str | None = None
    other_days: list[datetime.date] = []
    """The days that have no active minute, and have added time or editor time."""


class Entry(Struct):
    """One person's day on one project."""

    work_date: datetime.date
    project: str
    person: str
    total_sessions: int
    """How many sessions worked."""
    active_minutes: int
    block_minutes: int
    agent_minutes: int
    estimated_minutes: int
    blocks: list[Block]
    running_minutes: int = 0
    attended_minutes: int = 0
    focus_minutes: int = 0
    swept: bool | UnsetType = UNSET
    """True for a day that is past retention, which has no blocks. Otherwise it is left out."""


class HistoryPage(Struct, omit_defaults=True):
    entries: list[Entry]
    """Newest day first, then by project and person."""
    next_cursor: str | None
    notice: str | None = None


class SummaryTicket(Struct):
    """A ticket's part of a project. Work on a trunk has no ticket."""

    ticket: str | None
    focus_minutes: int
    titles: list[str]
    """The sessions' titles, and the notes of added time."""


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
    """What was worked on."""


class Summary(Struct, omit_defaults=True):
    """What was done."""

    parts: list[SummaryPart]
    """Its days or weeks, oldest first."""
    markdown: str
    """The same, ready to paste."""
    notice: str | None = None
    html: str = ""
    """The same as rich text."""
    focus_minutes: int = 0
    """The person's own time in all of it."""


class Download(Struct):
    """A file, with a name to save it under, and what its reader should know."""

    content: bytes
    name: str = ""
    notices: list[str] = []
    media_type: str = "text/csv"


UsageKey = Literal[
    "client", "project", "ticket", "day", "week", "month", "person", "model", "agent", "session"
]


class UsageSum(Struct, kw_only=True):
    """Requests to models, added up."""

    requests: int
    """How many requests to a model there were."""
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    cost_usd: str
    unpriced_requests: int
    underpriced_requests: int = 0


class UsageAndTime(UsageSum, kw_only=True):
    """Requests added up, with the time that went with them. Models, agents and sessions have no time."""

    focus_minutes: float | None = None
    """The person's own time, which reports call You. Tickets can share a minute, so it may be a fraction."""
    agent_minutes: int | None = None


class UsageRow(UsageAndTime, kw_only=True, omit_defaults=True):
    key: str
    """A name or a session's id, or else the day, the week's Monday, or the month as `2026-08`."""
    title: str | None = None
    """Of a session: its title."""
    agent: str | None = None
    """Of a session: its agent."""
    project: str | None = None
    """Of a session: the project of its last request in the range."""
    date: datetime.date | None = None
    """Of a session: the day of that request."""
    person: str | None = None
    """Of a session: its person."""
    client: str | None = None
    """Of a ticket: its client, if one is set up."""


class UsageReport(Struct):
    """Usage by one key."""

    rows: list[UsageRow]
    """Days, weeks and months are in order, and other rows have the dearest first."""
    totals: UsageAndTime
    notices: list[str] = []


# A start and an end.
Stretch = tuple[str, str]


class Part(Struct):
    """One session's part in a block."""

    session_id: str
    agent: str
    branches: list[str]
    estimated: bool
    """Whether it has no minutes, so that its stretch is only a guess."""
    minutes: int
    """How many minutes it worked."""
    stretches: list[Stretch]
    """When it worked, each as a start and an end."""
    ignored_minutes: int
    title: str | None = None


class DrawnBlock(Struct):
    start: str
    end: str
    active_minutes: int
    worked: list[Stretch]
    """When agents worked in it."""
    sessions: list[Part]
    """Each session's part."""


class AddedTime(Struct):
    correction_id: int | None
    start: str
    end: str
    note: str | None


class Lane(Struct):
    """One person's project. Its stretches are cut at midnight, and may lie outside the blocks."""

    project: str
    person: str
    active_minutes: int
    block_minutes: int
    blocks: list[DrawnBlock]
    running_minutes: int
    attended_minutes: int
    acts: list[Stretch]
    """When the person prompted or answered."""
    unattended: list[Stretch]
    """When a schedule or a script worked."""
    running: list[Stretch]
    """When a tool or the model was running."""
    attended: list[Stretch]
    """When the person was near."""
    ignored: list[Stretch]
    """What corrections ignore."""
    added: list[AddedTime]
    """The time that was added by hand or imported."""
    focus_minutes: int
    focus: list[Stretch]
    """The person's own time."""
    editor: list[Stretch]
    """When they were in the editor."""
    agent_minutes: int


class Frame(Struct):
    work_date: date
    start: str
    end: str


class Timeline(Struct):
    frames: list[Frame]
    """The days to draw."""
    lanes: list[Lane]
    """The projects to draw."""
    days: list[Day]
    """Each day's totals."""
    totals: Totals
    notice: str | None = None
    swept: list[Entry] = []
    """The projects of swept days, which have totals and nothing to draw."""


class WorkEntry(Entry, kw_only=True):
    """A project's day, with its time that is no agent's."""

    has_agents_work: bool
    """Whether any agent worked."""
    in_editor: list[Stretch]
    """When the person was in the editor."""
    added: list[AddedTime]
    """The time that was added by hand or imported."""


class WorkDay(Struct):
    """A day with its projects. The lists of minutes are half-open ranges of UTC epoch minutes."""

    totals: Day
    span: tuple[int, int]
    """The whole day."""
    entries: list[WorkEntry]
    """Its projects."""
    blocks: list[tuple[int, int]]
    running: list[tuple[int, int]]
    """When a tool or the model was running."""
    worked: list[tuple[int, int]]
    """When agents worked."""
    own: list[tuple[int, int]]
    """The person's acts, editor time and added time."""


class WorkReport(Struct):
    """The days as `minutebook report` prints them."""

    first: date
    last: date
    timezone: str
    gap: int
    """The longest pause in a block, in minutes."""
    days: list[WorkDay]
    """Those that have any time, newest first."""
    totals: Totals
    notice: str | None
    caller: str | None
    """Who asked, if they have a token of their own."""
