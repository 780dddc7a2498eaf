"""The list of projects, each with its client and its minutes."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from minutebook.billing.clients import Clients
from minutebook.billing.inputs import Inputs
from minutebook.common.cancellation import until_cancelled
from minutebook.models import ProjectInfo
from minutebook.timeline.focus import editor_minutes
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.projects import person_of
from minutebook.timeline.totals import ProjectTotals
from minutebook.timeline.work import Query, Work, added_minutes, group, stand_in, worked_minutes


def list_projects(inputs: Inputs, query: Query, for_member: bool) -> list[ProjectInfo]:
    """The projects that have any time, the largest first."""
    by_project = group(query.select(inputs.work), lambda part: part.project)
    swept = defaultdict(list)
    for day in query.swept_days:
        for totals in day.projects:
            swept[totals.name].append(totals)
            by_project[totals.name].append(stand_in(day.person, totals.name))
    projects = [
        _describe(name, work, swept[name], inputs.clients, query, for_member)
        for name, work in until_cancelled(by_project.items())
    ]
    with_time = [
        project for project in projects if project.minutes or project.added_minutes or project.editor_minutes
    ]
    return sorted(with_time, key=lambda project: (-project.minutes, project.name))


def _describe(
    name: str, work: list[Work], swept: list[ProjectTotals], clients: Clients, query: Query, for_member: bool
) -> ProjectInfo:
    def minutes(some: Iterable[Work], minutes_of: Callable[[list[Work]], MinuteSet] = worked_minutes) -> int:
        by_person = group(some, lambda part: part.person).items()
        return sum(
            len(query.swept.hide(person, minutes_of(own).within(query.period.span)))
            for person, own in by_person
        )

    by_agents = [part for part in work if part.is_an_agents]
    active = minutes(by_agents)
    ignored = active - minutes(part for part in by_agents if not part.ignored)
    added = (added_minutes(own) for own in group(work, lambda part: part.person).values())
    in_editor = minutes(work, lambda own: editor_minutes(own, query.attention))
    is_only_in_editors = all(part.saves or not part.has_time for part in work)
    roots = clients.roots_of(name)
    people = (
        {query.filter.person}
        if query.filter.person
        else clients.people_of(name) | {part.person for part in work}
    )
    doubt = clients.doubt(name, people, for_member)
    return ProjectInfo(
        name=name,
        roots=sorted({root.path for root in roots if query.filter.person in (None, person_of(root.login))}),
        client=None if doubt else clients.client_of(name, min(people), is_only_in_editors),
        minutes=active + sum(totals.figures.minutes["active_minutes"] for totals in swept),
        ignored_minutes=ignored + sum(totals.ignored_minutes for totals in swept),
        added_minutes=sum(len(own.within(query.period.span)) for own in added),
        problem=doubt,
        editor_minutes=in_editor + sum(totals.editor_minutes for totals in swept),
    )
