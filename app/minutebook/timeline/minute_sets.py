"""Sets of minutes: as half-open spans, and as a `MinuteSet`, with one bit for each minute.

A working day has hundreds of short spans. As bits, one operation on an integer deals with them all.
Spans are for what is stored, and for what is too long for bits, such as all time.
"""

import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter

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


_ORIGIN = attrgetter("origin")
_BITS = attrgetter("bits")
_NEIGHBOURS = 32


class MinuteSet:
    """A set of minutes that never changes. The lowest of the `bits` stands for the minute `origin`."""

    __slots__ = ("bits", "origin")

    def __init__(self, origin: int = 0, bits: int = 0) -> None:
        self.origin = origin
        self.bits = bits

    @classmethod
    def of(cls, spans: Iterable[Span]) -> "MinuteSet":
        in_order = sorted(spans)
        parts = []
        for at in range(0, len(in_order), _NEIGHBOURS):
            origin, bits = in_order[at][0], 0
            for start, end in in_order[at : at + _NEIGHBOURS]:
                bits |= _ones(end - start) << start - origin
            parts.append(cls(origin, bits))
        return union(parts)

    def spans(self) -> list[Span]:
        """Its minutes as spans, in order and joined."""
        # This has a bit wherever a span begins or ends.
        edges = bin(self.bits ^ self.bits << 1)
        # The text has the latest minute first.
        last = self.origin + len(edges) - 1
        found = []
        end = len(edges)
        while (start := edges.rfind("1", 0, end)) >= 0:
            end = edges.rfind("1", 0, start)
            found.append((last - start, last - end))
        return found

    @property
    def first(self) -> int:
        """Its earliest minute. It must have one."""
        return self.origin + (self.bits & -self.bits).bit_length() - 1

    @property
    def extent(self) -> Span:
        """A span that holds all its minutes."""
        return self.origin, self.origin + self.bits.bit_length()

    def __repr__(self) -> str:
        return f"MinuteSet.of({self.spans()})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MinuteSet) and len(self) == len(other) == len(self & other)

    def __hash__(self) -> int:
        return hash(tuple(self.spans()))

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __bool__(self) -> bool:
        return self.bits != 0

    def __or__(self, other: "MinuteSet") -> "MinuteSet":
        if not (self.bits and other.bits):
            return self if self.bits else other
        early, late = (self, other) if self.origin <= other.origin else (other, self)
        return MinuteSet(early.origin, early.bits | late.bits << late.origin - early.origin)

    def __and__(self, other: "MinuteSet") -> "MinuteSet":
        early, late = (self, other) if self.origin <= other.origin else (other, self)
        return MinuteSet(late.origin, late.bits & early.bits >> late.origin - early.origin)

    def __sub__(self, other: "MinuteSet") -> "MinuteSet":
        shared = self & other
        if not shared.bits:
            return self
        return MinuteSet(self.origin, self.bits ^ shared.bits << shared.origin - self.origin)

    def within(self, span: Span) -> "MinuteSet":
        own_end = self.origin + self.bits.bit_length()
        if span[0] <= self.origin and own_end <= span[1]:
            return self
        start = max(span[0], self.origin)
        return self & MinuteSet(start, _ones(min(span[1], own_end) - start))

    def outside(self, span: Span) -> "MinuteSet":
        return self - self.within(span)

    def bits_from(self, origin: int) -> int:
        """Its minutes from this one on, as bits."""
        return (
            self.bits << self.origin - origin
            if self.bits and self.origin > origin
            else self.bits >> abs(origin - self.origin)
        )

    def runs_after(self, others: "MinuteSet") -> "MinuteSet":
        """Its runs that begin right after one of the other minutes, none of which it may have."""
        starts = others.bits_from(self.origin - 1) & self.bits
        # Adding a run's first bit carries through the whole run.
        return MinuteSet(self.origin, (self.bits + starts ^ self.bits) & self.bits)

    def widened(self, minutes: int) -> "MinuteSet":
        """The set with every minute that lies at most this far from one of its own."""
        return MinuteSet(self.origin - minutes, _smeared(self.bits, 2 * minutes))

    def bridged(self, gap: int) -> "MinuteSet":
        """The set with each pause of at most `gap` minutes filled in."""
        # Lengthen each run by the gap, which closes the short pauses. Then shorten each by as much.
        bits = _smeared(self.bits, gap)
        for step in _doubling_steps(gap):
            bits &= bits >> step
        return MinuteSet(self.origin, bits)

    def split(self, frames: Sequence[Span]) -> Iterator[tuple[int, "MinuteSet"]]:
        """Its part in each frame that has one, with the frame's index. Frames must be sorted and apart."""
        origin = self.origin
        size = self.bits.bit_length()
        # Cutting bytes costs only the size of the part, where a shift costs that of the whole.
        whole = self.bits.to_bytes(size // 8 + 1, "little")
        for index in range(bisect_right(frames, origin, key=_END), len(frames)):
            start, end = frames[index]
            low = start - origin if start > origin else 0
            if low >= size:
                return
            high = end - origin if end - origin < size else size
            cut = int.from_bytes(whole[low // 8 : high // 8 + 1], "little")
            if cut and (bits := cut >> low % 8 & (1 << high - low) - 1):
                yield index, MinuteSet(origin + low, bits)


NO_MINUTES = MinuteSet()


def union(sets: Iterable[MinuteSet]) -> MinuteSet:
    level = list(filter(_BITS, sets))
    if len(level) < 2:
        return level[0] if level else NO_MINUTES
    level.sort(key=_ORIGIN)
    # Neighbours are united first, so that no long integer is copied once for each short one.
    while len(level) > _NEIGHBOURS:
        level = [_united(some) for some in _neighbours(level)]
    return _united(level)


def _united(in_order: Sequence[MinuteSet]) -> MinuteSet:
    origin = in_order[0].origin
    bits = 0
    for minutes in in_order:
        bits |= minutes.bits << minutes.origin - origin
    return MinuteSet(origin, bits)


def count_by_frame(sets: Iterable[MinuteSet], frames: Sequence[Span]) -> Counter[int]:
    """The minutes of these sets added up, by the index of each frame that has any."""
    counts = Counter[int]()
    for minutes in sets:
        for index, part in minutes.split(frames):
            counts[index] += len(part)
    return counts


def layers(sets: Iterable[MinuteSet]) -> list[MinuteSet]:
    """The minutes that are in at least one of these sets, then those in at least two, and so on.

    Each minute is in as many layers as sets. So a few layers can stand for very many sets.
    """
    in_order = sorted(filter(_BITS, sets), key=_ORIGIN)
    # Neighbours go first, for the reason that `union` gives.
    return _stacked([layer for some in _neighbours(in_order) for layer in _stacked(some)])


def _stacked(in_order: Sequence[MinuteSet]) -> list[MinuteSet]:
    origin = in_order[0].origin if in_order else 0
    stack: list[int] = []
    for minutes in in_order:
        rising = minutes.bits << minutes.origin - origin
        for height, layer in enumerate(stack):
            stack[height] = layer | rising
            rising &= layer
            if not rising:
                break
        else:
            stack.append(rising)
    return [MinuteSet(origin, bits) for bits in stack]


def _neighbours(in_order: Sequence[MinuteSet]) -> list[Sequence[MinuteSet]]:
    return [in_order[at : at + _NEIGHBOURS] for at in range(0, len(in_order), _NEIGHBOURS)]


def _ones(count: int) -> int:
    return (1 << count) - 1 if count > 0 else 0


def _smeared(bits: int, places: int) -> int:
    """The bits, where each set one also sets this many above it."""
    for step in _doubling_steps(places):
        bits |= bits << step
    return bits


def _doubling_steps(total: int) -> Iterator[int]:
    """1, 2, 4 and so on, with the last one cut so that they add up to the total."""
    done = 0
    while done < total:
        step = min(done + 1, total - done)
        yield step
        done += step
