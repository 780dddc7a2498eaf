"""The timeline's results, as the routes and `--json` give them. This is where minutes become text."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from zoneinfo import ZoneInfo

from msgspec import UNSET
from msgspec.structs import asdict

from minutebook.agents import AGENTS
from minutebook.common.clock import format_minute, local_time
from minutebook.config.settings import Settings
from minutebook.models import Block, Day, Entry, Evidence, ProjectBlock, Totals
from minutebook.protocol import SessionDay
from minutebook.store.reports.swept import Shortfalls
from minutebook.timeline.blocks import WorkBlock, block_spans, fill
from minutebook.timeline.days import ProjectDay, WholeDay, add_up
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span, intersect
from minutebook.timeline.work import Query, Work, running_minutes, worked_minutes, worked_spans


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
    if found.added:
        answer.added_by = found.added.added_by
        answer.note = found.added.note
    return answer


def entry(found: ProjectDay) -> Entry:
    return Entry(
        work_date=found.date,
        project=found.project,
        person=found.person,
        total_sessions=len(found.session_ids) + found.swept_sessions,
        blocks=[block(work_block) for work_block in found.blocks],
        swept=found.is_swept or UNSET,
        **found.minutes,
    )


def day(found: WholeDay) -> Day:
    return Day(
        work_date=found.date,
        peak_concurrency=found.peak_concurrency,
        swept=found.is_swept or UNSET,
        **found.minutes,
    )


def totals(days: Sequence[WholeDay]) -> Totals:
    return Totals(**add_up([day.minutes for day in days]))


def evidence(work: Sequence[Work], gap: int) -> Evidence:
    minutes = [format_minute(minute) for span in worked_spans(work) for minute in range(*span)]
    return Evidence(minutes, [block(work_block) for work_block in fill(block_spans(work, gap), work)])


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

    work_by_day: defaultdict[int, list[Work]] = defaultdict(list)
    for part in real:
        for index, _ in (part.minutes | part.running).split(period.days):
            work_by_day[index].append(part)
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
        label = AGENTS[agent].label if agent in AGENTS else agent
        yield (
            f"Work of {_days(holes, query.period)} may be missing, since {label} deletes old transcripts "
            "and no sync ran in time. `minutebook setup` has them read as they are written."
        )


def _days(spans: Collection[Span], period: Period) -> str:
    """The period's days from the first of these spans to the last."""
    first = max(period.first, local_time(min(start for start, _ in spans), period.zone).date())
    last = min(period.last, local_time(max(end for _, end in spans) - 1, period.zone).date())
    return str(first) if first == last else f"{first} to {last}"
