"""The measures and the blocks, by local day."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import partial
from itertools import chain
from typing import NamedTuple

from minutebook.timeline.corrections import without_cut_outs
from minutebook.timeline.focus import Attention, ProjectFocus, editor_minutes
from minutebook.timeline.minute_sets import (
    NO_MINUTES,
    MinuteSet,
    Span,
    count_by_frame,
    intersect,
    layers,
    overlaps,
    union,
)
from minutebook.timeline.period import Period
from minutebook.timeline.work import (
    AgentTime,
    Query,
    Work,
    act_minutes,
    agent_layers,
    all_minutes,
    by_frame,
    by_project,
    group,
    running_minutes,
    worked_minutes,
    working_layers,
)


class WorkBlock(NamedTuple):
    """A block. `work` is all that has time inside `span`, and `worked` the minutes that were active there."""

    project: str
    person: str
    span: Span
    worked: MinuteSet
    work: list[Work]
    # For time that a correction added. Such a block has no work.
    added: Work | None = None
    # The person's own time in it. Only the calendar's blocks have it.
    focus_minutes: int = 0

    @property
    def agent_minutes(self) -> int:
        own = ((part.lineage, part.minutes.within(self.span)) for part in self.work if not part.estimated)
        return sum(map(len, agent_layers(own)))

    @property
    def minutes(self) -> int:
        start, end = self.span
        return end - start

    @property
    def active_minutes(self) -> int:
        return len(self.worked)

    @property
    def session_ids(self) -> list[str]:
        return sorted({part.session_id for part in self.work})

    @property
    def agents(self) -> list[str]:
        return sorted({part.agent for part in self.work})

    @property
    def machines(self) -> list[str]:
        return sorted({part.machine for part in self.work})

    @property
    def branches(self) -> list[str]:
        return sorted({part.branch for part in self.work if part.branch})


def fill(spans: Sequence[Span], work: Sequence[Work]) -> list[WorkBlock]:
    """Find what happened in each of these blocks, or parts of blocks."""
    worked = dict(worked_minutes(work).split(spans))
    present = by_frame(work, spans, lambda part: part.minutes)
    return [
        WorkBlock(work[0].project, work[0].person, span, worked.get(index, NO_MINUTES), present[index])
        for index, span in enumerate(spans)
    ]


def _added_blocks(work: Iterable[Work], query: Query) -> list[WorkBlock]:
    return [
        WorkBlock(part.project, part.person, span, NO_MINUTES, [], part, span[1] - span[0])
        for part in query.select(work)
        if part.added_by is not None and not part.ignored
        for span in part.minutes.spans()
        if intersect([query.period.span], [span])
    ]


def blocks_reaching_in(work: Sequence[Work], query: Query, known: Span) -> list[WorkBlock] | None:
    """The blocks that reach into the period, oldest first. None if one may go on past the `known` minutes."""
    period_start, period_end = query.period.span
    known_start, known_end = known
    focus = ProjectFocus(work, query)
    found = []
    for shown in by_project(query.select(work)).values():
        own = [part for part in shown if part.is_an_agents and not part.ignored]
        if not own:
            continue
        blocks = without_cut_outs(own, lambda some: all_minutes(some).bridged(query.gap))
        spans = [(start, end) for start, end in blocks.spans() if start < period_end and end > period_start]
        if any(start - query.gap <= known_start or end + query.gap >= known_end for start, end in spans):
            return None
        # Between two stretches that were cut out, only a pause may be left.
        won = focus.of(shown)
        filled = (block for block in fill(spans, own) if block.work)
        found += [block._replace(focus_minutes=len(won.within(block.span))) for block in filled]
    found.sort(key=lambda block: (block.span[0], block.project, block.person))
    return sorted([*found, *_added_blocks(work, query)], key=lambda block: block.span[0])


# A new measure needs a line in `MEASURES`, and a field of that name in `models.Totals` and `models.Entry`.

# A number of minutes for each name in `MEASURES`.
Minutes = dict[str, int]


class PersonTime:
    """One person's time, on any number of projects. Added time and editor time count only as focus."""

    def __init__(
        self, shown: Sequence[Work], query: Query, attention: Attention, focus: ProjectFocus
    ) -> None:
        gap = query.gap
        # Minutes of a swept day have shaped the others, and don't count themselves.
        unswept = partial(query.swept.hide, shown[0].person)
        self.focus = union(map(focus.of, by_project(shown).values()))
        self.work = work = [part for part in shown if part.is_an_agents]
        projects = by_project(work).values()
        worked_by_project = [worked_minutes(own) for own in projects]
        self.active = unswept(union(worked_by_project))
        # No pause is bridged from one project to another.
        self.blocks = unswept(union(worked.bridged(gap) for worked in worked_by_project))
        self.estimated = NO_MINUTES
        if any(part.estimated for part in work):
            self.estimated = unswept(union(all_minutes(own).bridged(gap) for own in projects)) - self.blocks
            self.blocks |= self.estimated
        self.running = unswept(running_minutes(work)) - self.active
        self.attended = unswept(union(attention.attended(own, gap) for own in projects))
        self.agent_layers = [*map(unswept, working_layers(work))]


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


class ProjectDay(NamedTuple):
    """One person's day on one project. Its blocks are cut at midnight."""

    date: date
    project: str
    person: str
    minutes: Minutes
    blocks: list[WorkBlock]
    session_ids: set[str]
    acts: MinuteSet = NO_MINUTES
    running: MinuteSet = NO_MINUTES
    # The editor time that is its focus, and the time that was added.
    in_editor: MinuteSet = NO_MINUTES
    added: Sequence[WorkBlock] = ()
    # Whether stored totals are in its `minutes`, and how many sessions those had.
    is_swept: bool = False
    swept_sessions: int = 0

    @property
    def has_agents_work(self) -> bool:
        return bool(self.session_ids or self.blocks or self.swept_sessions)

    @property
    def position(self) -> tuple[int, str, str]:
        return position(self.date, self.project, self.person)


