"""What was done, by day or week, then project, then ticket. It is made to be pasted into a stand-up."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Literal

from minutebook.common.text import fold
from minutebook.models.reports import Summary, SummaryPart, SummaryProject, SummaryTicket
from minutebook.reports.outline import as_html, as_markdown, outline
from minutebook.timeline.day_times import day_times
from minutebook.timeline.focus import ProjectFocus
from minutebook.timeline.tickets import TicketsTime, by_largest_remainder, is_key, time_by_ticket, without_key
from minutebook.timeline.totals import ProjectTotals
from minutebook.timeline.work import Query, Work


def summarize(
    work: Sequence[Work],
    query: Query,
    by: Literal["day", "week"],
    title_of: Callable[[str], str | None],
    keys_of: Callable[[Work], tuple[str, ...]],
) -> Summary:
    days = query.period.by_date.items()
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
    total = sum(int(day.whole.you) for day in day_times(work, query))
    lines = outline(parts, total)
    return Summary(parts, as_markdown(lines), html=as_html(lines), focus_minutes=total)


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
        """Its tickets, in whole minutes that add up to its own."""
        shares = self._focus_by_ticket
        whole = (
            by_largest_remainder(self.focus_minutes, shares)
            if any(shares.values())
            else dict.fromkeys(shares, 0)
        )
        found = [
            SummaryTicket(ticket or None, minutes, self._titles.get(ticket, []))
            for ticket, minutes in whole.items()
        ]
        return sorted(found, key=lambda each: (each.ticket is None, -each.focus_minutes, each.ticket or ""))


def _titles(ticket: str, work: Sequence[Work], title_of: Callable[[str], str | None]) -> list[str]:
    given = (" ".join((part.note or title_of(part.session_id) or "").split()) for part in work)
    titles: dict[str, str] = {}
    for title in filter(None, (without_key(text, ticket) if is_key(ticket) else text for text in given)):
        titles.setdefault(fold(title).rstrip("."), title)
    return list(titles.values())
