"""Apply the user's corrections to the evidence. `docs/reference/billing.md` has the rules."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from minutebook.common.cancellation import until_cancelled
from minutebook.common.folders import composed
from minutebook.common.ids import digest
from minutebook.common.values import MAX_GAP, MAX_INTEGER
from minutebook.timeline.minute_sets import MinuteSet, Span, intersect, join, overlaps, union
from minutebook.timeline.work import CutOut, Work, all_minutes, group, stand_in

# Before and after every minute that can be stored.
ALL_TIME: Span = 0, MAX_INTEGER
# A session's blocks, by the digest of each project's name. So they can outlive a purge.
Blocks = dict[str, list[Span]]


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
    # A note's. For an admin's move or addition, the client that its project had then.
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
    purged_blocks: str | None = None
    import_source: str | None = None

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


def apply(evidence: Iterable[Work], corrections: Sequence[CorrectionRow], gap: int = 0) -> list[Work]:
    """The corrected evidence, and then the added time. Give the corrections oldest first, none undone.

    `gap` gives a session its blocks, within which it takes editor time along.
    """
    added = [_added(correction) for correction in corrections if correction.kind == "add"]
    by_session = group([*evidence, *added], lambda part: part.session_id)
    corrector = Corrector(corrections)
    corrector.take_editor_time_along(by_session, gap)
    pieces = until_cancelled(chain.from_iterable(by_session.values()))
    return [part for piece in pieces for part in corrector.correct(piece)]


class _Ranked(NamedTuple):
    """A correction with its place in the order of applying, and its span."""

    rank: int
    start: int
    end: int
    correction: CorrectionRow


class Corrector:
    """The moves and the ignores, kept by what they name. So a piece of work meets only its own."""

    def __init__(self, corrections: Sequence[CorrectionRow]) -> None:
        self._of_session: defaultdict[str, list[_Ranked]] = defaultdict(list)
        self._of_project: defaultdict[str | None, list[_Ranked]] = defaultdict(list)
        # By person, and the digest of a project's name.
        self._of_editor_time: defaultdict[tuple[str, str], list[_Ranked]] = defaultdict(list)
        moves = [correction for correction in corrections if correction.kind == "move"]
        ignores = [correction for correction in corrections if correction.kind == "ignore"]
        for rank, correction in enumerate([*moves, *ignores]):
            ranked = _Ranked(rank, *correction.span, correction)
            if correction.session_id:
                self._of_session[correction.session_id].append(ranked)
            else:
                self._of_project[correction.project].append(ranked)

    def take_editor_time_along(self, by_session: Mapping[str, list[Work]], gap: int) -> None:
        """Let each correction of a session cover its projects' editor time, within the session's blocks."""
        for session_id, own in self._of_session.items():
            work = by_session.get(session_id, ())
            blocks = blocks_of(work, gap)
            for rank, _, _, correction in own:
                person = work[0].person if work else correction.person or ""
                purged = msgspec.json.decode(correction.purged_blocks or "{}", type=Blocks)
                for project, spans in (*blocks.items(), *purged.items()):
                    for start, end in intersect(spans, [correction.span]):
                        of_block = replace(correction, session_id=None, start=start, end=end)
                        self._of_editor_time[person, project].append(_Ranked(rank, start, end, of_block))

    def correct(self, work: Work) -> list[Work]:
        own = self._concerning(work)
        return _with_cut_outs(work, own) if own else [work]

    def _concerning(self, work: Work) -> list[CorrectionRow]:
        """Those that are near it in time, and name it or a project that it may be moved to. In order."""
        if work.saves:
            waiting = [*self._of_editor_time.get((work.person, digest(work.project)), ())]
        else:
            waiting = [*self._of_session.get(work.session_id, ())]
        projects = {work.project, work.root}
        for project in projects:
            waiting += self._of_project.get(project, ())
        if not waiting:
            return []
        start, end = _reach(work.every_minute)
        found = []
        while waiting:
            ranked = waiting.pop()
            if ranked.start < end and ranked.end > start and ranked.correction.person in (None, work.person):
                found.append(ranked)
                if (to := ranked.correction.to) and to not in projects:
                    projects.add(to)
                    waiting += self._of_project.get(to, ())
        return [ranked.correction for ranked in sorted(found, key=lambda ranked: ranked[:2])]


def blocks_of(session: Iterable[Work], gap: int) -> Blocks:
    by_name = group(session, lambda part: part.project)
    return {digest(project): all_minutes(work).bridged(gap).spans() for project, work in by_name.items()}


def _reach(minutes: MinuteSet) -> Span:
    """The span that these minutes can shape. No pause, and no attention, is further from them."""
    start, end = minutes.extent
    return start - MAX_GAP, end + MAX_GAP


def _added(correction: CorrectionRow) -> Work:
    # No session's id has a space.
    name = f"correction {correction.id}"
    return replace(
        stand_in(correction.person or "", correction.project or "", MinuteSet.of([correction.span])),
        session_id=name,
        lineage=name,
        added_by=correction.id,
        note=correction.note,
        bound_by=correction.id if correction.binds_members else None,
        bound_to=correction.client,
    )


def _with_cut_outs(work: Work, corrections: Sequence[CorrectionRow]) -> list[Work]:
    """Its corrected parts. Each knows the stretches that ended up elsewhere, whether worked or not."""
    parts = _correct_in_turn(work, corrections)
    own = work.minutes or work.every_minute
    stretches = intersect(
        [_reach(own)], join(correction.span for correction in corrections if correction.span != ALL_TIME)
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
        changes["bound_to"] = correction.client
        changes["moved_from"] = work.first_project
    else:
        changes["ignored"] = True
    inside = work.cut(lambda minutes: minutes.within(correction.span))
    outside = work.cut(lambda minutes: minutes.outside(correction.span))
    return [part for part in (replace(inside, **changes), outside) if part.has_time]


def without_cut_outs(
    work: Sequence[Work],
    minutes_of: Callable[[Sequence[Work]], MinuteSet],
    holds: Callable[[CutOut], bool] = lambda _: True,
) -> MinuteSet:
    """`minutes_of` the work, except that a stretch which was taken out of some work is no pause of that work.

    The rest of the work can still have its own pause there.
    """
    minutes = minutes_of(work)
    cuts = [(index, cut.span) for index, part in enumerate(work) for cut in part.cut_outs if holds(cut)]
    if not cuts:
        return minutes
    pieces = list(pairwise(sorted({edge for _, span in cuts for edge in span})))
    # By piece: the work that it was taken out of.
    barred: defaultdict[int, set[int]] = defaultdict(set)
    for index, span in cuts:
        for at, _ in overlaps(pieces, [span]):
            barred[at].add(index)
    doubtful = [at for at, _ in minutes.split(pieces) if at in barred]
    spans = [pieces[at] for at in doubtful]
    rest: list[list[Work]] = [[] for _ in doubtful]
    for index, part in enumerate(work):
        for place, _ in overlaps(spans, [_reach(part.every_minute)]):
            if index not in barred[doubtful[place]]:
                rest[place].append(part)
    kept = [minutes_of(some).within(span) for some, span in zip(rest, spans, strict=True) if some]
    return union([minutes - MinuteSet.of(spans), *kept])
