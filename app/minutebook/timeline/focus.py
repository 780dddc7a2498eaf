"""Focus: the project, or the client, that a person's own time went to. `docs/time.md` has the rules."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from minutebook.timeline.corrections import without_cut_outs
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, layers
from minutebook.timeline.work import (
    CutOut,
    Query,
    Work,
    act_minutes,
    added_minutes,
    all_minutes,
    by_project,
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
    won = {key: own.minutes - contested for key, own in candidates.items()}
    # As bits from one origin, which takes a third of the time.
    origin = contested.origin - attention
    rivals = {
        key: (wanted.bits_from(origin), own.signs.bits_from(origin))
        for key, own in candidates.items()
        if (wanted := own.minutes & contested)
    }
    for key, bits in _spread_signs(rivals, contested.bits_from(origin), attention).items():
        won[key] |= MinuteSet(origin, bits)
    return won


def _spread_signs(rivals: Mapping[K, tuple[int, int]], undecided: int, attention: int) -> dict[K, int]:
    """Each rival's signs spread a minute at a time, and take the minutes that they are the first to reach."""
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
            won &= self._candidacy(shown).minutes
        return self._query.swept.hide(shown[0].person, won) | added_minutes(shown)

    def _of_person(self, person: str) -> dict[str, tuple[int, MinuteSet]]:
        if person not in self._won:
            work = self._by_person[person]
            projects = {project: own for (project, _), own in by_project(work).items()}
            won = award({name: self._candidacy(own) for name, own in projects.items()}, self._query.attention)
            added = added_minutes(work)
            self._won[person] = {name: (len(own), won[name] - added) for name, own in projects.items()}
        return self._won[person]

    def _candidacy(self, work: Sequence[Work]) -> Candidacy:
        return candidacy(work, self._query.gap, self._query.attention)
