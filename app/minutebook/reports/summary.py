"""What was done, by day or week, then project, then ticket. It is made to be pasted into a stand-up."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Literal

from minutebook.common.folders import is_absolute, last_segment
from minutebook.common.text import duration, fold, plain
from minutebook.models.reports import Summary, SummaryPart, SummaryProject, SummaryTicket
from minutebook.timeline.focus import ProjectFocus
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.spans import Span
from minutebook.timeline.tickets import (
    TRUNKS,
    count_shares,
    is_key,
    minutes_by_ticket,
    spells,
    ticket_of,
    without_key,
)
from minutebook.timeline.work import Query, Work, agent_layers, by_project, group

_MARKUP = re.compile(r"[\\`*_\[\]<>|~$]|&(?=#?\w+;)|^[#+=-]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")


def summarize(
    work: Sequence[Work],
    query: Query,
    by: Literal["day", "week"],
    title_of: Callable[[str], str | None],
    keys_of: Callable[[Work], tuple[str, ...]],
) -> Summary:
    def label_of(part: Work) -> str:
        ticket = ticket_of(part, keys_of(part)) or ""
        return "" if ticket in TRUNKS else ticket

    days = zip(query.period.dates, query.period.days, strict=True)
    runs = [
        list(run) for _, run in groupby(days, lambda day: day[0].isocalendar()[: 2 if by == "week" else 3])
    ]
    parts = [SummaryPart(run[0][0], run[-1][0], []) for run in runs]
    frames = [(run[0][1][0], run[-1][1][1]) for run in runs]
    work = [part for part in work if not (part.ignored or part.estimated)]
    focus = ProjectFocus(work, query)
    for (project, person), own in by_project(query.select(work)).items():
        own_time = focus.of(own)
        by_label = minutes_by_ticket(own, own_time, label_of, "", query.attention)
        for index, present in _by_frame(own, frames).items():
            minutes = own_time.within(frames[index])
            agents = (
                (part.lineage, part.minutes.within(frames[index])) for part in present if part.is_an_agents
            )
            tickets = _tickets(group(present, label_of), by_label, minutes, title_of)
            agent_minutes = sum(map(len, agent_layers(agents)))
            if minutes or agent_minutes:
                parts[index].projects.append(
                    SummaryProject(project, person, len(minutes), agent_minutes, tickets)
                )
    parts = [part for part in parts if part.projects]
    for part in parts:
        part.projects.sort(
            key=lambda each: (each.person, -each.focus_minutes, -each.agent_minutes, each.project)
        )
    return Summary(parts, "\n".join(_markdown(parts)))


def _by_frame(work: Sequence[Work], frames: Sequence[Span]) -> dict[int, list[Work]]:
    """The work of each frame, in the order in which it began."""
    found = defaultdict(list)
    for part in sorted(work, key=lambda part: (part.every_minute.spans()[:1], part.session_id)):
        for index, _ in part.every_minute.split(frames):
            found[index].append(part)
    return found


def _tickets(
    work: dict[str, list[Work]],
    by_label: dict[str, MinuteSet],
    minutes: MinuteSet,
    title_of: Callable[[str], str | None],
) -> list[SummaryTicket]:
    shares = count_shares(by_label, minutes)
    found = []
    for label, own in work.items():
        given = (" ".join((part.note or title_of(part.session_id) or "").split()) for part in own)
        titles: dict[str, str] = {}
        for title in filter(None, (without_key(text, label) if is_key(label) else text for text in given)):
            titles.setdefault(fold(title).rstrip("."), title)
        found.append(SummaryTicket(label or None, round(shares.get(label, 0)), list(titles.values())))
    return sorted(found, key=lambda each: (each.ticket is None, -each.focus_minutes, each.ticket or ""))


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
