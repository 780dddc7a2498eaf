"""Blocks: stretches of one person's work on one project, with the short pauses inside them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from minutebook.timeline.corrections import without_cut_outs
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet
from minutebook.timeline.spans import Span, intersect
from minutebook.timeline.work import (
    Query,
    Work,
    all_minutes,
    by_project,
    worked_minutes,
)


class WorkBlock(NamedTuple):
    """A block. `work` is all that has time inside `span`, and `worked` the minutes that were active there."""

    project: str
    person: str
    span: Span
    worked: MinuteSet
    work: list[Work]
    # For time that a correction added. Such a block has no work.
    added: Work | None = None

    @property
    def minutes(self) -> int:
        start, end = self.span
        return end - start

    @property
    def active_minutes(self) -> int:
        return len(self.worked)

    @property
    def session_ids(self) -> list[str]:
        return sorted({part.session_id for part in self.work})

    @property
    def agents(self) -> list[str]:
        return sorted({part.agent for part in self.work})

    @property
    def machines(self) -> list[str]:
        return sorted({part.machine for part in self.work})

    @property
    def branches(self) -> list[str]:
        return sorted({part.branch for part in self.work if part.branch})


def block_spans(work: Iterable[Work], gap: int) -> list[Span]:
    return all_minutes(work).bridged(gap).spans()


def fill(spans: Sequence[Span], work: Sequence[Work]) -> list[WorkBlock]:
    """Find what happened in each of these blocks, or parts of blocks."""
    worked = dict(worked_minutes(work).split(spans))
    blocks = [
        WorkBlock(work[0].project, work[0].person, span, worked.get(index, NO_MINUTES), [])
        for index, span in enumerate(spans)
    ]
    for part in work:
        for index, _ in part.minutes.split(spans):
            blocks[index].work.append(part)
    return blocks


def added_blocks(added: Iterable[Work], query: Query) -> list[WorkBlock]:
    return [
        WorkBlock(part.project, part.person, span, NO_MINUTES, [], part)
        for part in query.select(added)
        for span in part.minutes.spans()
        if not part.ignored and intersect([query.period.span], [span])
    ]


def blocks_reaching_in(work: Iterable[Work], query: Query, known: Span) -> list[WorkBlock] | None:
    """The blocks that reach into the period, oldest first. None if one may go on past the `known` minutes."""
    period_start, period_end = query.period.span
    known_start, known_end = known
    found = []
    for own in by_project(query.select(work)).values():
        blocks = without_cut_outs(own, lambda some: all_minutes(some).bridged(query.gap))
        spans = [(start, end) for start, end in blocks.spans() if start < period_end and end > period_start]
        if any(start - query.gap <= known_start or end + query.gap >= known_end for start, end in spans):
            return None
        # Between two stretches that were cut out, only a pause may be left.
        found += [block for block in fill(spans, own) if block.work]
    return sorted(found, key=lambda block: (block.span[0], block.project, block.person))
