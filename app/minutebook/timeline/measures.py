"""The measures of time. Each is a list of sets of minutes, whose sizes add up.

A new measure needs a line in `MEASURES`, and a field of that name in `models.Totals` and `models.Entry`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from minutebook.timeline.attention import Attention
from minutebook.timeline.focus import ProjectFocus
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, union
from minutebook.timeline.spans import Span
from minutebook.timeline.work import (
    Query,
    Work,
    agent_layers,
    all_minutes,
    by_project,
    running_minutes,
    worked_minutes,
)

# A number of minutes for each name in `MEASURES`.
Minutes = dict[str, int]


class PersonTime:
    """One person's time, on any number of projects. Added time and editor time count only as focus."""

    def __init__(
        self, shown: Sequence[Work], query: Query, attention: Attention, focus: ProjectFocus
    ) -> None:
        gap = query.gap
        self.focus = union(map(focus.of, by_project(shown).values()))
        self.work = work = [part for part in shown if part.is_an_agents]
        projects = by_project(work).values()
        worked_by_project = [worked_minutes(own) for own in projects]
        self.active = union(worked_by_project)
        # No pause is bridged from one project to another.
        self.blocks = union(worked.bridged(gap) for worked in worked_by_project)
        self.estimated = NO_MINUTES
        if any(part.estimated for part in work):
            self.estimated = union(all_minutes(own).bridged(gap) for own in projects) - self.blocks
            self.blocks |= self.estimated
        self.running = running_minutes(work) - self.active
        self.attended = union(attention.attended(own, gap) for own in projects)
        self.agent_layers = agent_layers((part.lineage, part.minutes) for part in work if not part.estimated)
        if shown[0].person in query.swept.spans:
            self._hide(partial(query.swept.hide, shown[0].person))

    def _hide(self, rest_of: Callable[[MinuteSet], MinuteSet]) -> None:
        """Minutes of a swept day have shaped the others, and don't count themselves."""
        self.active = rest_of(self.active)
        self.blocks = rest_of(self.blocks)
        self.estimated = rest_of(self.estimated)
        self.running = rest_of(self.running)
        self.attended = rest_of(self.attended)
        self.agent_layers = [*map(rest_of, self.agent_layers)]


MEASURES: dict[str, Callable[[PersonTime], list[MinuteSet]]] = {
    "active_minutes": lambda time: [time.active],
    "block_minutes": lambda time: [time.blocks],
    "agent_minutes": lambda time: time.agent_layers,
    "estimated_minutes": lambda time: [time.estimated],
    "running_minutes": lambda time: [time.running],
    "attended_minutes": lambda time: [time.attended],
    "focus_minutes": lambda time: [time.focus],
}


def measure(frames: Sequence[Span], people: Iterable[PersonTime]) -> defaultdict[int, Minutes]:
    """Every measure, by the index of each frame that has any time. People's time adds up."""
    found: defaultdict[int, Minutes] = defaultdict(lambda: dict.fromkeys(MEASURES, 0))
    for person in people:
        for name, sets_of in MEASURES.items():
            for minutes in sets_of(person):
                for index, part in minutes.split(frames):
                    found[index][name] += len(part)
    return found


def add_up(many: Sequence[Minutes]) -> Minutes:
    return {name: sum(minutes.get(name, 0) for minutes in many) for name in MEASURES}
