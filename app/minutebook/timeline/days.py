"""The measures and the blocks, by local day."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import accumulate
from typing import NamedTuple

from minutebook.timeline.attention import Attention
from minutebook.timeline.blocks import WorkBlock, fill
from minutebook.timeline.measures import Minutes, PersonTime, measure
from minutebook.timeline.spans import Span, overlaps, split
from minutebook.timeline.work import Query, Work, act_spans, by_project, group


class ProjectDay(NamedTuple):
    """One person's day on one project. Its blocks are cut at midnight."""

    date: date
    project: str
    person: str
    minutes: Minutes
    blocks: list[WorkBlock]
    session_ids: set[str]
    acts: list[Span]
    running: list[Span]

    @property
    def position(self) -> tuple[int, str, str]:
        return position(self.date, self.project, self.person)


class WholeDay(NamedTuple):
    """A day over all projects and people."""

    date: date
    minutes: Minutes
    peak_concurrency: int


def position(day: date, project: str, person: str) -> tuple[int, str, str]:
    """Sorts the newest day first, then by project and person."""
    return -day.toordinal(), project, person


def project_days(work: Sequence[Work], query: Query) -> list[ProjectDay]:
    period = query.period
    attention = Attention(work, query.attention)
    found = []
    for (project, person), own in by_project(query.select(work)).items():
        time = PersonTime(own, query, attention)
        pieces = list(overlaps(period.days, time.blocks))
        filled = fill([span for _, span in pieces], own)
        blocks_by_day: defaultdict[int, list[WorkBlock]] = defaultdict(list)
        for (index, _), block in zip(pieces, filled, strict=True):
            blocks_by_day[index].append(block)
        # A tool can run into a day that has no block.
        running_by_day: defaultdict[int, set[str]] = defaultdict(set)
        for each in own:
            for index, _ in overlaps(period.days, each.running):
                running_by_day[index].add(each.session_id)
        minutes = measure(period.days, [time])
        acts = split(period.days, act_spans(own))
        running = split(period.days, time.running)
        for index in blocks_by_day.keys() | running_by_day.keys():
            blocks = blocks_by_day[index]
            session_ids = running_by_day[index].union(
                each.session_id for block in blocks for each in block.work
            )
            found.append(
                ProjectDay(
                    period.dates[index],
                    project,
                    person,
                    minutes[index],
                    blocks,
                    session_ids,
                    acts[index],
                    running[index],
                )
            )
    return sorted(found, key=lambda day: day.position)


def whole_days(work: Sequence[Work], query: Query) -> list[WholeDay]:
    """The days that have any time, newest first. People add up; one person's projects don't."""
    period = query.period
    by_person = group(query.select(work), lambda each: each.person)
    attention = Attention(work, query.attention)
    people = [PersonTime(own, query, attention) for own in by_person.values()]
    minutes = measure(period.days, people)
    agent_spans = split(period.days, (span for person in people for span in person.by_agents))
    days = map(WholeDay, period.dates, minutes, map(_peak, agent_spans))
    return [day for day in days if any(day.minutes.values())][::-1]


def _peak(spans: Sequence[Span]) -> int:
    """The most spans that cover one minute."""
    changes = [(start, 1) for start, _ in spans] + [(end, -1) for _, end in spans]
    return max(accumulate(step for _, step in sorted(changes)), default=0)