class WholeDay(NamedTuple):
    """A day over all projects and people."""

    date: date
    minutes: Minutes
    peak_concurrency: int
    is_swept: bool = False


def position(day: date, project: str, person: str) -> tuple[int, str, str]:
    """A key that sorts the newest day first, then by project and person."""
    return -day.toordinal(), project, person


def project_days(work: Sequence[Work], query: Query, focus: ProjectFocus | None = None) -> list[ProjectDay]:
    """The days of each project that have any time, added time and editor time included."""
    period = query.period
    attention = Attention(work, query.attention)
    focus = focus or ProjectFocus(work, query)
    found = []
    for (project, person), shown in by_project(query.select(work)).items():
        time = PersonTime(shown, query, attention, focus)
        own = time.work
        pieces = list(overlaps(period.days, time.blocks.spans()))
        filled = fill([span for _, span in pieces], own)
        blocks_by_day: defaultdict[int, list[WorkBlock]] = defaultdict(list)
        for (index, _), block in zip(pieces, filled, strict=True):
            blocks_by_day[index].append(block)
        # A tool can run into a day that has no block.
        with_tools = by_frame(own, period.days, lambda part: query.swept.hide(part.person, part.running))
        minutes = measure(period.days, [time])
        counted = act_minutes(part for part in own if not part.ignored)
        acts = dict(query.swept.hide(person, counted).split(period.days))
        running = dict(time.running.split(period.days))
        in_editor = dict((editor_minutes(shown, query.attention) & time.focus).split(period.days))
        added = _added_by_day(shown, query)
        for index in minutes.keys() | with_tools.keys():
            blocks = blocks_by_day[index]
            present = chain(with_tools[index], *(block.work for block in blocks))
            found.append(
                ProjectDay(
                    period.dates[index],
                    project,
                    person,
                    minutes[index],
                    blocks,
                    {part.session_id for part in present},
                    acts.get(index, NO_MINUTES),
                    running.get(index, NO_MINUTES),
                    in_editor.get(index, NO_MINUTES),
                    added[index],
                )
            )
    return sorted(_with_swept_projects(found, query), key=lambda day: day.position)


def _with_swept_projects(days: list[ProjectDay], query: Query) -> Iterable[ProjectDay]:
    """Add the stored totals. A swept day may have added time too, or in another time zone, some minutes."""
    found = {(day.date, day.project, day.person): day for day in days}
    for swept in query.swept_days:
        for totals in swept.projects:
            if totals.sessions or any(totals.figures.minutes.values()):
                key = swept.date, totals.name, swept.person
                day = found.get(key) or ProjectDay(*key, {}, [], set())
                found[key] = day._replace(
                    minutes=add_up([day.minutes, totals.figures.minutes]),
                    is_swept=True,
                    swept_sessions=day.swept_sessions + totals.sessions,
                )
    return found.values()


def _added_by_day(work: Sequence[Work], query: Query) -> defaultdict[int, list[WorkBlock]]:
    found = defaultdict(list)
    for block in _added_blocks(work, query):
        for index, span in overlaps(query.period.days, [block.span]):
            found[index].append(block._replace(span=span))
    return found


def whole_days(work: Sequence[Work], query: Query, focus: ProjectFocus | None = None) -> list[WholeDay]:
    """The days that have any time, newest first. People add up; one person's projects don't."""
    period = query.period
    by_person = group(query.select(work), lambda part: part.person)
    attention = Attention(work, query.attention)
    focus = focus or ProjectFocus(work, query)
    people = [PersonTime(own, query, attention, focus) for own in by_person.values()]
    minutes = measure(period.days, people)
    peaks = _peaks(period, [person.agent_layers for person in people])
    days = [WholeDay(period.dates[index], minutes[index], peaks[index]) for index in minutes]
    return _with_swept_days(days, query)


def _with_swept_days(days: list[WholeDay], query: Query) -> list[WholeDay]:
    """Add the stored totals, and put the newest first."""
    found = {day.date: day for day in days}
    for swept in query.swept_days:
        if any(swept.figures.minutes.values()):
            day = found.get(swept.date) or WholeDay(swept.date, {}, 0)
            minutes = add_up([day.minutes, swept.figures.minutes])
            peak = max(day.peak_concurrency, swept.figures.team_peak)
            found[swept.date] = WholeDay(swept.date, minutes, peak, is_swept=True)
    return [found[day] for day in sorted(found, reverse=True)]


def busy_days(agents: Iterable[AgentTime], query: Query) -> list[WholeDay]:
    """Of `whole_days`, only the active minutes and the peak, which need neither kinds nor projects."""
    period = query.period
    by_person = defaultdict(list)
    for person, lineage, minutes in agents:
        by_person[person].append((lineage, query.swept.hide(person, minutes)))
    people = [agent_layers(own) for own in by_person.values()]
    active = count_by_frame((union(own[:1]) for own in people), period.days)
    peaks = _peaks(period, people)
    days = [
        WholeDay(period.dates[index], {"active_minutes": active[index]}, peaks[index]) for index in active
    ]
    return _with_swept_days(days, query)


def _peaks(period: Period, people: Iterable[list[MinuteSet]]) -> Counter[int]:
    """The most agents at once, by the day's index. That is how many layers reach into the day."""
    everyone = layers(layer for person in people for layer in person)
    return Counter(index for layer in everyone for index, _ in layer.split(period.days))
