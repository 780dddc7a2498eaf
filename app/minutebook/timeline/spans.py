"""Arithmetic on half-open ranges of epoch minutes."""

import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from operator import itemgetter, sub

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
    return -sum(starmap(sub, spans))


def overlaps(frames: Sequence[Span], spans: Iterable[Span]) -> Iterator[tuple[int, Span]]:
    """Yield each part of a span that lies in a frame, with that frame's index.

    The frames must be sorted and must not overlap.
    """
    count, index, low, high = len(frames), 0, 0, -1
    for span in spans:
        start, end = span
        # Most spans lie inside the frame of the one before.
        if low <= start and end <= high:
            yield index, span
            continue
        at = bisect_right(frames, start, key=_END)
        while at < count and frames[at][0] < end:
            index, (low, high) = at, frames[at]
            yield index, (start if start > low else low, end if end < high else high)
            at += 1


def intersect(frames: Sequence[Span], spans: Iterable[Span]) -> list[Span]:
    return [part for _, part in overlaps(frames, spans)]


def subtract(spans: Sequence[Span], holes: Sequence[Span]) -> list[Span]:
    """Both must be joined."""
    edges = [-sys.maxsize, *(edge for hole in holes for edge in hole), sys.maxsize]
    return intersect(list(zip(edges[::2], edges[1::2], strict=True)), spans)


def split(frames: Sequence[Span], spans: Iterable[Span]) -> list[list[Span]]:
    """The parts of the spans in each frame."""
    parts: list[list[Span]] = [[] for _ in frames]
    for index, part in overlaps(frames, spans):
        parts[index].append(part)
    return parts
