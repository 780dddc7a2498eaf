"""You and Agents for each person's day, project and ticket. Several reports add these up."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from fractions import Fraction
from typing import NamedTuple, TypeVar

from minutebook.timeline.focus import ProjectFocus
from minutebook.timeline.minute_sets import MinuteSet, count_by_frame, union
from minutebook.timeline.tickets import time_by_ticket
from minutebook.timeline.work import Query, Work, group, working_layers

K = TypeVar("K", bound=Hashable)


class Time(NamedTuple):
    """The two measures that people see. Tickets can share a minute, so You may be a fraction."""

    you: Fraction | int = 0
    agents: int = 0

    def plus(self, other: "Time") -> "Time":
        return Time(self.you + other.you, self.agents + other.agents)


class Place(NamedTuple):
    """Where some time belongs. `ticket` is empty for a trunk, and where tickets weren't asked for."""

    date: date
    person: str
    project: str
    ticket: str = ""


@dataclass
class DayTime:
    """One person's day. Two projects can have the same minute, so its parts may add up to more."""

    whole: Time = field(default_factory=Time)
    parts: defaultdict[Place, Time] = field(default_factory=lambda: defaultdict(Time))

    def add(self, place: Place, time: Time) -> None:
        self.parts[place] = self.parts[place].plus(time)

    def give_to_ticket(self, place: Place, time: Time) -> None:
        """Move some of a project's time to one of its tickets."""
        self.add(place._replace(ticket=""), Time(-time.you, -time.agents))
        self.add(place, time)


def day_times(
    work: Sequence[Work], query: Query, keys_of: Callable[[Work], tuple[str, ...]] | None = None
) -> list[DayTime]:
    """The days of a query, the swept ones too. With the clients' ticket keys, their parts go by ticket."""
    dates, focus = query.period.dates, ProjectFocus(work, query)
    days: defaultdict[tuple[date, str], DayTime] = defaultdict(DayTime)
    for person, own in group(query.select(work), lambda part: part.person).items():
        projects = group(own, lambda part: part.project)
        won = {project: focus.of(its) for project, its in projects.items()}
        for day, time in _by_day(own, union(won.values()), query):
            days[day, person].whole = time
        for project, its in projects.items():
            for day, time in _by_day(its, won[project], query):
                days[day, person].add(Place(day, person, project), time)

    for found in time_by_ticket(work, focus, query, query.period.days, keys_of) if keys_of else ():
        for ticket, minutes in found.focus_by_ticket.items():
            place = Place(dates[found.frame], found.person, found.project, ticket)
            time = Time(minutes, found.agents_by_ticket.get(ticket, 0))
            days[place.date, place.person].give_to_ticket(place, time)

    for swept in query.swept_days:
        kept = days[swept.date, swept.person]
        kept.whole = kept.whole.plus(_time_in(swept.figures.minutes))
        for totals in swept.projects:
            place = Place(swept.date, swept.person, totals.name)
            kept.add(place, _time_in(totals.figures.minutes))
            for each in totals.tickets if keys_of else ():
                time = Time(Fraction(each.focus_minutes), each.agent_minutes)
                kept.give_to_ticket(place._replace(ticket=each.ticket), time)
    return list(days.values())


def _time_in(minutes: dict[str, int]) -> Time:
    return Time(minutes["focus_minutes"], minutes["agent_minutes"])


def _by_day(work: Sequence[Work], focus: MinuteSet, query: Query) -> Iterator[tuple[date, Time]]:
    period = query.period
    unswept = [query.swept.hide(work[0].person, layer) for layer in working_layers(work)]
    you = count_by_frame([focus], period.days)
    agents = count_by_frame(unswept, period.days)
    return ((period.dates[index], Time(you[index], agents[index])) for index in you.keys() | agents.keys())


def add_up_times(days: Sequence[DayTime], key_of: Callable[[Place], K | None]) -> defaultdict[K, Time]:
    """The time of each key, without the places that have none. No key gets more of a day than the day had."""
    found: defaultdict[K, Time] = defaultdict(Time)
    for day in days:
        own: defaultdict[K, Time] = defaultdict(Time)
        for place, time in day.parts.items():
            if (key := key_of(place)) is not None:
                # Two tickets of one session can have the same minute, which leaves less than nothing.
                own[key] = own[key].plus(Time(time.you, max(time.agents, 0)))
        for key, time in own.items():
            if any(time):
                found[key] = found[key].plus(
                    Time(min(time.you, day.whole.you), min(time.agents, day.whole.agents))
                )
    return found
