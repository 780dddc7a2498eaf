"""Sort stored minutes by kind, from their marks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from minutebook.store.contexts import Context
from minutebook.store.hours import hour_spans
from minutebook.store.tables import Driver
from minutebook.timeline.spans import Span


class SortedMinutes(Struct, gc=False):
    worked: list[Span] = []
    acts: list[Span] = []
    # Worked minutes without a mark. They count as acts.
    unknown: list[Span] = []
    running: list[Span] = []


class KindSorter:
    def __init__(self, scripts_are_attended: bool) -> None:
        self._scripts_are_attended = scripts_are_attended
        # By session, context, and whether the work was unattended.
        self._sorted: defaultdict[tuple[int, int, bool], SortedMinutes] = defaultdict(SortedMinutes)
        # By session and context.
        self._unmarked: defaultdict[tuple[int, int], list[Span]] = defaultdict(list)

    def add(self, marks: Iterable[Sequence[int]], hours: Iterable[Sequence[int]]) -> None:
        """Take in the marks and the stored minutes of the same hours."""
        # Both are by session and hour. A minute is attended if any of its work was.
        marked: defaultdict[tuple[int, int], int] = defaultdict(int)
        attended: defaultdict[tuple[int, int], int] = defaultdict(int)
        for session, context, hour, driver, worked, acts, running in marks:
            is_by_script = driver == Driver.SCRIPT and not self._scripts_are_attended
            is_unattended = is_by_script or driver == Driver.SCHEDULE
            marked[session, hour] |= worked
            if not is_unattended:
                attended[session, hour] |= worked
            if acts and not is_by_script:
                self._sorted[session, context, is_unattended].acts += hour_spans(hour, acts)
            if running:
                self._sorted[session, context, is_unattended].running += hour_spans(hour, running)

        for session, context, hour, minutes in hours:
            if bits := minutes & attended[session, hour]:
                self._sorted[session, context, False].worked += hour_spans(hour, bits)
            if bits := minutes & marked[session, hour] & ~attended[session, hour]:
                self._sorted[session, context, True].worked += hour_spans(hour, bits)
            if bits := minutes & ~marked[session, hour]:
                self._unmarked[session, context] += hour_spans(hour, bits)

    def session_keys(self) -> set[int]:
        return {key[0] for key in (*self._sorted, *self._unmarked)}

    def context_ids(self) -> set[int]:
        return {key[1] for key in (*self._sorted, *self._unmarked)}

    def finish(self, contexts: Mapping[int, Context]) -> dict[tuple[int, int, bool], SortedMinutes]:
        """A minute of unknown kind counts as an act, unless it was stored as unattended."""
        for (session, context), spans in self._unmarked.items():
            is_unattended = contexts[context].unattended
            minutes = self._sorted[session, context, is_unattended]
            minutes.worked += spans
            if not is_unattended:
                minutes.unknown += spans
        return self._sorted
