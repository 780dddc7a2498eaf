"""What it takes to draw a timeline: each project's blocks, and the minutes and sessions inside them."""

from collections.abc import Iterable, Sequence
from datetime import date

from msgspec import Struct

from minutebook.clock import format_minute
from minutebook.timeline import history
from minutebook.timeline.spans import Span, intersect, join, length, split
from minutebook.timeline.work import Query, Work, all_spans, group, worked_spans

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
    title: str | None = None


class DrawnBlock(Struct):
    start: str
    end: str
    active_minutes: int
    worked: list[Stretch]
    sessions: list[Part]


class Lane(Struct):
    project: str
    person: str
    active_minutes: int
    block_minutes: int
    blocks: list[DrawnBlock]


class Frame(Struct):
    work_date: date
    start: str
    end: str


class Timeline(Struct):
    frames: list[Frame]
    lanes: list[Lane]
    days: list[history.Day]
    totals: history.Totals
    notice: str | None = None


def draw(work: Sequence[Work], query: Query) -> Timeline:
    period, lanes = query.period, []
    for (project, person), own in history.by_project(filter(query.filter.admits, work)).items():
        if frames := intersect(period.days, join(all_spans(own), query.gap)):
            blocks = _blocks(frames, own)
            lanes.append(
                Lane(project, person, sum(each.active_minutes for each in blocks), length(frames), blocks)
            )
    lanes.sort(key=lambda lane: (-lane.active_minutes, lane.project, lane.person))
    days = history.days(work, query)
    dates = [Frame(day, *stretch) for day, stretch in zip(period.dates, _stretches(period.days), strict=True)]
    return Timeline(dates, lanes, days, history.totals(days))


def _blocks(frames: Sequence[Span], work: Sequence[Work]) -> list[DrawnBlock]:
    blocks = [
        DrawnBlock(format_minute(start), format_minute(end), length(worked), _stretches(worked), [])
        for (start, end), worked in zip(frames, split(frames, join(worked_spans(work))), strict=True)
    ]
    for session_id, own in group(work, lambda each: each.session_id).items():
        branches = sorted({each.branch for each in own if each.branch})
        for block, spans in zip(blocks, split(frames, join(all_spans(own))), strict=True):
            if spans:
                block.sessions.append(
                    Part(
                        session_id, own[0].agent, branches, own[0].estimated, length(spans), _stretches(spans)
                    )
                )
    for block in blocks:
        block.sessions.sort(key=lambda part: (part.stretches[0], part.session_id))
    return blocks


def _stretches(spans: Iterable[Span]) -> list[Stretch]:
    return [(format_minute(start), format_minute(end)) for start, end in spans]
