"""What it takes to draw a timeline: each project's blocks, and the minutes and sessions inside them."""

from collections.abc import Iterable, Sequence
from datetime import date

from msgspec import Struct

from minutebook.common.clock import format_minute
from minutebook.models import Day, Totals
from minutebook.reports import answers
from minutebook.timeline.blocks import block_spans, fill
from minutebook.timeline.days import whole_days
from minutebook.timeline.spans import Span, intersect, join, length, split
from minutebook.timeline.work import Query, Work, all_spans, by_project, group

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
    days: list[Day]
    totals: Totals
    notice: str | None = None


def draw(work: Sequence[Work], query: Query) -> Timeline:
    period = query.period
    lanes = []
    for (project, person), own in by_project(query.select(work)).items():
        if spans := intersect(period.days, block_spans(own, query.gap)):
            blocks = _draw_blocks(spans, own)
            active = sum(block.active_minutes for block in blocks)
            lanes.append(Lane(project, person, active, length(spans), blocks))
    lanes.sort(key=lambda lane: (-lane.active_minutes, lane.project, lane.person))
    frames = [
        Frame(day, *stretch) for day, stretch in zip(period.dates, _stretches(period.days), strict=True)
    ]
    days = whole_days(work, query)
    return Timeline(frames, lanes, [answers.day(each) for each in days], answers.totals(days))


def _draw_blocks(spans: Sequence[Span], work: Sequence[Work]) -> list[DrawnBlock]:
    blocks = [
        DrawnBlock(*_stretch(block.span), block.active_minutes, _stretches(block.worked), [])
        for block in fill(spans, work)
    ]
    for own in group(work, lambda each: each.session_id).values():
        for block, inside in zip(blocks, split(spans, join(all_spans(own))), strict=True):
            if inside:
                block.sessions.append(_part(own, inside))
    for block in blocks:
        block.sessions.sort(key=lambda part: (part.stretches[0], part.session_id))
    return blocks


def _part(session: Sequence[Work], spans: Sequence[Span]) -> Part:
    first = session[0]
    branches = sorted({each.branch for each in session if each.branch})
    return Part(first.session_id, first.agent, branches, first.estimated, length(spans), _stretches(spans))


def _stretch(span: Span) -> Stretch:
    start, end = span
    return format_minute(start), format_minute(end)


def _stretches(spans: Iterable[Span]) -> list[Stretch]:
    return [_stretch(span) for span in spans]
