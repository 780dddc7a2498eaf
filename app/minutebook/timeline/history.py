"""Blocks and the four measures, by local day."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import asdict

from minutebook.clock import format_minute
from minutebook.timeline.spans import Span, join, length, overlaps, split
from minutebook.timeline.work import Query, Work, all_spans, group, worked_spans


class Block(Struct):
    start: str
    end: str
    active_minutes: int
    session_ids: list[str]
    agents: list[str]
    machines: list[str]
    branches: list[str]


class Totals(Struct, kw_only=True):
    active_minutes: int = 0
    block_minutes: int = 0
    agent_minutes: int = 0
    estimated_minutes: int = 0


class TotalsReport(Struct, omit_defaults=True):
    totals: Totals
    notice: str | None = None


class Entry(Struct):
    """One person's day on one project."""

    work_date: date
    project: str
    person: str
    total_sessions: int
    active_minutes: int
    block_minutes: int
    agent_minutes: int
    estimated_minutes: int
    blocks: list[Block]


class HistoryPage(Struct, omit_defaults=True):
    entries: list[Entry]
    next_cursor: str | None
    notice: str | None = None


class Day(Totals):
    """A day over all projects. `peak_concurrency` is the most agents that worked in one minute."""

    work_date: date
    peak_concurrency: int = 0


class ProjectBlock(Block):
    """A whole block, however many midnights it crosses."""

    project: str
    person: str


class Evidence(Struct):
    minutes: list[str]
    blocks: list[Block]


def by_project(work: Iterable[Work]) -> dict[tuple[str, str], list[Work]]:
    """Work joins into blocks within one project and one person, never across them."""
    return group(work, lambda each: (each.project, each.person))


def describe(frames: Sequence[Span], work: Sequence[Work]) -> list[Block]:
    """Say what happened in each of these blocks."""
    present: list[dict[int, Work]] = [{} for _ in frames]
    for number, each in enumerate(work):
        for index, _ in overlaps(frames, each.spans):
            present[index][number] = each
    return [
        Block(
            start=format_minute(start),
            end=format_minute(end),
            active_minutes=length(worked),
            session_ids=sorted({each.session_id for each in inside.values()}),
            agents=sorted({each.agent for each in inside.values()}),
            machines=sorted({each.machine for each in inside.values()}),
            branches=sorted({each.branch for each in inside.values() if each.branch}),
        )
        for (start, end), inside, worked in zip(
            frames, present, split(frames, join(worked_spans(work))), strict=True
        )
    ]


def evidence(work: Sequence[Work], gap: int) -> Evidence:
    minutes = [format_minute(minute) for span in join(worked_spans(work)) for minute in range(*span)]
    return Evidence(minutes, describe(join(all_spans(work), gap), work))


def entries(work: Iterable[Work], query: Query) -> list[Entry]:
    """Newest day first, then by project and person."""
    period, found = query.period, []
    for (project, person), own in by_project(filter(query.filter.admits, work)).items():
        pieces = list(overlaps(period.days, join(all_spans(own), query.gap)))
        daily: dict[int, list[Block]] = {}
        for (index, _), block in zip(pieces, describe([piece for _, piece in pieces], own), strict=True):
            daily.setdefault(index, []).append(block)
        active, in_blocks, by_agents, estimated = _measure(period.days, own, query.gap)
        found += [
            Entry(
                work_date=period.dates[index],
                project=project,
                person=person,
                total_sessions=len({session for block in blocks for session in block.session_ids}),
                active_minutes=active[index],
                block_minutes=in_blocks[index],
                agent_minutes=by_agents[index],
                estimated_minutes=estimated[index],
                blocks=blocks,
            )
            for index, blocks in daily.items()
        ]
    return sorted(found, key=lambda entry: position(entry.work_date, entry.project, entry.person))


def whole_blocks(work: Iterable[Work], query: Query, known: Span) -> list[ProjectBlock] | None:
    """The blocks that reach into the period, oldest first. None if one may go on past the `known` minutes."""
    (first, last), found = query.period.span, []
    for (project, person), own in by_project(filter(query.filter.admits, work)).items():
        frames = [span for span in join(all_spans(own), query.gap) if span[0] < last and span[1] > first]
        if frames and (frames[0][0] - query.gap <= known[0] or frames[-1][1] + query.gap >= known[1]):
            return None
        found += [
            ProjectBlock(**asdict(block), project=project, person=person) for block in describe(frames, own)
        ]
    return sorted(found, key=lambda block: (block.start, block.project, block.person))


def position(day: date, project: str, person: str) -> tuple[int, str, str]:
    return -day.toordinal(), project, person


def days(work: Iterable[Work], query: Query) -> list[Day]:
    """The days that have any time, newest first. People add up; one person's projects don't."""
    frames, admitted = query.period.days, list(filter(query.filter.admits, work))
    found = [Day(work_date=day) for day in query.period.dates]
    for own in group(admitted, lambda each: each.person).values():
        for day, active, in_blocks, by_agents, estimated in zip(
            found, *_measure(frames, own, query.gap), strict=True
        ):
            day.active_minutes += active
            day.block_minutes += in_blocks
            day.agent_minutes += by_agents
            day.estimated_minutes += estimated
    for day, spans in zip(found, split(frames, _agent_spans(admitted)), strict=True):
        day.peak_concurrency = _peak(spans)
    return [day for day in reversed(found) if day.block_minutes]


def totals(daily: Sequence[Day]) -> Totals:
    return Totals(**{name: sum(getattr(day, name) for day in daily) for name in Totals.__struct_fields__})


def _measure(
    frames: Sequence[Span], work: Sequence[Work], gap: int
) -> tuple[list[int], list[int], list[int], list[int]]:
    """One person's active, block, agent and estimated minutes in each frame."""

    def per_frame(spans: Iterable[Span]) -> list[int]:
        return [length(parts) for parts in split(frames, spans)]

    worked: list[Span] = []
    proven: list[Span] = []
    blocks: list[Span] = []
    for own in by_project(work).values():
        minutes = join(worked_spans(own))
        joined = join(minutes, gap)
        worked += minutes
        proven += joined
        blocks += join([*joined, *all_spans(each for each in own if each.estimated)], gap)
    in_blocks = per_frame(join(blocks))
    estimated = [whole - part for whole, part in zip(in_blocks, per_frame(join(proven)), strict=True)]
    return per_frame(join(worked)), in_blocks, per_frame(_agent_spans(work)), estimated


def _agent_spans(work: Iterable[Work]) -> Iterator[Span]:
    """Each lineage's minutes once, so that the history that a fork copied adds nothing."""
    for own in group(work, lambda each: (each.person, each.lineage)).values():
        yield from join(worked_spans(own))


def _peak(spans: Iterable[Span]) -> int:
    changes = sorted(change for start, end in spans for change in ((start, 1), (end, -1)))
    return max(accumulate(step for _, step in changes), default=0)
