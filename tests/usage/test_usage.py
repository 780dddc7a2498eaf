import random
import subprocess
import sys
from decimal import Decimal

import pytest
from genai_prices import Usage, calc_price

from minutebook.client import Client
from minutebook.common.clock import MINUTE, to_datetime
from minutebook.config import paths
from minutebook.store.ledger.requests import Model
from minutebook.usage.spending import Spending, Tariffs, add_up_spending
from tests.support.billing import close, correct, set_client, sheet
from tests.support.clock import minute
from tests.support.postgresql import on_both_databases
from tests.support.server import COMMAND
from tests.support.transcripts import append, claude_file, user
from tests.support.usage import answer


def spend(session, folder, *times, **usage):
    """Each request costs 15 cents."""
    place = {"cwd": folder}
    figures = {"input_tokens": 0, "output_tokens": 10_000, **usage}
    requests = [answer(time, f"{session} {time}", fields=place, **figures) for time in times]
    append(claude_file(session), user(times[0], **place), *requests)


def costs(api, **query):
    report = api.get("/reports/usage", params=query).raise_for_status().json()
    return {row["key"]: row["cost_usd"] for row in report["rows"]}


@pytest.fixture
def api(api, cli):
    set_client(api, "Acme", projects=["/acme/*"])
    spend("a", "/acme/api", "10:00", "10:30", "2026-12-24T23:30:00Z")
    spend("h", "/hobby", "12:00", model="claude-haiku-4-5")
    cli("sync")
    return api


@on_both_databases
def test_the_route_the_client_and_the_command_agree_for_each_key(api, cli):
    expected = {
        "client": {"Acme": "0.45", "/hobby": "0.05"},
        "project": {"/acme/api": "0.45", "/hobby": "0.05"},
        "model": {"claude-sonnet-4-5": "0.45", "claude-haiku-4-5": "0.05"},
        "agent": {"claude": "0.50"},
        "day": {"2026-12-24": "0.15", "2026-12-25": "0.35"},
        "session": {"a": "0.45", "h": "0.05"},
    }
    for by, rows in expected.items():
        assert list(costs(api, by=by).items()) == list(rows.items())
        answered = api.get("/reports/usage", params={"by": by}).json()
        assert cli("usage", "--by", by, "--json").json == answered
        assert cli("usage", "--by", by, "--json", "--server", "--url", api.url, "--no-sync").json == answered
    with Client(api.url) as client:
        assert client.usage("day", tz="Asia/Kathmandu").rows[0].requests == 4
        assert client.usage(session_id="h").totals.cost_usd == "0.05"
    assert costs(api, project="/hobby") == {"/hobby": "0.05"}
    assert costs(api, agent="codex") == costs(api, person="ann") == {}
    assert "list prices" in cli("usage").stdout


@on_both_databases
def test_usage_follows_a_move_an_ignore_and_their_undoing(api):
    moved = correct(api, "move", session_id="a", to="/hobby", start="10:15", end="11:00")
    assert costs(api) == {"Acme": "0.30", "/hobby": "0.20"}
    correct(api, "ignore", project="/hobby")
    assert costs(api) == {"Acme": "0.30", "/hobby": "0.00"}  # its agents' time is that of the reports
    assert api.get("/reports/usage").json()["notices"] == ["Left out 2 requests in ignored time."]
    api.delete(f"/corrections/{moved['id']}")
    assert costs(api) == {"Acme": "0.45", "/hobby": "0.00"}


def test_a_session_that_changes_project_splits_its_cost(api, cli):
    spend("h", "/acme/web", "13:00")
    cli("sync")
    assert costs(api) == {"Acme": "0.60", "/hobby": "0.05"}


@on_both_databases
def test_usage_goes_with_a_copy_a_purge_and_the_sweep(api, cli, clock, tmp_path, monkeypatch):
    cli("backup", tmp_path / "backup.db")
    cli("copy-to", tmp_path / "copy.db", "--database", tmp_path / "backup.db")
    assert (
        cli("usage", "--json", "--no-sync", "--database", tmp_path / "copy.db").json["totals"]["requests"]
        == 4
    )
    cli("purge", "h", "--yes")
    cli("sync", "--full")
    assert costs(api) == {"Acme": "0.45"}
    clock.advance(days=2)
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "1")
    assert cli("sweep", "--force", "--json").json["deleted"] > 0
    cli("sync", "--full")
    assert costs(api) == {"Acme": "0.45"}


def test_the_timesheet_has_the_cost_and_nothing_for_the_client_does(api, cli):
    assert [each["cost_usd"] for each in sheet(api)["clients"]] == ["0.05", "0.45"]
    assert "$0.45" in cli("timesheet").stdout
    close(api, "Acme", first="2026-12-01")
    for path in ("statements/1?format=html", "statements/1?format=csv", "reports/timesheet?format=csv"):
        assert "0.45" not in api.get(f"/{path}").raise_for_status().text


def test_a_model_without_a_price_is_unpriced_until_the_settings_give_one(cli, home):
    spend(
        "a", "/w", "10:00", model="lab/Local-1.5", input_tokens=1_000_000, cache_read_input_tokens=1_000_000
    )
    result = cli("usage")
    assert "unpriced" in result.stdout
    assert "$0" not in result.stdout
    assert "'lab/Local-1.5'" in result.stderr
    append(file := paths.config_file(), b"[prices.local-1.5]\ninput = 0.1\noutput = 2\n")
    assert cli("usage", "--json").json["totals"]["cost_usd"] == "0.22"
    append(file, b"cache_read = 0\n")
    assert cli("usage", "--json").json["totals"]["cost_usd"] == "0.12"
    append(file, b"cache_write = -1\n")
    assert "prices.local-1.5" in cli("usage", exits=1).stderr


@pytest.mark.parametrize(
    "name", ["claude-sonnet-4-5", "claude-opus-5-5", "gpt-5.5", "gemini-2.5-pro", "deepseek-chat", "grok-4"]
)
def test_adding_up_first_gives_what_pricing_each_request_would(name):
    dice = random.Random(name)
    conditions = {"service_tier": "priority", "speed": "fast"}
    requests = [
        (
            minute("00:00") - dice.randrange(700_000),
            1,
            *(dice.choice([0, 7, 100_000, 150_001]) for _ in range(5)),
        )
        for _ in range(150)
    ]
    expected = 0
    for at, _, given, read, written, for_an_hour, output in requests:
        usage = Usage(
            input_tokens=given + read + written + for_an_hour,
            cache_read_tokens=read,
            cache_write_tokens=written + for_an_hour,
            cache_write_5m_tokens=written,
            cache_write_1h_tokens=for_an_hour,
            output_tokens=output,
        )
        when = to_datetime(at * MINUTE)
        expected += calc_price(
            usage, name, genai_request_timestamp=when, price_context=conditions
        ).total_price
    spending = Spending()
    spending.add(requests, Tariffs({}, {1: Model(name, "service_tier=priority speed=fast")}))
    assert Decimal(add_up_spending([spending]).cost_usd) == expected


@pytest.mark.slow
def test_the_prices_are_loaded_only_for_a_cost(monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "0")
    spend("a", "/w", "2026-01-05T10:00:00Z")

    def loads_prices(*words):
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], *words, "--from", "2026-01-05"]
        return "genai_prices" in subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert not loads_prices("timesheet", "--format", "csv")
    assert loads_prices("usage")
