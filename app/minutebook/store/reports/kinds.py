"""Sort stored minutes by kind, from their marks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from minutebook.common.cancellation import until_cancelled
from minutebook.store.db.tables import Driver
from minutebook.store.ledger.contexts import Context
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet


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
) -> dict[tuple[int, int, bool], SortedMinutes]:
    """The minutes of each kind, by session, context, and whether the work was unattended."""
    found: defaultdict[tuple[int, int, bool], SortedMinutes] = defaultdict(SortedMinutes)
    # Both are by session.
    attended: defaultdict[int, MinuteSet] = defaultdict(lambda: NO_MINUTES)
    unattended: defaultdict[int, MinuteSet] = defaultdict(lambda: NO_MINUTES)
    for (session, context, driver), (hour, worked, acts, running) in until_cancelled(marks.items()):
        is_by_script = not scripts_are_attended and driver == Driver.SCRIPT
        is_unattended = is_by_script or driver == Driver.SCHEDULE
        (unattended if is_unattended else attended)[session] |= MinuteSet(hour * 60, worked)
        if acts and not is_by_script:
            found[session, context, is_unattended].acts |= MinuteSet(hour * 60, acts)
        if running:
            found[session, context, is_unattended].running |= MinuteSet(hour * 60, running)

    for session, context, minutes in until_cancelled(stored.sets()):
        # A minute is attended if any of its work was.
        if with_someone := minutes & attended[session]:
            found[session, context, False].worked |= with_someone
        if not (rest := minutes - with_someone):
            continue
        if alone := rest & unattended[session]:
            found[session, context, True].worked |= alone
        if unmarked := rest - alone:
            # A minute of unknown kind counts as an act, unless it was stored as unattended.
            is_unattended = contexts[context].unattended
            found[session, context, is_unattended].worked |= unmarked
            if not is_unattended:
                found[session, context, False].unknown |= unmarked
    return found
