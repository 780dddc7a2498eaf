"""What the sweep keeps of a person's day: totals, without clock times, titles or session ids.

They are stored as JSON arrays, so a field may be added at the end, with a default, and never moved.
"""

import datetime
from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from minutebook.timeline.minute_sets import MinuteSet, Span

# What a project is called once a purge has taken its name.
PURGED = "(purged)"


class Figures(Struct, array_like=True):
    """The measures by name, and the most agents at once: the person's own, and everyone's.

    Added time isn't in them. It is never swept, so it can still be added and undone.
    """

    minutes: dict[str, int]
    peak: int
    team_peak: int


class TicketTotals(Struct, array_like=True):
    """`ticket` is empty for a trunk. Tickets can share a minute, so the focus is a fraction such as `7/2`."""

    ticket: str
    focus_minutes: str
    agent_minutes: int


class UsageTotals(Struct, array_like=True):
    """One agent's requests to one model, for one ticket or branch."""

    ticket: str
    agent: str
    model: str
    # As in `Work`.
    billed_to: str | None
    ignored: bool
    # The fields of `UsageSum`, in order.
    sums: tuple[int, int, int, int, int, str, int, int]
    # Why the cost of some is a lower bound.
    unpriced_conditions: list[str]


class ProjectTotals(Struct, array_like=True):
    name: str
    figures: Figures
    sessions: int = 0
    editor_minutes: int = 0
    # The parts of the active minutes and of the agents' minutes that were ignored.
    ignored_minutes: int = 0
    ignored_agent_minutes: int = 0
    tickets: list[TicketTotals] = []
    usage: list[UsageTotals] = []

    def ignored(self) -> "ProjectTotals":
        """The same, once the whole project is ignored. That leaves only the agents' time."""
        minutes = self.figures.minutes
        return replace(
            self,
            figures=replace(self.figures, minutes=minutes | {"focus_minutes": 0, "attended_minutes": 0}),
            editor_minutes=0,
            ignored_minutes=minutes["active_minutes"],
            ignored_agent_minutes=minutes["agent_minutes"],
            tickets=[],
            usage=[replace(usage, ignored=True) for usage in self.usage],
        )


class DayTotals(Struct, array_like=True):
    """One person's day, in the time zone in which it was swept."""

    person: str
    date: datetime.date
    span: Span
    figures: Figures
    projects: list[ProjectTotals]
    # The corrections up to this id are in it already.
    last_correction: int
    # Set while any minutes that the day has again are of other sessions. Those count beside the totals.
    has_other_work: bool = False

    def changed(self, change: Callable[[ProjectTotals], ProjectTotals | None]) -> "DayTotals":
        """The day with each project renamed, reduced or taken out.

        Which minutes its projects shared is no longer known. So it loses what they lose, but keeps
        at least what its largest project has.
        """
        by_name = defaultdict(list)
        for project in filter(None, map(change, self.projects)):
            by_name[project.name].append(project)
        kept = [project for alike in by_name.values() for project in alike]

        minutes = {}
        for name, whole in self.figures.minutes.items():
            before = sum(project.figures.minutes[name] for project in self.projects)
            after = [project.figures.minutes[name] for project in kept]
            minutes[name] = min(whole, max([whole - before + sum(after), *after])) if after else 0
        figures = replace(self.figures, minutes=minutes)
        if len(kept) < len(self.projects):
            figures.peak = min(figures.peak, sum(project.figures.peak for project in kept))
            figures.team_peak = min(figures.team_peak, sum(project.figures.team_peak for project in kept))
        return replace(
            self, figures=figures, projects=[_merged(alike, figures) for alike in by_name.values()]
        )


def _merged(alike: Sequence[ProjectTotals], day: Figures) -> ProjectTotals:
    """Projects that now have one name. They add up, as far as their day has room."""
    if len(alike) == 1:
        return alike[0]
    minutes = {
        name: min(whole, sum(project.figures.minutes[name] for project in alike))
        for name, whole in day.minutes.items()
    }
    peak = max(project.figures.peak for project in alike)
    team_peak = max(project.figures.team_peak for project in alike)
    return ProjectTotals(
        name=alike[0].name,
        figures=Figures(minutes, peak, team_peak),
        sessions=sum(project.sessions for project in alike),
        editor_minutes=sum(project.editor_minutes for project in alike),
        ignored_minutes=min(minutes["active_minutes"], sum(project.ignored_minutes for project in alike)),
        ignored_agent_minutes=sum(project.ignored_agent_minutes for project in alike),
        tickets=[ticket for project in alike for ticket in project.tickets],
        usage=[usage for project in alike for usage in project.usage],
    )


class Swept(Struct, frozen=True):
    """The swept days of a range. A report hides what is left of their minutes, and adds their totals.

    A bill has no use for totals, so it goes by whatever minutes have come back.
    """

    # By person, as joined spans.
    spans: dict[str, list[Span]] = {}
    # As the filter's person and project leave them.
    days: list[DayTotals] = []

    def hide(self, person: str, minutes: MinuteSet) -> MinuteSet:
        return minutes - MinuteSet.of(self.spans[person]) if person in self.spans else minutes
