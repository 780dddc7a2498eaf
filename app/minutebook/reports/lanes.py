"""What it takes to draw a timeline: each project's blocks, and the minutes and sessions inside them."""

from collections.abc import Iterable, Sequence
from datetime import date

from msgspec import Struct

from minutebook.common.clock import format_minute
from minutebook.models import Day, Entry, Totals
from minutebook.reports import answers
from minutebook.timeline.attention import Attention
from minutebook.timeline.blocks import fill
from minutebook.timeline.days import project_days, whole_days
from minutebook.timeline.focus import ProjectFocus, editor_minutes
from minutebook.timeline.measures import PersonTime
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.spans import Span, intersect
from minutebook.timeline.work import (
    Query,
    Work,
    act_minutes,
    all_minutes,
    by_project,
    group,
    worked_minutes,
)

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


def draw(work: Sequence[Work], query: Query) -> Timeline:
    period = query.period
    attention = Attention(work, query.attention)
    focus = ProjectFocus(work, query)
    lanes = [_lane(own, query, attention, focus) for own in by_project(query.select(work)).values()]
    lanes = [lane for lane in lanes if lane.blocks or lane.running or lane.added or lane.editor]
    lanes.sort(key=lambda lane: (-lane.active_minutes, -lane.focus_minutes, lane.project, lane.person))
    frames = [
        Frame(day, *stretch) for day, stretch in zip(period.dates, _stretches(period.days), strict=True)
    ]
    days = whole_days(work, query, focus)
    entries = project_days(work, query, focus) if query.swept_days else []
    swept = [answers.entry(entry) for entry in entries if entry.is_swept]
    return Timeline(frames, lanes, [answers.day(day) for day in days], answers.totals(days), swept=swept)


def _lane(everything: Sequence[Work], query: Query, attention: Attention, focus: ProjectFocus) -> Lane:
    period = query.period
    time = PersonTime(everything, query, attention, focus)
    work = time.work
    with_someone = worked_minutes(part for part in work if not part.unattended)
    ignored = all_minutes(part for part in work if part.ignored)
    kept = all_minutes(part for part in work if not part.ignored)

    def by_day(minutes: MinuteSet) -> list[Span]:
        return intersect(period.days, minutes.spans())

    def unswept(minutes: MinuteSet) -> list[Stretch]:
        return _stretches(by_day(query.swept.hide(everything[0].person, minutes)))

    return Lane(
        project=everything[0].project,
        person=everything[0].person,
        active_minutes=len(time.active.within(period.span)),
        block_minutes=len(time.blocks.within(period.span)),
        blocks=_draw_blocks(by_day(time.blocks), work) if work else [],
        running_minutes=len(time.running.within(period.span)),
        attended_minutes=len(time.attended.within(period.span)),
        acts=unswept(act_minutes(work)),
        unattended=_stretches(by_day(time.active - with_someone)),
        running=_stretches(by_day(time.running)),
        attended=_stretches(by_day(time.attended)),
        ignored=unswept(ignored - kept),
        added=[
            AddedTime(part.added_by, *_stretch(span), part.note)
            for part in everything
            if part.added_by is not None and not part.ignored
            for span in by_day(part.minutes)
        ],
        focus_minutes=len(time.focus.within(period.span)),
        focus=_stretches(by_day(time.focus)),
        editor=unswept(editor_minutes(everything, query.attention)),
        agent_minutes=sum(len(layer.within(period.span)) for layer in time.agent_layers),
    )


def _draw_blocks(spans: Sequence[Span], work: Sequence[Work]) -> list[DrawnBlock]:
    blocks = [
        DrawnBlock(*_stretch(block.span), block.active_minutes, _stretches(block.worked.spans()), [])
        for block in fill(spans, work)
    ]
    for own in group(work, lambda part: part.session_id).values():
        for index, inside in all_minutes(own).split(spans):
            blocks[index].sessions.append(_part(own, inside))
    for block in blocks:
        block.sessions.sort(key=lambda part: (part.stretches[0], part.session_id))
    return blocks


def _part(session: Sequence[Work], minutes: MinuteSet) -> Part:
    first = session[0]
    branches = sorted({part.branch for part in session if part.branch and part.minutes & minutes})
    stretches = _stretches(minutes.spans())
    ignored = minutes - all_minutes(part for part in session if not part.ignored)
    return Part(
        first.session_id, first.agent, branches, first.estimated, len(minutes), stretches, len(ignored)
    )


def _stretch(span: Span) -> Stretch:
    start, end = span
    return format_minute(start), format_minute(end)


def _stretches(spans: Iterable[Span]) -> list[Stretch]:
    return [_stretch(span) for span in spans]
