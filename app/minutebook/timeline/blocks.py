"""Blocks: stretches of one person's work on one project, with the short pauses inside them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from minutebook.timeline.spans import Span, intersect, join, length, overlaps, split
from minutebook.timeline.work import Query, Work, all_spans, by_project, worked_spans


class WorkBlock(NamedTuple):
    """`work` is all that has time inside `span`, and `worked` the minutes that it was active there."""

    project: str
    person: str
    span: Span
    worked: list[Span]
    work: list[Work]
    # For time that a correction added. Such a block has no work.
    added: Work | None = None

    @property
    def minutes(self) -> int:
        start, end = self.span
        return end - start

    @property
    def active_minutes(self) -> int:
        return length(self.worked)

    @property
    def session_ids(self) -> list[str]:
        return sorted({each.session_id for each in self.work})

    @property
    def agents(self) -> list[str]:
        return sorted({each.agent for each in self.work})

    @property
    def machines(self) -> list[str]:
        return sorted({each.machine for each in self.work})

    @property
    def branches(self) -> list[str]:
        return sorted({each.branch for each in self.work if each.branch})


def block_spans(work: Iterable[Work], gap: int) -> list[Span]:
    return join(all_spans(work), gap)


def fill(spans: Sequence[Span], work: Sequence[Work]) -> list[WorkBlock]:
    """Find what happened in each of these blocks, or parts of blocks."""
    worked = split(spans, join(worked_spans(work)))
    blocks = [
        WorkBlock(work[0].project, work[0].person, span, inside, [])
        for span, inside in zip(spans, worked, strict=True)
    ]
    for each in work:
        for index in {index for index, _ in overlaps(spans, each.spans)}:
            blocks[index].work.append(each)
    return blocks


def added_blocks(added: Iterable[Work], query: Query) -> list[WorkBlock]:
    return [
        WorkBlock(each.project, each.person, span, [], [], each)
        for each in query.select(added)
        for span in each.spans
        if not each.ignored and intersect([query.period.span], [span])
    ]


def blocks_reaching_in(work: Iterable[Work], query: Query, known: Span) -> list[WorkBlock] | None:
    """The blocks that reach into the period, oldest first. None if one may go on past the `known` minutes."""
    period_start, period_end = query.period.span
    known_start, known_end = known
    found = []
    for own in by_project(query.select(work)).values():
        spans = [
            (start, end)
            for start, end in block_spans(own, query.gap)
            if start < period_end and end > period_start
        ]
        if any(start - query.gap <= known_start or end + query.gap >= known_end for start, end in spans):
            return None
        found += fill(spans, own)
    return sorted(found, key=lambda block: (block.span[0], block.project, block.person))
