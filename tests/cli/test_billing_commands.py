"""A month-end on the command line: in a store, and through a server."""

import pytest

from tests.support.billing import set_client, work
from tests.support.postgresql import on_both_databases
from tests.support.server import unused_url
from tests.support.transcripts import append, claude_file, user
from tests.support.usage import answer


@pytest.fixture(params=["store", "server"])
def run(request, cli, monkeypatch, tmp_path):
    if request.param == "server":
        monkeypatch.setenv("MINUTEBOOK_URL", request.getfixturevalue("api").url)
        monkeypatch.setenv("MINUTEBOOK_USE_SERVER", "yes")
        monkeypatch.setenv("MINUTEBOOK_DATABASE", str(tmp_path / "unused.db"))
    yield lambda words, **options: cli(*words.split(), **options)
    assert not (tmp_path / "unused.db").exists()


@pytest.mark.slow
@on_both_databases
def test_a_month_end(run):
    append(claude_file(), *(user(f"2026-11-30T10:{each:02}Z") for each in range(60)))
    append(claude_file("hobby"), *(user(f"2026-11-30T10:{each:02}Z", cwd="/hobby") for each in range(60)))
    assert "/work/api  (none)" in run("projects").stdout
    assert (
        "95.50" in run("client set Acme --project /work/* --basis ATTENDED --rate 95.5 --currency eur").stdout
    )
    assert "95.50, 120.00 from 2026-12-25" in run("client set Acme --rate 120").stdout
    november = "--from 2026-11-01 --to 2026-11-30"
    assert (
        "-       30m  shared with other clients (1h 00m with /hobby)"
        in run(f"timesheet {november} --explain").stdout
    )

    effects = run("correct ignore --project /hobby --dry-run").stdout
    assert "2026-11-30  30m, 47.75 EUR  1h 00m, 95.50 EUR" in effects
    assert run("correct list --json").json == {"corrections": []}
    run("correct ignore --project /hobby")
    run("correct add --project Acme --date 2026-11-02 --start 2pm --end 14:30 --note Call")
    run("correct move --session s1 --to elsewhere")
    assert "Correction 3 is undone" in run("correct undo 3").stdout
    run("correct note --client Acme --date 2026-11-30 --note Login")
    assert "from 2026-11-02 14:00 until 2026-11-02 14:30" in run("correct list").stdout

    assert "(preview)" in run("statement close --client Acme --month 2026-11 --dry-run").stdout
    assert "[before_records]" in run("statement close --client Acme --month 2026-11", exits=1).stderr
    assert "143.25 EUR" in run("statement close --client Acme --month 2026-11 --accept before_records").stdout
    assert "Statement 1 has closed" in run(f"statement close --client Acme {november}", exits=1).stderr
    assert "<bdi>Login</bdi>" in run("statement show 1 --format html").stdout
    append(claude_file(), user("2026-11-30T15:00Z"))
    assert "statement 1" in run(f"timesheet {november}").stdout
    assert "would now come out differently" in run("statement show 1").stdout
    preview = run("statement supplement 1 --dry-run --json").json
    assert (preview["status"], preview["totals"]["billed_minutes"]) == ("preview", 1)
    assert run("statement supplement 1 --json").json["totals"]["billed_minutes"] == 1
    run("statement void 2")
    assert [each["status"] for each in run("statement list --json").json["statements"]] == ["void", "closed"]
    assert "Yes" in run(f"timesheet {november} --format toggl").stdout
    run("client remove Acme")
    assert "no client yet" in run("client list").stdout


def test_the_other_commands_give_the_same_either_way(run):
    append(claude_file(), user("10:00"), user("10:20"))
    assert "10:00–10:21" in run("report").stdout
    assert run("sync --json").json["files"] == 0
    assert "SUMMARY:/work/api" in run("calendar").stdout
    assert len(run("calendar --json").json["events"]) == 1
    assert "s1" in run("sessions --search api --limit 1").stdout
    assert "claude --resume s1" in run("session s1").stdout
    assert "no session" in run("purge s1 nobody --yes", exits=1).stderr
    assert run("purge s1 --yes --json").json == {"sessions": 1, "deleted": 2}


