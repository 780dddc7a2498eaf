"""What it takes to draw the work: each project's blocks, and the minutes and sessions inside them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from minutebook.common.clock import format_minute
from minutebook.models import Totals
from minutebook.models.reports import (
    AddedTime,
    DrawnBlock,
    Frame,
    Lane,
    Part,
    Stretch,
    Timeline,
    WorkDay,
    WorkEntry,
)
from minutebook.reports import answers
from minutebook.timeline.blocks import fill
from minutebook.timeline.days import PersonTime, ProjectDay, WholeDay, project_days, whole_days
from minutebook.timeline.focus import Attention, ProjectFocus, editor_minutes
from minutebook.timeline.minute_sets import MinuteSet, union
from minutebook.timeline.spans import Span, intersect, join
from minutebook.timeline.work import (
    Query,
    Work,
    act_minutes,
    all_minutes,
    by_project,
    group,
    worked_minutes,
)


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


def work_days(work: Sequence[Work], query: Query) -> tuple[list[WorkDay], Totals]:
    """The days that `minutebook report` prints, newest first, and their totals."""
    focus = ProjectFocus(work, query)
    days = whole_days(work, query, focus)
    by_date = defaultdict(list)
    for entry in project_days(work, query, focus):
        by_date[entry.date].append(entry)
    spans = dict(zip(query.period.dates, query.period.days, strict=True))
    return [_work_day(day, spans[day.date], by_date[day.date]) for day in days], answers.totals(days)


def _work_day(day: WholeDay, span: Span, entries: list[ProjectDay]) -> WorkDay:
    blocks = [block for entry in entries for block in entry.blocks]
    added = MinuteSet.of(block.span for entry in entries for block in entry.added)
    return WorkDay(
        totals=answers.day(day),
        span=span,
        entries=[*map(_work_entry, entries)],
        blocks=join(block.span for block in blocks),
        running=union(entry.running for entry in entries).spans(),
        worked=union(block.worked for block in blocks).spans(),
        own=union([added, *(entry.acts | entry.in_editor for entry in entries)]).spans(),
    )


def _work_entry(entry: ProjectDay) -> WorkEntry:
    return WorkEntry(
        **asdict(answers.entry(entry)),
        has_agents_work=entry.has_agents_work,
        in_editor=_stretches(entry.in_editor.spans()),
        added=[
            AddedTime(block.added.added_by, *_stretch(block.span), block.added.note)
            for block in entry.added
            if block.added
        ],
    )
