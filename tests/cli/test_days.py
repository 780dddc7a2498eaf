import pytest


@pytest.mark.parametrize(
    ("flags", "days"),
    [
        ("--month last", "2026-11-01 to 2026-11-30"),
        ("--month 2024-02", "2024-02-01 to 2024-02-29"),
        ("--week this", "2026-12-21 to 2026-12-27"),
        ("--week last", "2026-12-14 to 2026-12-20"),
        ("--from yesterday --to Today", "2026-12-24 to 2026-12-25"),
        ("--from today --tz Asia/Tokyo", "2026-12-26 to 2026-12-26"),
    ],
)
def test_days_by_name(cli, flags, days):
    assert f"from {days}." in cli("report", *flags.split()).stdout


@pytest.mark.parametrize("command", ["report", "sessions", "correct list", "statement close --client A"])
@pytest.mark.parametrize("flags", ["--month 2026-13", "--month last --days 3"])
def test_a_bad_or_doubled_range_is_a_usage_error(cli, command, flags):
    assert "--month" in cli(*command.split(), *flags.split(), exits=2).stderr
