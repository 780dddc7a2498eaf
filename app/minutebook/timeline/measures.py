"""The measures of time. Each is a list of spans, whose lengths add up to its minutes.

A new measure needs a line in `MEASURES`, and a field of that name in `models.Totals` and `models.Entry`.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain

from minutebook.timeline.attention import Attention
from minutebook.timeline.spans import Span, join, overlaps, subtract
from minutebook.timeline.work import Query, Work, all_spans, by_project, group, running_spans, worked_spans

# A number of minutes for each name in `MEASURES`.
Minutes = dict[str, int]


class PersonTime:
    """One person's work, on any number of projects."""

    def __init__(self, work: Sequence[Work], query: Query, attention: Attention) -> None:
        self._work = work
        self._attention = attention
        self._gap = query.gap
        self._projects = list(by_project(work).values())
        self._worked_by_project = [join(worked_spans(own)) for own in self._projects]

    @cached_property
    def active(self) -> list[Span]:
        return join(chain.from_iterable(self._worked_by_project))

    @cached_property
    def blocks(self) -> list[Span]:
        if not any(each.estimated for each in self._work):
            return self._blocks_of_real_work
        return self._blocks(all_spans(own) for own in self._projects)

    @property
    def estimated(self) -> list[Span]:
        if self.blocks is self._blocks_of_real_work:
            return []
        return subtract(self.blocks, self._blocks_of_real_work)

    @cached_property
    def running(self) -> list[Span]:
        return subtract(join(running_spans(self._work)), self.active)

    @property
    def attended(self) -> list[Span]:
        return join(span for own in self._projects for span in self._attention.attended(own, self._gap))

    @cached_property
    def by_agents(self) -> list[Span]:
        """These overlap. Each lineage counts once, so the history that a fork copied adds nothing."""
        lineages = group(self._work, lambda each: each.lineage).values()
        return [span for own in lineages for span in join(worked_spans(own))]

    @cached_property
    def _blocks_of_real_work(self) -> list[Span]:
        return self._blocks(self._worked_by_project)

    def _blocks(self, spans_by_project: Iterable[Iterable[Span]]) -> list[Span]:
        """No pause is bridged from one project to another."""
        return join(block for spans in spans_by_project for block in join(spans, self._gap))


MEASURES: dict[str, Callable[[PersonTime], list[Span]]] = {
    "active_minutes": lambda time: time.active,
    "block_minutes": lambda time: time.blocks,
    "agent_minutes": lambda time: time.by_agents,
    "estimated_minutes": lambda time: time.estimated,
    "running_minutes": lambda time: time.running,
    "attended_minutes": lambda time: time.attended,
}


def measure(frames: Sequence[Span], people: Iterable[PersonTime]) -> list[Minutes]:
    """Every measure in each frame. People's time adds up."""
    found = [dict.fromkeys(MEASURES, 0) for _ in frames]
    for person in people:
        for name, spans_of in MEASURES.items():
            for index, (start, end) in overlaps(frames, spans_of(person)):
                found[index][name] += end - start
    return found


def add_up(many: Sequence[Minutes]) -> Minutes:
    return {name: sum(minutes[name] for minutes in many) for name in MEASURES}
