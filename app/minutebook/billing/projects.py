"""The list of projects, each with its client and its minutes."""

from collections.abc import Iterable

from minutebook.billing.clients import Clients
from minutebook.billing.inputs import Inputs
from minutebook.common.cancellation import until_cancelled
from minutebook.models import ProjectInfo
from minutebook.timeline.focus import editor_minutes
from minutebook.timeline.projects import person_of
from minutebook.timeline.work import Query, Work, group, worked_minutes


def list_projects(inputs: Inputs, query: Query, for_member: bool) -> list[ProjectInfo]:
    """The projects that have any time, the largest first."""
    by_project = group(query.select(inputs.work), lambda part: part.project)
    projects = [
        _describe(name, work, inputs.clients, query, for_member)
        for name, work in until_cancelled(by_project.items())
    ]
    with_time = [
        project for project in projects if project.minutes or project.added_minutes or project.editor_minutes
    ]
    return sorted(with_time, key=lambda project: (-project.minutes, project.name))


def _describe(name: str, work: list[Work], clients: Clients, query: Query, for_member: bool) -> ProjectInfo:
    def minutes(some: Iterable[Work]) -> int:
        by_person = group(some, lambda part: part.person).values()
        return sum(len(worked_minutes(own).within(query.period.span)) for own in by_person)

    by_agents = [part for part in work if part.is_an_agents]
    active = minutes(by_agents)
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
        client=None if doubt else clients.client_of(name, min(people), all(part.saves for part in work)),
        minutes=active,
        ignored_minutes=active - minutes(part for part in by_agents if not part.ignored),
        added_minutes=minutes(part for part in work if part.added_by is not None and not part.ignored),
        problem=doubt,
        editor_minutes=sum(
            len(editor_minutes(own, query.attention).within(query.period.span))
            for own in group(work, lambda part: part.person).values()
        ),
    )
