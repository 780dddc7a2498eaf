"""Arithmetic on half-open ranges of epoch minutes."""

import sys
from bisect import bisect_right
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
    count = len(frames)
    for start, end in spans:
        index = bisect_right(frames, start, key=_END)
        while index < count and (frame := frames[index])[0] < end:
            yield index, (max(start, frame[0]), min(end, frame[1]))
            index += 1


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
