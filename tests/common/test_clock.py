from datetime import UTC, datetime

from hypothesis import given, strategies as st

from minutebook.common.clock import format_instant, parse_instant


@given(st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30), timezones=st.just(UTC)))  # noqa: DTZ001
def test_an_instant_is_read_and_written_as_the_standard_library_does(moment):
    expected = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    assert format_instant(parse_instant(moment.isoformat())) == expected
