"""The answers of the reports."""

import datetime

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
