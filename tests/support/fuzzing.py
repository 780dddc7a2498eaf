from hypothesis import Phase, settings, strategies as st

from tests.support import effort

EDGES = [-1, 0, 2**31, 2**62, 2**63, -(2**63), "", "\x00", "x" * 5000, "..", "/", "history"]
EDGES += ["0001-01-01", "9999-12-31", "0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59", "1969-12-31T23:59Z"]

JSON = st.recursive(
    st.sampled_from(EDGES) | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)


def examples(count):
    """A quick slice, which `FUZZ=20` makes twenty times as long."""
    return settings(max_examples=effort.cases(count), phases=[Phase.generate])
