import json
import os

from minutebook.hook import trail_files
from tests.support.repositories import repository
from tests.support.server import unused_url
from tests.support.transcripts import append, claude_file, user


def test_on_a_new_machine_it_says_what_is_missing_and_creates_nothing(cli, sqlite_path, home):
    said = cli("doctor", "--url", unused_url()).stdout
    assert "doesn't exist yet" in said
    assert "Can't reach Minutebook" in said
    assert f"There is no {home / '.codex'}" in said
    assert not sqlite_path.exists()


def test_doctor_shows_files_hooks_syncs_failures_and_new_record_types(cli, api, recorded_home):
    append(claude_file(), {"type": "hologram"})
    cli("sync", "--to", api.url)
    append(claude_file(), {"type": "hologram"})
    cli("hooks", "install", "qwen")
    trail_files.record_failure("claude", "No answer.")
    found = cli("doctor", "--url", api.url, "--json").json
    assert [(each["files"], each["hooks_wired"], each["unknown_types"]) for each in found["agents"]] == [
        (7, False, {"hologram": 2}),
        (7, False, {}),
        (8, False, {}),
        (12, True, {}),
    ]
    assert (found["server"]["reachable"], found["server"]["last_sync_at"]) == (
        True,
        "2026-12-25T18:00:00.000Z",
    )
    assert found["last_hook_failure"]["error"] == "No answer."
    assert "hologram (2)" in cli("doctor", "--url", api.url).stdout


def test_doctor_notices_a_wrong_token(cli, serve):
    assert "The token is wrong." in cli("doctor", "--url", serve(token="secret").url, "--token", "x").stdout


def test_another_machines_sync_does_not_pass_for_this_ones(cli, api, recorded_home):
    cli("sync", "--to", api.url, "--machine", "another")
    assert f"{api.url} has 0 files from here" in cli("doctor", "--url", api.url).stdout


def test_a_port_that_cannot_exist_is_refused(cli):
    assert "Expected an address" in cli("doctor", "--url", "http://127.0.0.1:99999", exits=2).stderr


def test_a_hook_failure_stops_being_a_warning_once_a_later_hook_has_worked(cli, recorded_home):
    arrival = trail_files.last_hook_file("claude")
    arrival.parent.mkdir(parents=True)
    arrival.touch()
    trail_files.record_failure("claude", "No answer.")
    assert "! Hook failure" in cli("doctor", "--url", unused_url()).stdout
    later = trail_files.failure_file().stat().st_mtime + 2
    os.utime(arrival, (later, later))
    said = cli("doctor", "--url", unused_url()).stdout
    assert "· Hook failure" in said
    assert "No answer. Its hooks have worked since." in said


def test_doctor_names_a_price_that_no_model_gets(cli, recorded_home, monkeypatch):
    cli("sync")
    model = cli("usage", "--by", "model", "--json").json["rows"][0]["key"]
    price = {"input": 1, "output": 5}
    monkeypatch.setenv("MINUTEBOOK_PRICES", json.dumps({model.upper(): price, model + "x": price}))
    assert cli("doctor", "--url", unused_url(), "--json").json["price_problems"] == [
        f"No stored request is to '{model}x', so its price in the settings is unused. Did you mean '{model}'?"
    ]
    assert "! Prices" in cli("doctor", "--url", unused_url()).stdout


def test_a_remote_that_gives_an_odd_name_gets_a_move_suggested(cli, home):
    remotes = {
        "short": "acme:api",
        "ssh": "git@ssh.dev.azure.com:v3/acme/web/shop",
        "https": "https://dev.azure.com/acme/web/_git/shop",
    }
    for name, url in remotes.items():
        append(claude_file(name), user("10:00", cwd=str(repository(home / name, url))))
    (home / ".gitconfig").write_text('[url "git@example.com:acme/"]\n\tinsteadOf = acme:\n')
    cli("sync")
    commands = [text.split("`")[-2] for text in cli("doctor", "--json").json["client_problems"]]
    assert commands == [
        "minutebook correct move --project api --to acme/api",
        "minutebook correct move --project v3/acme/web/shop --to acme/web/_git/shop",
    ]
    for command in commands:
        cli(*command.split()[1:])
    assert cli("doctor", "--json").json["client_problems"] == []
