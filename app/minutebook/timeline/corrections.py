"""Apply the user's corrections to the evidence. `docs/billing.md` has the rules."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from minutebook.common.folders import composed
from minutebook.common.values import MAX_GAP, MAX_INTEGER
from minutebook.timeline.minute_sets import MinuteSet, union
from minutebook.timeline.spans import Span, intersect, join
from minutebook.timeline.work import CutOut, Work, all_minutes, group

# Before and after every minute that can be stored.
ALL_TIME: Span = 0, MAX_INTEGER


class CorrectionRow(Struct, kw_only=True):
    """A correction. `id` is 0 until it is stored. A missing `start` or `end` is open."""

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
    made_by: str | None = None
    made_as: Literal["admin", "member"] | None = None
    undone_by: str | None = None
    import_id: int | None = None
    origin: str | None = None
    replaced_by_import: int | None = None

    @property
    def span(self) -> Span:
        return self.start or ALL_TIME[0], self.end or ALL_TIME[1]

    @property
    def is_rename(self) -> bool:
        return self.kind == "move" and self.session_id is None and self.span == ALL_TIME

    @property
    def binds_members(self) -> bool:
        return self.made_as == "admin" and not self.is_rename

    @property
    def gives_way(self) -> bool:
        """Whether it applies only where no correction that binds members does."""
        return self.made_as == "member" and self.kind in ("move", "note")

    def compose(self) -> None:
        """Spell its folders as projects are spelt."""
        self.project = self.project and composed(self.project)
        self.to = self.to and composed(self.to)

    def matches(self, work: Work) -> bool:
        return (
            self.person in (None, work.person)
            and self.session_id in (None, work.session_id)
            and self.project in (None, work.project, work.root)
        )


class Corrected(NamedTuple):
    """The corrected work. `added` is apart, since it is no work of an agent's."""

    work: list[Work]
    added: list[Work]


def apply(evidence: Iterable[Work], corrections: Sequence[CorrectionRow], gap: int = 0) -> Corrected:
    """Correct the evidence. The corrections must be in the order of their making, and none undone.

    `gap` gives a session its blocks, within which it takes editor time along.
    """
    added = [_added(correction) for correction in corrections if correction.kind == "add"]
    moves = [correction for correction in corrections if correction.kind == "move"]
    ignores = [correction for correction in corrections if correction.kind == "ignore"]
    in_order = [*moves, *ignores]
    everything = []
    by_session = group([*evidence, *added], lambda part: part.session_id)
    for session_id, work in by_session.items():
        own = [correction for correction in in_order if correction.session_id in (None, session_id)]
        for piece in work:
            its = list(_for_editor_time(piece, in_order, by_session, gap)) if piece.saves else own
            everything += _with_cut_outs(piece, its)
    return Corrected(
        [part for part in everything if part.added_by is None],
        [part for part in everything if part.added_by is not None],
    )


def _for_editor_time(
    saved: Work, corrections: Sequence[CorrectionRow], by_session: Mapping[str, list[Work]], gap: int
) -> Iterator[CorrectionRow]:
    """The corrections, where one of a session becomes that session's blocks in this project."""
    for correction in corrections:
        if correction.session_id is None:
            yield correction
            continue
        session = by_session.get(correction.session_id, ())
        beside = [part for part in session if (part.person, part.project) == (saved.person, saved.project)]
        for start, end in all_minutes(beside).bridged(gap).within(correction.span).spans():
            yield replace(correction, session_id=None, start=start, end=end)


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
        bound_by=correction.id if correction.binds_members else None,
    )


def _with_cut_outs(work: Work, corrections: Sequence[CorrectionRow]) -> list[Work]:
    """Its corrected parts. Each knows the stretches that ended up elsewhere, whether worked or not."""
    parts = _correct_in_turn(work, corrections)
    # No pause is further from the work than this.
    own = work.minutes or work.every_minute
    reach = own.origin - MAX_GAP, own.origin + own.bits.bit_length() + MAX_GAP
    stretches = intersect(
        [reach], join(correction.span for correction in corrections if correction.span != ALL_TIME)
    )
    if not (stretches and own):
        return parts
    # What would have become of work in every minute of them.
    outcomes = _correct_in_turn(replace(work, minutes=MinuteSet.of(stretches)), corrections)
    return [replace(part, cut_outs=tuple(_cut_outs(part, outcomes))) for part in parts]


def _cut_outs(part: Work, outcomes: Sequence[Work]) -> Iterator[CutOut]:
    for outcome in outcomes:
        if outcome.ignored or outcome.project != part.project:
            for span in outcome.minutes.spans():
                yield CutOut(span, None if outcome.ignored else outcome.project)


def _correct_in_turn(work: Work, corrections: Sequence[CorrectionRow]) -> list[Work]:
    parts = [work]
    for index, correction in enumerate(corrections):
        if correction.gives_way:
            later = corrections[index + 1 :]
            parts = [part for piece in parts for part in _move_for_member(piece, correction, later)]
        else:
            parts = [part for piece in parts for part in _correct(piece, correction)]
    return parts


def _move_for_member(work: Work, move: CorrectionRow, later: Sequence[CorrectionRow]) -> list[Work]:
    """Move the minutes that an admin hasn't decided on, and wouldn't if they stayed where they are."""
    if work.bound_by or not move.matches(work):
        return [work]
    if_it_stayed = _correct_in_turn(work, [correction for correction in later if not correction.gives_way])
    bound = union([part.every_minute for part in if_it_stayed if part.bound_by])
    if not bound:
        return _correct(work, move)
    staying, free = work.divide(bound)
    return [staying, *(_correct(free, move) if free.has_time else ())]


def _correct(work: Work, correction: CorrectionRow) -> list[Work]:
    if not correction.matches(work):
        return [work]
    if work.added_by is not None and work.added_by > correction.id and not correction.is_rename:
        return [work]  # the later one wins
    changes: dict[str, Any] = {"bound_by": correction.id} if correction.binds_members else {}
    if correction.kind == "move":
        is_whole = correction.span == ALL_TIME and work.moved != "part"
        changes |= {"project": correction.to, "root": correction.to, "moved": "whole" if is_whole else "part"}
        changes["moved_from"] = work.moved_from or work.project
    else:
        changes["ignored"] = True
    inside = work.cut(lambda minutes: minutes.within(correction.span))
    outside = work.cut(lambda minutes: minutes - minutes.within(correction.span))
    return [part for part in (replace(inside, **changes), outside) if part.has_time]


def without_cut_outs(
    work: Sequence[Work],
    minutes_of: Callable[[Sequence[Work]], MinuteSet],
    holds: Callable[[CutOut], bool] = lambda _: True,
) -> MinuteSet:
    """`minutes_of` the work, except that a stretch which was taken out of some work is no pause of that work.

    The rest of the work can still have its own pause there.
    """
    cut_from: defaultdict[Span, set[int]] = defaultdict(set)
    for index, part in enumerate(work):
        for cut_out in filter(holds, part.cut_outs):
            cut_from[cut_out.span].add(index)
    minutes = minutes_of(work)
    for piece in pairwise(sorted({edge for span in cut_from for edge in span})):
        covering = [indexes for (start, end), indexes in cut_from.items() if start <= piece[0] < end]
        if covering and (inside := minutes.within(piece)):
            barred = set.union(*covering)
            rest = [part for index, part in enumerate(work) if index not in barred]
            minutes = (minutes - inside) | minutes_of(rest).within(piece)
    return minutes
