"""When each person was at the desk, as far as their acts show."""

from collections.abc import Iterable, Sequence

from minutebook.timeline.spans import Span, intersect, join
from minutebook.timeline.work import Work, act_spans, all_spans, group, running_spans


class Attention:
    """Make it from all the work, before any filter: an act in one session attends to the others too."""

    def __init__(self, work: Iterable[Work], minutes: int) -> None:
        work = [each for each in work if not each.ignored]
        self._near_acts = {
            person: join((start - minutes, end + minutes) for start, end in act_spans(own))
            for person, own in group(work, lambda each: each.person).items()
        }

    def near_acts(self, person: str) -> list[Span]:
        return self._near_acts.get(person, [])

    def attended(self, work: Sequence[Work], gap: int) -> list[Span]:
        """The blocks and running minutes that lie near an act, for one person's project or client."""
        real = [each for each in work if not (each.unattended or each.estimated)]
        if not real:
            return []
        spans = join([*join(all_spans(real), gap), *running_spans(real)])
        return intersect(self.near_acts(real[0].person), spans)
