"""An hour's minutes as 60 bits. The lowest bit is the hour's first minute."""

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
