"""The answers that the page's timeline and `minutebook report` draw. They may change in any release."""

from datetime import date

from msgspec import Struct

from minutebook.models.reports import Day as Day, Entry as Entry, Totals as Totals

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
