"""The timeline's results, as the routes and `--json` give them. This is where minutes become text."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from zoneinfo import ZoneInfo

from msgspec import UNSET
from msgspec.structs import asdict

from minutebook.agents import label_of
from minutebook.common.clock import format_minute, local_time
from minutebook.config.settings import Settings
from minutebook.models import Block, Day, Entry, Evidence, ProjectBlock, Totals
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
from minutebook.protocol import SessionDay
from minutebook.store.reports.swept import Shortfalls
from minutebook.timeline.days import (
    PersonTime,
    ProjectDay,
    WholeDay,
    WorkBlock,
    add_up,
    fill,
    project_days,
    whole_days,
)
from minutebook.timeline.focus import Attention, ProjectFocus, editor_minutes
from minutebook.timeline.minute_sets import MinuteSet, Span, intersect, join, union
from minutebook.timeline.period import Period
from minutebook.timeline.work import (
    Query,
    Work,
    act_minutes,
    all_minutes,
    by_frame,
    by_project,
    group,
    running_minutes,
    worked_minutes,
)


def block(found: WorkBlock) -> Block:
    start, end = found.span
    return Block(
        start=format_minute(start),
        end=format_minute(end),
        active_minutes=found.active_minutes,
        session_ids=found.session_ids,
        agents=found.agents,
        machines=found.machines,
        branches=found.branches,
    )


def project_block(found: WorkBlock) -> ProjectBlock:
    answer = ProjectBlock(**asdict(block(found)), project=found.project, person=found.person)
    answer.focus_minutes = found.focus_minutes
    if found.added:
        answer.added_by = found.added.added_by
        answer.note = found.added.note
    return answer


def as_entry(found: ProjectDay) -> Entry:
    return Entry(
        work_date=found.date,
        project=found.project,
        person=found.person,
        total_sessions=len(found.session_ids) + found.swept_sessions,
        blocks=[block(work_block) for work_block in found.blocks],
        swept=found.is_swept or UNSET,
        **found.minutes,
    )


def as_day(found: WholeDay) -> Day:
    return Day(
        work_date=found.date,
        peak_concurrency=found.peak_concurrency,
        swept=found.is_swept or UNSET,
        **found.minutes,
    )


def totals(days: Sequence[WholeDay]) -> Totals:
    return Totals(**add_up([day.minutes for day in days]))


def evidence(work: Sequence[Work], gap: int) -> Evidence:
    minutes = [format_minute(minute) for span in worked_minutes(work).spans() for minute in range(*span)]
    blocks = fill(all_minutes(work).bridged(gap).spans(), work)
    return Evidence(minutes, [block(work_block) for work_block in blocks])


def session_days(work: Sequence[Work], zone: ZoneInfo) -> list[SessionDay]:
    """One session's days, newest first. A fallback span is no minute."""
    real = [part for part in work if not part.estimated]
    worked = worked_minutes(real)
    running = running_minutes(real) - worked
    everything = (worked | running).spans()
    if not everything:
        return []
    first_minute = everything[0][0]
    last_minute = everything[-1][1] - 1
    period = Period(local_time(first_minute, zone).date(), local_time(last_minute, zone).date(), zone)

    work_by_day = by_frame(real, period.days, lambda part: part.minutes | part.running)
    return [
        SessionDay(
            date=period.dates[index],
            active_minutes=len(worked.within(period.days[index])),
            running_minutes=len(running.within(period.days[index])),
            projects=sorted({part.project for part in own}),
            branches=sorted({part.branch for part in own if part.branch}),
        )
        for index, own in sorted(work_by_day.items(), reverse=True)
    ]


def of_retention(
    found: Shortfalls, query: Query, settings: Settings, lacking: str, is_a_bill: bool
) -> Iterator[str]:
    """`lacking` is what the report needs, and the totals of swept days don't have."""
    period = query.period
    if found.lost_before:
        day = local_time(found.lost_before, period.zone).date()
        yield (
            f"The range reaches past retention: work before {day} may be gone. "
            "With a longer `retention_days`, sync brings back what the transcripts still hold."
        )
    if not found.swept_days:
        return

    days = _days(found.swept_days, period)
    if lacking or found.names_a_root:
        unless = ", unless a statement has it" if is_a_bill else ""
        yield (
            f"This leaves out what was swept of {days}{unless}. "
            f"Past retention, only totals are kept, and they have no {lacking or 'folders'}."
        )
        return
    if query.gap != settings.gap_minutes or not set(found.swept_days) <= set(period.days):
        yield f"The totals of {days} keep the time zone and the gap with which they were swept."
    if found.short_days:
        yield f"The totals of {_days(found.short_days, period)} lack work that came after they were swept."


def of_deleted_transcripts(found: Shortfalls, query: Query) -> Iterator[str]:
    by_agent: dict[str, list[Span]] = {}
    for machine in found.machines:
        for agent, holes in machine.blind_spots.holes.items():
            if query.filter.agent in (None, agent) and (inside := intersect([query.period.span], holes)):
                by_agent.setdefault(agent, []).extend(inside)

    for agent, holes in sorted(by_agent.items()):
        label = label_of(agent)
        yield (
            f"Work of {_days(holes, query.period)} may be missing, since {label} deletes old transcripts "
            "and these were gone before a sync. `minutebook setup` keeps that from happening again."
        )


def _days(spans: Collection[Span], period: Period) -> str:
    """The period's days from the first of these spans to the last."""
    first = max(period.first, local_time(min(start for start, _ in spans), period.zone).date())
    last = min(period.last, local_time(max(end for _, end in spans) - 1, period.zone).date())
    return str(first) if first == last else f"{first} to {last}"


def draw(work: Sequence[Work], query: Query) -> Timeline:
    period = query.period
    attention = Attention(work, query.attention)
    focus = ProjectFocus(work, query)
    lanes = [_lane(own, query, attention, focus) for own in by_project(query.select(work)).values()]
    lanes = [lane for lane in lanes if lane.blocks or lane.running or lane.added or lane.editor]
    lanes.sort(key=lambda lane: (-lane.active_minutes, -lane.focus_minutes, lane.project, lane.person))
    frames = [Frame(day, *_stretch(span)) for day, span in period.by_date.items()]
    days = whole_days(work, query, focus)
    entries = project_days(work, query, focus) if query.swept_days else []
    swept = [as_entry(entry) for entry in entries if entry.is_swept]
    return Timeline(frames, lanes, [as_day(day) for day in days], totals(days), swept=swept)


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
    by_date = group(project_days(work, query, focus), lambda entry: entry.date)
    return [_work_day(day, query.period.by_date[day.date], by_date[day.date]) for day in days], totals(days)


def _work_day(day: WholeDay, span: Span, entries: list[ProjectDay]) -> WorkDay:
    blocks = [block for entry in entries for block in entry.blocks]
    added = MinuteSet.of(block.span for entry in entries for block in entry.added)
    return WorkDay(
        totals=as_day(day),
        span=span,
        entries=[*map(_work_entry, entries)],
        blocks=join(block.span for block in blocks),
        running=union(entry.running for entry in entries).spans(),
        worked=union(block.worked for block in blocks).spans(),
        own=union([added, *(entry.acts | entry.in_editor for entry in entries)]).spans(),
    )


def _work_entry(entry: ProjectDay) -> WorkEntry:
    return WorkEntry(
        **asdict(as_entry(entry)),
        has_agents_work=entry.has_agents_work,
        in_editor=_stretches(entry.in_editor.spans()),
        added=[
            AddedTime(block.added.added_by, *_stretch(block.span), block.added.note)
            for block in entry.added
            if block.added
        ],
    )
