"""Add days up for the sweep. The figures come from the reports' own functions, so that no report changes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date

from minutebook.timeline.days import add_up, project_days, whole_days
from minutebook.timeline.focus import ProjectFocus, editor_minutes
from minutebook.timeline.minute_sets import MinuteSet, layers
from minutebook.timeline.tickets import time_by_ticket
from minutebook.timeline.totals import DayTotals, Figures, ProjectTotals, TicketTotals, UsageTotals
from minutebook.timeline.work import Query, Work, by_project, group, worked_minutes, working_layers

# A date, a project and a person.
_Key = tuple[date, str, str]


def day_totals(
    work: Sequence[Work],
    query: Query,
    keys_of: Callable[[Work], tuple[str, ...]],
    usage: Mapping[_Key, list[UsageTotals]],
    last_correction: int,
) -> list[DayTotals]:
    """The totals of everyone's days. The query's `swept` must hide what has been added up before."""
    focus = ProjectFocus(work, query)
    # Added time takes its minutes from the others, and is then left out.
    work = [part for part in work if part.added_by is None]
    by_person_and_day = defaultdict(list)
    for (day, _, person), totals in sorted(_project_totals(work, focus, query, keys_of, usage).items()):
        by_person_and_day[person, day].append(totals)

    # Attention never crosses from one person to another, so each can be worked out alone.
    whole = {
        (person, day.date): day
        for person, own in group(work, lambda part: part.person).items()
        for day in whole_days(own, query, focus)
    }
    team_peaks = _peaks(work, query)
    found = []
    for (person, day), projects in by_person_and_day.items():
        own = whole.get((person, day))
        figures = Figures(own.minutes, own.peak_concurrency, team_peaks[day]) if own else _no_time()
        found.append(DayTotals(person, day, query.period.by_date[day], figures, projects, last_correction))
    return found


def _project_totals(
    work: Sequence[Work],
    focus: ProjectFocus,
    query: Query,
    keys_of: Callable[[Work], tuple[str, ...]],
    usage: Mapping[_Key, list[UsageTotals]],
) -> dict[_Key, ProjectTotals]:
    period = query.period
    found: dict[_Key, ProjectTotals] = {}

    def totals_of(day: date, project: str, person: str) -> ProjectTotals:
        return found.setdefault((day, project, person), ProjectTotals(project, _no_time()))

    def by_day(person: str, minutes: MinuteSet) -> Iterable[tuple[date, int]]:
        for index, part in query.swept.hide(person, minutes).split(period.days):
            yield period.dates[index], len(part)

    team_peaks = {name: _peaks(own, query) for name, own in group(work, lambda part: part.project).items()}
    for entry in project_days(work, query, focus):
        totals = totals_of(entry.date, entry.project, entry.person)
        totals.figures = Figures(entry.minutes, 0, team_peaks[entry.project][entry.date])
        totals.sessions = len(entry.session_ids)
        totals.ignored_agent_minutes = entry.minutes["agent_minutes"]

    for (project, person), own in by_project(work).items():
        for day, peak in _peaks(own, query).items():
            totals_of(day, project, person).figures.peak = peak
        ignored = worked_minutes(own) - worked_minutes(part for part in own if not part.ignored)
        for day, minutes in by_day(person, ignored):
            totals_of(day, project, person).ignored_minutes = minutes
        for day, minutes in by_day(person, editor_minutes(own, query.attention)):
            totals_of(day, project, person).editor_minutes = minutes

    for time in time_by_ticket(work, focus, query, period.days, keys_of):
        totals = totals_of(period.dates[time.frame], time.project, time.person)
        totals.ignored_agent_minutes -= time.agent_minutes
        totals.tickets = [
            TicketTotals(ticket, str(minutes), time.agents_by_ticket.get(ticket, 0))
            for ticket, minutes in time.focus_by_ticket.items()
        ]

    for key, used in usage.items():
        totals_of(*key).usage = used
    return found


def _no_time() -> Figures:
    return Figures(add_up([]), 0, 0)


def _peaks(work: Iterable[Work], query: Query) -> Counter[date]:
    """The most agents at once on each day."""
    each = (
        query.swept.hide(person, layer)
        for person, own in group(work, lambda part: part.person).items()
        for layer in working_layers(own)
    )
    return Counter(day for layer in layers(each) for day in query.period.dates_of(layer))
