"""The timeline's input: who worked where and when."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date
from typing import Literal, NamedTuple, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, Span, layers, union
from minutebook.timeline.period import Period
from minutebook.timeline.totals import DayTotals, Swept

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class CutOut(NamedTuple):
    """A stretch that a correction took out of some work. It was moved `to` a project, or else ignored."""

    span: Span
    to: str | None


class Work(Struct, kw_only=True, gc=False):
    """One session's time in one context. If `estimated`, it is a fallback span and no evidence of work.

    `acts` and `running` may overlap other work, and `unknown` lies within `minutes`.
    Editor time has only `saves`, and no session or agent. So it shows in no measure but focus.
    """

    person: str
    project: str
    root: str
    session_id: str = ""
    lineage: str = ""
    agent: str = ""
    machine: str = ""
    branch: str = ""
    unattended: bool = False
    estimated: bool = False
    minutes: MinuteSet = NO_MINUTES
    acts: MinuteSet = NO_MINUTES
    # Minutes of unknown kind, which count as acts.
    unknown: MinuteSet = NO_MINUTES
    running: MinuteSet = NO_MINUTES
    # Minutes with a save or a heartbeat of the person's, in an editor.
    saves: MinuteSet = NO_MINUTES
    by_heartbeats: bool = False
    # A headless run that counts as unattended, and its prompts, which are no acts.
    by_script: bool = False
    script_prompts: MinuteSet = NO_MINUTES
    # What corrections have done to it. `moved` says whether they took a whole session or project.
    ignored: bool = False
    moved: Literal["whole", "part"] | None = None
    # The project that it had before any move.
    moved_from: str | None = None
    cut_outs: tuple[CutOut, ...] = ()
    # The admin's correction that has decided where it goes, so that a member can't move it.
    bound_by: int | None = None
    # The client that this admin's correction gave it to then. No folder that comes later takes it away.
    bound_to: str | None = None
    # The client whose statement has billed it, if its project would now give it to another.
    billed_to: str | None = None
    # For time that has no session: the correction that added it, and its note.
    added_by: int | None = None
    note: str | None = None

    @property
    def has_time(self) -> bool:
        return bool(self.minutes or self.acts or self.running or self.saves)

    @property
    def every_minute(self) -> MinuteSet:
        return self.minutes | self.acts | self.running | self.saves

    @property
    def is_an_agents(self) -> bool:
        """Whether it is a session's, and neither added time nor editor time."""
        return self.added_by is None and not self.saves.bits

    @property
    def first_project(self) -> str:
        """Its project before any move."""
        return self.moved_from or self.project

    def divide(self, minutes: MinuteSet) -> tuple["Work", "Work"]:
        """Its part in these minutes, and the rest."""
        return self.cut(lambda own: own & minutes), self.cut(lambda own: own - minutes)

    def cut(self, part_of: Callable[[MinuteSet], MinuteSet]) -> "Work":
        """The same work, with only a part of each kind of minute."""
        return replace(
            self,
            minutes=part_of(self.minutes),
            acts=part_of(self.acts),
            unknown=part_of(self.unknown),
            running=part_of(self.running),
            saves=self.saves and part_of(self.saves),
            script_prompts=part_of(self.script_prompts),
        )


def stand_in(person: str, project: str, minutes: MinuteSet = NO_MINUTES) -> Work:
    """Work of which only the person and the project are known, as in the totals of a swept day."""
    return Work(person=person, project=project, root=project, minutes=minutes)


# A person, a lineage, and some of its active minutes.
AgentTime = tuple[str, str, MinuteSet]


class Filter(Struct, frozen=True):
    project: str | None = None
    agent: str | None = None
    machine: str | None = None
    person: str | None = None

    def admits(self, work: Work) -> bool:
        return (
            self.project in (None, work.project, work.root)
            and self.agent in (None, work.agent)
            and self.machine in (None, work.machine)
            and self.person in (None, work.person)
        )


def margin_of(gap: int, attention: int) -> int:
    """How far from a day the minutes that shape it can lie."""
    # A save nearby may belong to a session's block, or be an agent's of two minutes further.
    return gap + attention + 3


class ClientNames(Protocol):
    """Says whose client some work is. A project that has no client stands for itself."""

    def of_work(self, work: Work) -> str: ...

    def billed_as(self, project: str, person: str) -> str: ...


class Query(Struct, frozen=True):
    period: Period
    gap: int
    filter: Filter = Filter()
    attention: int = 15
    # The store fills this in, for the reports that show swept days.
    swept: Swept = Swept()
    # Likewise, for the reports that show focus, if any client is set up.
    clients: ClientNames | None = None

    @property
    def swept_days(self) -> list[DayTotals]:
        """The totals of time to add. They can't be told apart by agent or by machine."""
        return [] if self.filter.agent or self.filter.machine else self.swept.days

    @property
    def span_to_read(self) -> Span:
        """The period with margins, since work outside it can bridge a gap inside it, or be an act nearby."""
        start, end = self.period.span
        margin = margin_of(self.gap, self.attention)
        return start - margin, end + margin

    def for_all_time(self) -> "Query":
        return replace(self, period=Period(date(1970, 1, 2), date(3000, 1, 1), self.period.zone))

    def select(self, work: Iterable[Work]) -> list[Work]:
        return list(work if self.filter == Filter() else filter(self.filter.admits, work))


def group(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def by_project(work: Iterable[Work]) -> dict[tuple[str, str], list[Work]]:
    """Group by project and person. Work joins into blocks within those, and never across them."""
    return group(work, lambda part: (part.project, part.person))


def by_frame(
    work: Iterable[Work], frames: Sequence[Span], minutes_of: Callable[[Work], MinuteSet]
) -> defaultdict[int, list[Work]]:
    """By the index of each frame, the work that has some of these minutes in it."""
    found = defaultdict(list)
    for part in work:
        for index, _ in minutes_of(part).split(frames):
            found[index].append(part)
    return found


def all_minutes(work: Iterable[Work]) -> MinuteSet:
    return union([part.minutes for part in work])


def worked_minutes(work: Iterable[Work]) -> MinuteSet:
    return union([part.minutes for part in work if not part.estimated])


def running_minutes(work: Iterable[Work]) -> MinuteSet:
    return union([part.running for part in work])


def act_minutes(work: Iterable[Work]) -> MinuteSet:
    return union([acts for part in work for acts in (part.acts, part.unknown)])


def save_minutes(work: Iterable[Work]) -> MinuteSet:
    return union([part.saves for part in work])


def added_minutes(work: Iterable[Work]) -> MinuteSet:
    return union([part.minutes for part in work if part.added_by is not None and not part.ignored])


def working_layers(work: Iterable[Work]) -> list[MinuteSet]:
    """The `agent_layers` of one person's work, without added time and fallback spans."""
    worked = [part for part in work if part.is_an_agents and not part.estimated]
    return agent_layers((part.lineage, part.minutes) for part in worked)


def agent_layers(agents: Iterable[tuple[str, MinuteSet]]) -> list[MinuteSet]:
    """The minutes in which at least one agent worked, then at least two, and so on.

    `agents` are one person's lineages with their minutes. Each counts once, so a fork's history adds nothing.
    """
    by_lineage: dict[str, MinuteSet] = {}
    for lineage, minutes in agents:
        by_lineage[lineage] = by_lineage[lineage] | minutes if lineage in by_lineage else minutes
    return layers(by_lineage.values())
