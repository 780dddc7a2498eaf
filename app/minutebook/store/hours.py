"""An hour's minutes as 60 bits. The lowest bit is the hour's first minute."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from minutebook.timeline.spans import Span


def hour_spans(hour: int, bits: int) -> list[Span]:
    """Each run of set bits, as a span of epoch minutes."""
    spans = []
    before_hour = hour * 60 - 1
    while bits:
        first_of_run = bits & -bits
        # Adding that bit carries through the run of ones, and sets the bit just past it.
        carried = bits + first_of_run
        past_run = carried & -carried
        spans.append((before_hour + first_of_run.bit_length(), before_hour + past_run.bit_length()))
        bits &= carried
    return spans


def hour_bits(minutes: Iterable[int]) -> defaultdict[int, int]:
    """By hour."""
    bits: defaultdict[int, int] = defaultdict(int)
    for minute in minutes:
        bits[minute // 60] |= 1 << minute % 60
    return bits


def hour_minutes(hour: int, bits: int) -> Iterator[int]:
    for span in hour_spans(hour, bits):
        yield from range(*span)
