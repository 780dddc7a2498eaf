"""A summary as text to paste: in Markdown, and in HTML for programs that take rich text."""

import re
from collections.abc import Collection, Iterator, Sequence
from html import escape
from typing import NamedTuple

from minutebook.common.folders import is_absolute
from minutebook.common.text import duration, plain
from minutebook.models.reports import SummaryPart, SummaryProject, SummaryTicket
from minutebook.timeline.tickets import is_key, spells

# Only what Markdown would take for markup. So `web_shop`, `a * b`, `[WIP]` and `5$` stay as they are.
_MARKUP = re.compile(
    r"""
      \\(?=[\W_]|$) | ` | <(?=\S) | &(?=\#?\w+;)
    | (?<!\s)\* | \*(?!\s)
    | (?<![^\W_])_ | _(?![^\W_])
    | \[(?=.*\][(\[:]) | ^\[(?=[ xX]\])
    | ([~$])(?=.*\1)
    | ^> | ^\#(?=\#*(\s|$)) | ^[+-](?=[\s-]|$)
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")


class _Project(NamedTuple):
    name: str
    figures: str
    lines: list[str]


class Outline(NamedTuple):
    """Each heading with its projects, and the last line."""

    sections: list[tuple[str, list[_Project]]]
    total: str


def outline(parts: Sequence[SummaryPart], total: int) -> Outline:
    projects = [project for part in parts for project in part.projects]
    names_people = len({project.person for project in projects}) > 1
    everyone = {project.project for project in projects}

    def described(project: SummaryProject) -> _Project:
        whose = f", {project.person}" if names_people else ""
        time = duration(project.focus_minutes) if project.focus_minutes else "agents only"
        lines = [line for ticket in project.tickets for line in _lines(ticket, len(project.tickets) == 1)]
        return _Project(_short_name(project.project, everyone), f"{whose} ({time})", lines)

    sections = []
    for part in parts:
        days = dict.fromkeys(f"{day:%a} {day.day} {day:%b %Y}" for day in (part.first, part.last))
        sections.append((" to ".join(days), [*map(described, part.projects)]))
    ties = sum(project.focus_minutes for project in projects) - total
    remark = f" ({duration(ties)} less than the projects, which had some minutes at once)" if ties > 0 else ""
    return Outline(sections, f"Total: {duration(total)}{remark}")


def _short_name(project: str, everyone: Collection[str]) -> str:
    """A path would tell of the person's folders, so it has only as many as tell it from the others."""
    if not is_absolute(project):
        return project

    def end_of(name: str, count: int) -> str:
        return "/".join(re.findall(r"[^/\\]+", name)[-count:])

    others = [other for other in everyone if other != project]
    for count in range(1, len(project)):
        name = end_of(project, count)
        if name and all(name != (end_of(other, count) if is_absolute(other) else other) for other in others):
            return name
    return project


def _lines(ticket: SummaryTicket, is_the_only_one: bool) -> list[str]:
    if ticket.ticket is None and is_the_only_one:
        return ticket.titles
    name = ticket.ticket or ""
    if not is_key(name) and any(spells(name, title) for title in ticket.titles):
        name = ""
    text = ": ".join(filter(None, [name, "; ".join(ticket.titles)]))
    if ticket.focus_minutes:
        return [f"{text or 'Other work'} ({duration(ticket.focus_minutes)})"]
    return [text] if text else []


def as_markdown(summary: Outline) -> str:
    def lines() -> Iterator[str]:
        for heading, projects in summary.sections:
            yield f"### {heading}\n"
            for project in projects:
                yield f"- **{_escaped(project.name.strip())}**{_escaped(project.figures)}"
                yield from (f"  - {_escaped(line)}" for line in project.lines)
            yield ""
        yield f"{summary.total}\n"

    return "\n".join(lines()) if summary.sections else ""


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", plain(text)))


def as_html(summary: Outline) -> str:
    def listed(items: list[str]) -> str:
        return f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>" if items else ""

    def item(project: _Project) -> str:
        name, figures, *lines = (
            escape(plain(text)) for text in (project.name, project.figures, *project.lines)
        )
        return f"<b>{name}</b>{figures}{listed(lines)}"

    sections = [f"<h3>{heading}</h3>{listed([*map(item, own)])}" for heading, own in summary.sections]
    return f"{''.join(sections)}<p>{summary.total}</p>" if sections else ""
