"""Sort stored minutes by kind, from their marks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from minutebook.common.cancellation import until_cancelled
from minutebook.store.db.tables import Driver
from minutebook.store.ledger.contexts import Context
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet

_PERSON, _SCHEDULE, _SCRIPT = int(Driver.PERSON), int(Driver.SCHEDULE), int(Driver.SCRIPT)
# Each driver, and the one that it counts as.
_BY_RANK = ((_PERSON, _PERSON), (_SCRIPT, _SCRIPT), (_SCHEDULE, _SCHEDULE), (int(Driver.UNSAID), _PERSON))


class SortedMinutes(Struct, gc=False):
    worked: MinuteSet = NO_MINUTES
    acts: MinuteSet = NO_MINUTES
    # Worked minutes without a mark. They count as acts.
    unknown: MinuteSet = NO_MINUTES
    running: MinuteSet = NO_MINUTES


class StoredMinutes(dict[tuple[int, int], list[int]]):
    """Minutes by session and context: the first hour, and a bit for each minute from its start."""

    def add(self, hours: Iterable[Sequence[int]]) -> None:
        """Add rows. Each session's must come in order of time, also from one call to the next."""
        for hour, session, context, minutes in hours:
            if known := self.get((session, context)):
                known[1] |= minutes << (hour - known[0]) * 60
            else:
                self[session, context] = [hour, minutes]

    def sets(self) -> Iterator[tuple[int, int, MinuteSet]]:
        for (session, context), (hour, bits) in self.items():
            yield session, context, MinuteSet(hour * 60, bits)


class StoredMarks(dict[tuple[int, int, int], list[int]]):
    """Marks by session, context and driver: the first hour, and the `worked`, `acts` and `running` bits."""

    def add(self, marks: Iterable[Sequence[int]]) -> None:
        for hour, session, context, driver, worked, acts, running in marks:
            if known := self.get((session, context, driver)):
                shift = (hour - known[0]) * 60
                known[1] |= worked << shift
                known[2] |= acts << shift
                known[3] |= running << shift
            else:
                self[session, context, driver] = [hour, worked, acts, running]


def sort_by_kind(
    stored: StoredMinutes, marks: StoredMarks, contexts: Mapping[int, Context], scripts_are_attended: bool
) -> dict[tuple[int, int, int], SortedMinutes]:
    """The minutes of each kind, by session, context and driver: a person, a schedule or a script."""
    found: defaultdict[tuple[int, int, int], SortedMinutes] = defaultdict(SortedMinutes)
    # By session and driver.
    marked: dict[tuple[int, int], MinuteSet] = {}
    for (session, context, driver), (hour, worked, acts, running) in until_cancelled(marks.items()):
        if scripts_are_attended and driver == _SCRIPT:
            driver = _PERSON
        marked[session, driver] = marked.get((session, driver), NO_MINUTES) | MinuteSet(hour * 60, worked)
        if acts:
            found[session, context, driver].acts |= MinuteSet(hour * 60, acts)
        if running:
            found[session, context, driver].running |= MinuteSet(hour * 60, running)

    for session, context, rest in until_cancelled(stored.sets()):
        # A minute is attended if any of its work was.
        for driver, counts_as in _BY_RANK:
            if (session, driver) in marked and (its := rest & marked[session, driver]):
                found[session, context, counts_as].worked |= its
                if not (rest := rest - its):
                    break
        if rest and contexts[context].unattended:
            found[session, context, _SCHEDULE].worked |= rest
        elif rest:
            found[session, context, _PERSON].worked |= rest
            found[session, context, _PERSON].unknown |= rest
    return found