def test_a_second_machine_says_what_the_server_says_or_warns(cli, serve, monkeypatch, tmp_path):
    api = serve(database=str(tmp_path / "server.db"), timezone="Pacific/Auckland")
    set_client(api, "Acme", "100")
    work(api, "s", "acme/api", "14:00", "15:00")
    [row] = cli("timesheet", "--server", "--url", api.url, "--json").json["rows"]
    assert (row["date"], row["amount"]) == ("2026-12-26", "100.00")
    monkeypatch.setenv("MINUTEBOOK_URL", "https://minutebook.invalid")
    for command in ("timesheet", "report", "sync", "sessions"):
        assert "Set `use_server = true`" in cli(command).stderr
        assert "use_server" not in cli(command, "--no-server").stderr
    monkeypatch.setenv("MINUTEBOOK_USE_SERVER", "true")
    assert "own store" in cli("sweep").stderr


def test_through_a_server_times_are_typed_and_shown_in_its_zone(cli, serve, monkeypatch, tmp_path):
    api = serve(database=str(tmp_path / "server.db"), timezone="Europe/Berlin")
    work(api, "s", "acme/api", "09:00", "09:08")
    monkeypatch.setenv("MINUTEBOOK_URL", api.url)
    monkeypatch.setenv("MINUTEBOOK_USE_SERVER", "true")
    added = cli("correct", "add", "--project", "Acme", "--start", "2pm", "--end", "3pm", "--json")
    assert (added.json["start"], "No transcripts" in added.stderr) == ("2026-12-25T13:00:00.000Z", False)
    assert "14:00 until 2026-12-25 15:00" in cli("correct", "list").stdout
    assert "13:00 until" in cli("correct", "list", "--tz", "UTC").stdout
    assert "10:07" in cli("sessions").stdout


def test_an_explanation_says_what_was_moved_there(run):
    append(claude_file(), user("10:00"), user("11:00"))
    run("correct move --session s1 --start 11 --end 12 --to Beta")
    text = run("timesheet --explain").stdout
    assert ("Beta (moved here)  s1" in text, text.count("moved here")) == (True, 1)


def test_one_clients_usage_can_be_broken_down(run):
    append(claude_file(), user("10:00"), answer("10:00"))
    append(claude_file("hobby"), user("10:00", cwd="/hobby"), answer("10:00", "m2", "toy", {"cwd": "/hobby"}))
    run("client set Acme --project /work/*")
    for client, model in (("Acme", "claude-sonnet-4-5"), ("/hobby", "toy")):
        assert [row["key"] for row in run(f"usage --client {client} --by model --json").json["rows"]] == [
            model
        ]
    assert "Did you mean 'Acme'?" in run("usage --client acme").stderr


def test_doctor_names_a_hidden_client_and_a_tie(cli, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_CLIENTS", '{"Acme": {"basis": "Blocks"}, "Rival": {"projects": ["/ti*"]}}')
    append(claude_file(), user("10:00"), user("11:00", cwd="/tie"))
    cli("sync")
    cli("client", "set", "Acme", "--project", "/work/*", "--project", "*ie")
    text = cli("doctor", "--url", unused_url()).stdout
    for part in ("takes over from the one in `config.toml`", "(by '*ie')"):
        assert part in text


def test_a_new_rate_in_a_new_currency_does_not_relabel_the_earlier_ones(cli):
    cli("client", "set", "Acme", "--rate", "120", "--currency", "EUR")
    in_dollars = ("client", "set", "Acme", "--rate", "100", "--currency", "USD")
    assert "its earlier rates would be in USD too" in cli(*in_dollars, exits=2).stderr
    assert cli(*in_dollars, "--always", "--json").json["currency"] == "USD"
