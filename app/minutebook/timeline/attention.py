"""When each person was at the desk, as far as their acts show."""

from collections.abc import Iterable, Sequence

from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet
from minutebook.timeline.work import (
    Work,
    act_minutes,
    all_minutes,
    group,
    running_minutes,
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
