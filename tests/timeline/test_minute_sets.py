"""Each operation against the same one on plain sets."""

from collections import Counter
from itertools import pairwise

from hypothesis import given, strategies as st

from minutebook.timeline.minute_sets import MinuteSet, layers, union

minutes = st.integers(0, 300)
plain_sets = st.sets(minutes, max_size=40)


def bits(plain):
    return MinuteSet.of((each, each + 1) for each in plain)


def listed(found):
    return {minute for span in found.spans() for minute in range(*span)}


@given(plain_sets, plain_sets, minutes, minutes)
def test_the_set_operations(one, other, start, end):
    assert listed(bits(one) | bits(other)) == one | other
    assert listed(bits(one) & bits(other)) == one & other
    assert listed(bits(one) - bits(other)) == one - other
    assert listed(bits(one).within((start, end))) == one & set(range(start, end))
    assert listed(bits(one).outside((start, end))) == one - set(range(start, end))
    assert not one or (bits(one | other) - bits(other - one)).first == min(one)
    assert (len(bits(one)), bool(bits(one)), bits(one) == bits(other)) == (len(one), bool(one), one == other)


@given(plain_sets, st.integers(0, 70))
def test_widening_and_bridging(plain, reach):
    near = {each + step for each in plain for step in range(-reach, reach + 1)}
    short_pauses = [range(a, b) for a, b in pairwise(sorted(plain)) if b - a - 1 <= reach]
    assert listed(bits(plain).widened(reach)) == near
    assert listed(bits(plain).bridged(reach)) == plain.union(*short_pauses)


@given(plain_sets, st.sets(minutes, max_size=8))
def test_splitting(plain, edges):
    frames = list(pairwise(sorted(edges)))
    parts = {index: part for index, frame in enumerate(frames) if (part := plain & set(range(*frame)))}
    assert {index: listed(part) for index, part in bits(plain).split(frames)} == parts


@given(st.lists(st.sets(st.integers(0, 20)), max_size=80))
def test_many_at_once(plain):
    counts = Counter(minute for each in plain for minute in each)
    assert listed(union(map(bits, plain))) == set(counts)
    heights = range(max(counts.values(), default=0))
    stacked = [{minute for minute, count in counts.items() if count > height} for height in heights]
    assert [listed(layer) for layer in layers(map(bits, plain))] == stacked
