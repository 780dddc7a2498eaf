from hypothesis import given, strategies as st

from minutebook.timeline.minute_sets import intersect, join, subtract
from tests.support.clock import minute


def buckets(*times):
    return [(minute(time), minute(time) + 1) for time in times]


def slow_join(minutes, gap):
    """Paint every minute between two that are close enough, then read off the painted runs."""
    painted = {
        between for a in minutes for b in minutes if 0 <= b - a <= gap + 1 for between in range(a, b + 1)
    }
    starts = sorted(each for each in painted if each - 1 not in painted)
    ends = sorted(each + 1 for each in painted if each + 1 not in painted)
    return list(zip(starts, ends, strict=True))


spans = st.lists(
    st.tuples(st.integers(0, 400), st.integers(1, 9)).map(lambda s: (s[0], s[0] + s[1])), max_size=12
)


def test_thirty_idle_minutes_join_and_thirty_one_do_not():
    assert join(buckets("10:00", "10:31"), 30) == [(minute("10:00"), minute("10:32"))]
    assert join(buckets("10:00", "10:32"), 30) == buckets("10:00", "10:32")


@given(spans, st.integers(0, 60))
def test_the_merger_equals_a_slow_obvious_one(given_spans, gap):
    assert join(given_spans, gap) == slow_join({each for span in given_spans for each in range(*span)}, gap)


@given(spans, spans)
def test_spans_intersect_and_subtract_as_their_minutes_do(some, others):
    def minutes(spans):
        return {each for span in spans for each in range(*span)}

    some, others = join(some), join(others)
    assert minutes(intersect(some, others)) == minutes(some) & minutes(others)
    assert minutes(subtract(some, others)) == minutes(some) - minutes(others)
