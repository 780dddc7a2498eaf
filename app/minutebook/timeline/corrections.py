"""Apply the user's corrections to the evidence. `docs/billing.md` has the rules."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Work, group

# Before and after every minute that can be stored.
ALL_TIME: Span = 0, 2**31 - 1


class CorrectionRow(Struct, kw_only=True):
    """`id` is 0 until it is stored. A missing `start` or `end` is open."""

    id: int = 0
    kind: Literal["add", "move", "ignore", "note"]
    person: str | None = None
    session_id: str | None = None
    project: str | None = None
    to: str | None = None
    start: int | None = None
    end: int | None = None
    client: str | None = None
    date: datetime.date | None = None
    note: str | None = None
    created_at: int = 0
    undone_at: int | None = None

    @property
    def span(self) -> Span:
        return self.start or ALL_TIME[0], self.end or ALL_TIME[1]

    def matches(self, work: Work) -> bool:
        return (
            self.person in (None, work.person)
            and self.session_id in (None, work.session_id)
            and self.project in (None, work.project, work.root)
        )


class Corrected(NamedTuple):
    """`added` is apart, since it is no work of an agent's."""

    work: list[Work]
    added: list[Work]


def apply(evidence: Iterable[Work], corrections: Sequence[CorrectionRow]) -> Corrected:
    """The corrections must be in the order in which they were made, and none of them undone."""
    added = [_added(each) for each in corrections if each.kind == "add"]
    by_session = group([*evidence, *added], lambda each: each.session_id)
    moves = [each for each in corrections if each.kind == "move"]
    ignores = [each for each in corrections if each.kind == "ignore"]
    for correction in (*moves, *ignores):
        for session_id in [correction.session_id] if correction.session_id else by_session:
            if work := by_session.get(session_id):
                by_session[session_id] = [part for each in work for part in _correct(each, correction)]
    everything = [each for work in by_session.values() for each in work]
    return Corrected(
        [each for each in everything if each.added_by is None],
        [each for each in everything if each.added_by is not None],
    )


def _added(correction: CorrectionRow) -> Work:
    # No session's id has a space.
    name = f"correction {correction.id}"
    project = correction.project or ""
    return Work(
        session_id=name,
        lineage=name,
        agent="",
        machine="",
        person=correction.person or "",
        project=project,
        root=project,
        branch="",
        minutes=MinuteSet.of([correction.span]),
        added_by=correction.id,
        note=correction.note,
    )


def _correct(work: Work, correction: CorrectionRow) -> list[Work]:
    if not correction.matches(work):
        return [work]
    changes: dict[str, Any]
    if correction.kind == "move":
        is_whole = correction.span == ALL_TIME and work.moved != "part"
        changes = {"project": correction.to, "root": correction.to, "moved": "whole" if is_whole else "part"}
    elif work.added_by is not None and work.added_by > correction.id:
        return [work]  # the later one wins
    else:
        changes = {"ignored": True}
    inside = work.cut(lambda minutes: minutes.within(correction.span))
    outside = work.cut(lambda minutes: minutes - minutes.within(correction.span))
    return [part for part in (replace(inside, **changes), outside) if part.has_time]
