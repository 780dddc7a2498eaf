"""Which project or client a person's own time went to. `docs/reference/time.md` has the rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeVar

from minutebook.common.clock import MINUTES_A_DAY
from minutebook.timeline.corrections import without_cut_outs
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, layers, union
from minutebook.timeline.work import (
    ClientNames,
    CutOut,
    Query,
    Work,
    act_minutes,
    added_minutes,
    all_minutes,
    group,
    running_minutes,
    save_minutes,
)


class Attention:
    """The minutes near each person's acts. Make it before any filter: an act attends to every session."""

    def __init__(self, work: Iterable[Work], minutes: int) -> None:
        work = [part for part in work if not part.ignored]
        self._near_acts = {
            person: act_minutes(own).widened(minutes)
            for person, own in group(work, lambda part: part.person).items()
        }

    def near_acts(self, person: str) -> MinuteSet:
        return self._near_acts.get(person, NO_MINUTES)

    def attended(self, work: Sequence[Work], gap: int) -> MinuteSet:
        """The blocks and running minutes that lie near an act, for one person's project or client."""
        return watched_minutes(work, gap) & self.near_acts(work[0].person) if work else NO_MINUTES


def watched_minutes(work: Iterable[Work], gap: int) -> MinuteSet:
    """The blocks and running minutes that are attended wherever an act is near."""
    real = [part for part in work if not (part.unattended or part.estimated)]
    return all_minutes(real).bridged(gap) | running_minutes(real)


K = TypeVar("K", bound=Hashable)
_MONTH = 30 * MINUTES_A_DAY


class Candidacy(NamedTuple):
    """The minutes that a project or a client may get, and the signs that speak for it."""

    minutes: MinuteSet
    signs: MinuteSet


def candidacy(
    work: Iterable[Work], gap: int, attention: int, holds: Callable[[CutOut], bool] = lambda _: True
) -> Candidacy:
    """That of one person's project or client. `holds` tells which cut-outs have left it."""
    counted = [part for part in work if part.added_by is None and not part.ignored]
    all_acts = act_minutes(counted)

    def minutes_of(some: Sequence[Work]) -> MinuteSet:
        acts = all_acts if some is counted else act_minutes(some)
        attended = watched_minutes(some, gap) & acts.widened(attention)
        return attended | (acts | save_minutes(some)).bridged(attention)

    return Candidacy(without_cut_outs(counted, minutes_of, holds), all_acts | save_minutes(counted))


def editor_minutes(work: Iterable[Work], attention: int) -> MinuteSet:
    """The saves and the short pauses between them."""
    saved = [part for part in work if part.saves and not part.ignored]
    return without_cut_outs(saved, lambda some: save_minutes(some).bridged(attention))


def award(candidates: Mapping[K, Candidacy], attention: int) -> dict[K, MinuteSet]:
    """Give each minute to the candidate whose sign is nearest, and then earlier. Signs of one minute tie."""
    claimed = layers(own.minutes for own in candidates.values())
    contested = claimed[1] if len(claimed) > 1 else NO_MINUTES
    won = {key: [own.minutes - contested] for key, own in candidates.items()}
    # Month by month, since few candidates work in each. Plain bits take a third of the time of sets.
    months = [(start, start + _MONTH) for start in range(*contested.extent, _MONTH)]
    rivals: defaultdict[int, dict[K, tuple[int, int]]] = defaultdict(dict)
    for key, own in candidates.items():
        for index, wanted in (own.minutes & contested).split(months):
            origin, end = months[index][0] - attention, months[index][1] + attention
            rivals[origin][key] = wanted.bits_from(origin), own.signs.within((origin, end)).bits_from(origin)
    for origin, of_month in rivals.items():
        for key, bits in _spread_signs(of_month, attention).items():
            won[key].append(MinuteSet(origin, bits))
    return {key: union(parts) for key, parts in won.items()}


def _spread_signs(rivals: Mapping[K, tuple[int, int]], attention: int) -> dict[K, int]:
    """Each rival's signs spread a minute at a time, and take the minutes that they are the first to reach."""
    undecided = reduce(or_, (wanted for wanted, _ in rivals.values()))
    won = dict.fromkeys(rivals, 0)
    # 0, 1, -1, 2, -2 and so on. A step forward is from an earlier sign.
    for step in sorted(range(attention, -attention - 1, -1), key=abs):
        if not undecided:
            break
        taken = 0
        for key, (wanted, signs) in rivals.items():
            if reached := (signs << step if step > 0 else signs >> -step) & wanted & undecided:
                won[key] |= reached
                taken |= reached
        undecided ^= taken
    return won


def leaves_client(name: str, work: Sequence[Work], clients: ClientNames | None) -> Callable[[CutOut], bool]:
    """Tells whether a stretch was taken from this client, and not only from one of its projects."""
    return lambda cut: not (clients and cut.to and clients.billed_as(cut.to, work[0].person) == name)


def signs_of(work: Iterable[Work]) -> MinuteSet:
    counted = [part for part in work if part.added_by is None and not part.ignored]
    return act_minutes(counted) | save_minutes(counted)


def by_nearest_sign(
    groups: Mapping[K, Sequence[Work]], minutes: MinuteSet, attention: int
) -> dict[K, MinuteSet]:
    """Give each of these minutes to the group of work whose sign is nearest, if any is near."""
    signs = {key: signs_of(own) for key, own in groups.items()}
    candidates = {key: Candidacy(minutes & own.widened(attention), own) for key, own in signs.items()}
    return award(candidates, attention)


class ProjectFocus:
    """Each person's focus by project. Make it before any filter, with added time and editor time."""

    def __init__(self, work: Iterable[Work], query: Query) -> None:
        self._query = query
        self._by_person = group(work, lambda part: part.person)
        # By person and project: how many parts it has, and the minutes that they have won.
        self._won: dict[str, dict[str, tuple[int, MinuteSet]]] = {}

    def of(self, shown: Sequence[Work]) -> MinuteSet:
        """The focus of what a filter leaves of one person's project."""
        parts, won = self._of_person(shown[0].person)[shown[0].project]
        if len(shown) < parts:
            won &= candidacy(shown, self._query.gap, self._query.attention).minutes
        return self._query.swept.hide(shown[0].person, won) | added_minutes(shown)

    def _of_person(self, person: str) -> dict[str, tuple[int, MinuteSet]]:
        if person not in self._won:
            work = self._by_person[person]
            won = self._by_project(work)
            added = added_minutes(work)
            parts = Counter(part.project for part in work)
            self._won[person] = {name: (count, won[name] - added) for name, count in parts.items()}
        return self._won[person]

    def _by_project(self, work: Sequence[Work]) -> dict[str, MinuteSet]:
        """Clients win minutes first, as on a bill. So a pause between one client's projects counts."""
        query, clients = self._query, self._query.clients
        by_client = group(work, clients.of_work if clients else lambda part: part.project)
        candidates = {
            name: candidacy(own, query.gap, query.attention, leaves_client(name, own, clients))
            for name, own in by_client.items()
        }
        won: defaultdict[str, MinuteSet] = defaultdict(lambda: NO_MINUTES)
        for name, minutes in award(candidates, query.attention).items():
            projects = group(by_client[name], lambda part: part.project)
            if len(projects) == 1:
                shares = dict.fromkeys(projects, minutes)
            else:
                shares = by_nearest_sign(projects, minutes, query.attention)
            for project, share in shares.items():
                won[project] |= share
        return won
