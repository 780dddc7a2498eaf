import pytest

from tests.support.billing import work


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


def test_with_a_server_today_is_the_servers(serve, cli):
    api = serve(timezone="Pacific/Auckland")  # where it is the 26th
    work(api, "a", "acme/api", "17:00", "17:30")
    there = "--server", "--url", api.url, "--json"
    rows = cli("timesheet", "--from", "today", "--to", "today", *there).json["rows"]
    assert [row["date"] for row in rows] == ["2026-12-26"]
    preview = cli("statement", "close", "--client", "acme/api", "--days", 1, "--dry-run", *there).json
    assert preview["from"] == "2026-12-26"
