"""All that a bill is worked out from, and the list of projects that follows from it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from minutebook.billing.clients import Clients
from minutebook.billing.descriptions import Descriptions
from minutebook.billing.records import Closed, Line
from minutebook.common.cancellation import until_cancelled
from minutebook.common.values import MAX_INTEGER
from minutebook.models import ProjectInfo
from minutebook.store.billing.statements import NO_STATEMENTS, StatementCount, Unaffected
from minutebook.store.sweep.retention import SweptTime
from minutebook.timeline.corrections import CorrectionRow, apply
from minutebook.timeline.day_times import add_up_times, day_times
from minutebook.timeline.focus import editor_minutes
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.projects import person_of
from minutebook.timeline.totals import ProjectTotals
from minutebook.timeline.work import Query, Work, added_minutes, group, margin_of, stand_in, worked_minutes


@dataclass(frozen=True)
class Inputs:
    """The evidence, the judgement and the record of one range."""

    # As the corrections leave it, with added time and editor time.
    work: Sequence[Work]
    clients: Clients
    descriptions: Descriptions
    # The statements that aren't void.
    closed: Sequence[Closed] = ()
    # By person.
    swept: Mapping[str, SweptTime] = field(default_factory=dict)
    # What `work` was made from.
    evidence: Sequence[Work] = ()
    corrections: Sequence[CorrectionRow] = ()
    gap: int = 0
    statement_count: StatementCount = NO_STATEMENTS
    # The present minute. None after it is billed.
    now: int = MAX_INTEGER
    # For a statement from before format 0007: what didn't take new defaults, or has a value of the user's.
    unaffected: Unaffected = field(default_factory=Unaffected)
    set_by_hand: Collection[str] = ()

    def swept_time(self, person: str) -> SweptTime:
        return self.swept.get(person, SweptTime())

    def lines_of(self, statement: Closed) -> list[Line]:
        """The lines of a statement and of its supplements."""
        family = (other for other in self.closed if other.original_id == statement.original_id)
        return [line for other in family for line in other.frozen.lines]

    def margin(self, query: Query) -> int:
        """How far from a day the minutes that shape it can lie. A statement's days go by its own terms."""
        frozen = [margin_of(each.frozen.terms.gap, each.frozen.terms.attention) for each in self.closed]
        return max([margin_of(query.gap, query.attention), *frozen])

    def with_corrections(self, corrections: Sequence[CorrectionRow]) -> "Inputs":
        """The inputs as they would be with these corrections instead."""
        return replace(self, work=apply(self.evidence, corrections, self.gap), corrections=corrections)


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
    times = add_up_times(day_times(inputs.work, query), lambda place: place.project)
    for project in projects:
        you, project.agent_minutes = times[project.name]
        project.focus_minutes = int(you)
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
