from hypothesis import given, strategies as st

from minutebook.timeline.spans import join, split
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
def test_splitting_keeps_exactly_the_minutes_in_each_frame(frames, others):
    frames, others = join(frames), join(others)
    minutes = {each for span in others for each in range(*span)}
    parts = split(frames, others)
    for index, frame in enumerate(frames):
        assert {each for part in parts[index] for each in range(*part)} == minutes & set(range(*frame))
