"""What was done, by day or week, then project, then ticket. It is made to be pasted into a stand-up."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Literal

from minutebook.common.folders import is_absolute, last_segment
from minutebook.common.text import duration, fold, plain
from minutebook.models.reports import Summary, SummaryPart, SummaryProject, SummaryTicket
from minutebook.timeline.focus import ProjectFocus
from minutebook.timeline.tickets import TicketsTime, is_key, spells, time_by_ticket, without_key
from minutebook.timeline.totals import ProjectTotals
from minutebook.timeline.work import Query, Work

_MARKUP = re.compile(r"[\\`*_\[\]<>|~$]|&(?=#?\w+;)|^[#+=-]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")


def summarize(
    work: Sequence[Work],
    query: Query,
    by: Literal["day", "week"],
    title_of: Callable[[str], str | None],
    keys_of: Callable[[Work], tuple[str, ...]],
) -> Summary:
    days = zip(query.period.dates, query.period.days, strict=True)
    runs = [
        list(run) for _, run in groupby(days, lambda day: day[0].isocalendar()[: 2 if by == "week" else 3])
    ]
    parts = [SummaryPart(run[0][0], run[-1][0], []) for run in runs]
    frames = [(run[0][1][0], run[-1][1][1]) for run in runs]
    # By the part's index, the project and the person.
    found: defaultdict[tuple[int, str, str], _ProjectSum] = defaultdict(_ProjectSum)
    for time in time_by_ticket(work, ProjectFocus(work, query), query, frames, keys_of):
        found[time.frame, time.project, time.person].add_time(time, title_of)
    for day in query.swept_days:
        index = bisect_left(parts, day.date, key=lambda part: part.last)
        for totals in day.projects:
            found[index, totals.name, day.person].add_totals(totals)

    for (index, project, person), own in found.items():
        if own.focus_minutes or own.agent_minutes:
            summed = SummaryProject(project, person, own.focus_minutes, own.agent_minutes, own.tickets())
            parts[index].projects.append(summed)

    parts = [part for part in parts if part.projects]
    for part in parts:
        part.projects.sort(
            key=lambda each: (each.person, -each.focus_minutes, -each.agent_minutes, each.project)
        )
    return Summary(parts, "\n".join(_markdown(parts)))


class _ProjectSum:
    """One person's project in one part of a summary."""

    def __init__(self) -> None:
        self.focus_minutes = 0
        self.agent_minutes = 0
        self._focus_by_ticket: defaultdict[str, Fraction] = defaultdict(Fraction)
        self._titles: dict[str, list[str]] = {}

    def add_time(self, time: TicketsTime, title_of: Callable[[str], str | None]) -> None:
        self.focus_minutes += time.focus_minutes
        self.agent_minutes += time.agent_minutes
        for ticket, minutes in time.focus_by_ticket.items():
            self._focus_by_ticket[ticket] += minutes
        for ticket, work in time.work_by_ticket.items():
            self._titles[ticket] = _titles(ticket, work, title_of)

    def add_totals(self, totals: ProjectTotals) -> None:
        self.focus_minutes += totals.figures.minutes["focus_minutes"]
        self.agent_minutes += totals.figures.minutes["agent_minutes"] - totals.ignored_agent_minutes
        for each in totals.tickets:
            self._focus_by_ticket[each.ticket] += Fraction(each.focus_minutes)

    def tickets(self) -> list[SummaryTicket]:
        found = [
            SummaryTicket(ticket or None, round(minutes), self._titles.get(ticket, []))
            for ticket, minutes in self._focus_by_ticket.items()
        ]
        return sorted(found, key=lambda each: (each.ticket is None, -each.focus_minutes, each.ticket or ""))


def _titles(ticket: str, work: Sequence[Work], title_of: Callable[[str], str | None]) -> list[str]:
    given = (" ".join((part.note or title_of(part.session_id) or "").split()) for part in work)
    titles: dict[str, str] = {}
    for title in filter(None, (without_key(text, ticket) if is_key(ticket) else text for text in given)):
        titles.setdefault(fold(title).rstrip("."), title)
    return list(titles.values())


def _markdown(parts: Sequence[SummaryPart]) -> Iterator[str]:
    names_people = len({project.person for part in parts for project in part.projects}) > 1
    for part in parts:
        days = dict.fromkeys(f"{day:%a} {day.day} {day:%b %Y}" for day in (part.first, part.last))
        yield f"### {' to '.join(days)}\n"
        for project in part.projects:
            # A path would tell of the person's folders.
            name = last_segment(project.project) if is_absolute(project.project) else ""
            whose = f", {_as_text(project.person)}" if names_people else ""
            time = duration(project.focus_minutes) if project.focus_minutes else "agents only"
            yield f"- **{_as_text(name or project.project)}**{whose} ({time})"
            yield from (f"  - {line}" for ticket in project.tickets for line in _ticket_lines(ticket))
        yield ""


def _ticket_lines(ticket: SummaryTicket) -> list[str]:
    titles = [_as_text(title) for title in ticket.titles]
    if ticket.ticket is None:
        return titles
    name = ticket.ticket if is_key(ticket.ticket) else _as_text(ticket.ticket)
    if not is_key(ticket.ticket) and any(spells(ticket.ticket, title) for title in ticket.titles):
        name = ""
    text = ": ".join(filter(None, [name, "; ".join(titles)]))
    return [f"{text} ({duration(ticket.focus_minutes)})" if ticket.focus_minutes else text]


def _as_text(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", plain(text)))
