"""Arithmetic on half-open ranges of epoch minutes."""

import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

Span = tuple[int, int]

_END = itemgetter(1)


def join(spans: Iterable[Span], gap: int = 0) -> list[Span]:
    """Sort spans, and merge those with at most `gap` idle minutes between them."""
    ordered = sorted(spans)
    if not ordered:
        return []
    joined = []
    start, end = ordered[0]
    for next_start, next_end in ordered:
        if next_start - end > gap:
            joined.append((start, end))
            start, end = next_start, next_end
        elif next_end > end:
            end = next_end
    joined.append((start, end))
    return joined


def length(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)


def overlaps(frames: Sequence[Span], spans: Iterable[Span]) -> Iterator[tuple[int, Span]]:
    """Yield each part of a span that lies in a frame, with that frame's index.

    The frames must be sorted and must not overlap.
    """
    index = 0
    frame_start, frame_end = 0, -1
    for span in spans:
        start, end = span
        # Most spans lie inside the frame of the one before.
        if frame_start <= start and end <= frame_end:
            yield index, span
            continue
        for candidate in range(bisect_right(frames, start, key=_END), len(frames)):
            if frames[candidate][0] >= end:
                break
            index = candidate
            frame_start, frame_end = frames[index]
            yield index, (max(start, frame_start), min(end, frame_end))


def subtract(spans: Sequence[Span], holes: Sequence[Span]) -> list[Span]:
    """The spans without the holes. Both must be joined."""
    starts = [-sys.maxsize, *(end for _, end in holes)]
    ends = [*(start for start, _ in holes), sys.maxsize]
    between_holes = list(zip(starts, ends, strict=True))
    return intersect(between_holes, spans)


def intersect(frames: Sequence[Span], spans: Iterable[Span]) -> list[Span]:
    return [part for _, part in overlaps(frames, spans)]


def split(frames: Sequence[Span], spans: Iterable[Span]) -> defaultdict[int, list[Span]]:
    """The parts of the spans, by the index of their frame."""
    parts = defaultdict(list)
    for index, part in overlaps(frames, spans):
        parts[index].append(part)
    return parts
