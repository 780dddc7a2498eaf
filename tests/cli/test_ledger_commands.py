import re
import socket

import pytest

from minutebook.cli.main import COMMANDS
from tests.support.postgresql import on_both_databases
from tests.support.posting import hook, worked
from tests.support.server import eventually
from tests.support.transcripts import append, assistant, claude_file, gemini_file, user

pytestmark = on_both_databases


def test_report_prints_days_projects_and_blocks(cli):
    append(claude_file(), user("10:00"), assistant("10:31"), user("11:02"), user("16:00"))
    assert cli("report", "--days", 1).stdout.splitlines() == [
        "Fri 2026-12-25  You 33m, agents 4m",
        "  00 ····················█▓█·········█··············· 24",
        "  /work/api  You 33m, agents 4m",
        "    10:00–11:03  claude  main",
        "    16:00–16:01  claude  main",
        "",
        "Total  You 33m, agents 4m",
        "2026-12-25 to 2026-12-25, UTC. You is the time near your prompts and saves, and what you added.",
        "█ you  ▓ agent working  ▒ tool or model running  ░ pause of up to 30 min",
    ]
    explained = cli("report", "--days", 1, "--explain").stdout
    assert "10:00–11:03  3m active  claude" in explained
    assert "4m active, 1h 04m in blocks, 33m attended" in explained


def test_report_shows_all_four_agents(cli, recorded_home):
    report = cli("report", "--json").json
    agents = {agent for entry in report["entries"] for block in entry["blocks"] for agent in block["agents"]}
    assert agents == {"claude", "codex", "gemini", "qwen"}
    assert report["totals"] == {
        "active_minutes": 12,
        "block_minutes": 13,
        "agent_minutes": 42,
        "estimated_minutes": 0,
        "running_minutes": 0,
        "attended_minutes": 11,
        "focus_minutes": 11,
    }


def test_with_no_transcripts_report_says_where_it_looked(cli, home):
    result = cli("report")
    for folder in (".claude/projects", ".codex/sessions", ".gemini/tmp", ".qwen/projects"):
        assert str(home / folder) in result.stderr
    assert result.stdout.startswith("No work from 2026-12-19 to 2026-12-25.")


def test_report_with_a_shorter_retention_deletes_nothing(cli, monkeypatch):
    append(claude_file(), user("2026-12-01T10:00Z"))
    cli("sync")
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "1")
    result = cli("report", "--days", 30, "--json")
    assert result.json["totals"]["active_minutes"] == 1
    assert result.stderr == ""


def test_names_cannot_control_the_terminal(cli):
    append(claude_file(), user("10:00", cwd="/work/\x1b[2Jx\nTotal", gitBranch="\x9b31m[red]"))
    text = cli("report").stdout
    assert "/work/\\x1b[2Jx\\nTotal" in text
    assert "\\x9b31m[red]" in text


def test_bad_lines_do_not_fail_a_sync_and_a_bad_file_does(cli):
    append(claude_file(), user("10:00"), b"torn\n")
    result = cli("sync", "--json")
    assert (result.json["recorded"], result.json["bad_lines"]) == (1, 1)
    assert "s1.jsonl: Skipped 1 line" in result.stderr
    append(gemini_file("session-old.json"), b"{")
    assert "session-old.json" in cli("sync", exits=1).stderr


def test_sweep_counts_before_it_deletes(cli, clock):
    append(claude_file(), user("10:00"))
    cli("sync")
    clock.advance(days=200)
    assert cli("sweep", "--dry-run").stdout == "Would delete 1 minute from before 2027-01-14.\n"
    assert [cli("sweep", "--json").json["deleted"] for _ in range(2)] == [1, 0]


def test_purge_asks_first_and_erases_all_or_nothing(cli):
    append(claude_file(), user("10:00"))
    cli("sync")
    assert "Erase 1 session and 1 minute?" in cli("purge", "s1", input="n\n", exits=1).stderr
    assert "'nobody'" in cli("purge", "s1", "nobody", "--yes", exits=1).stderr
    assert cli("purge", "s1", "--json", "--yes").json == {"sessions": 1, "deleted": 1}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("report --days 0", "--days"),
        ("report --from 25.12.2026", "--from"),
        ("report --days 2 --from 2026-12-01", "not both"),
        ("report --tz Nowhere", "'Nowhere' is not a time zone"),
        ("sweep --retention-days soon", "retention_days"),
    ],
)
def test_wrong_usage_exits_2_and_names_the_cause(cli, arguments, named):
    assert named in cli(*arguments.split(), exits=2).stderr


def test_a_store_that_cannot_be_opened_is_named(cli, tmp_path):
    assert f"{tmp_path} can't be opened" in cli("report", "--database", tmp_path, exits=1).stderr


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Can't listen on 127.0.0.1:" in cli("serve", "--port", taken.getsockname()[1], exits=1).stderr


def test_report_says_that_the_clocks_changed(cli):
    append(claude_file(), user("2026-10-25T00:40Z"), user("2026-10-25T01:00Z"), user("2026-10-25T01:19Z"))
    text = cli("report", "--from", "2026-10-25", "--tz", "Europe/Berlin").stdout
    assert "The clocks went back 1h 00m." in text
    assert "02:40 CEST–02:20 CET" in text


def test_the_help_groups_every_command_by_task_and_begins_with_a_newcomers(cli):
    _, commands = cli("--help").stdout.split("Start here:\n")
    listed = re.findall(r"^  (\S+)  ", commands, re.MULTILINE)
    assert listed == list(COMMANDS)
    assert listed[:2] == ["report", "serve"]


def test_a_purge_on_the_store_reaches_a_running_servers_live_state(api, cli):
    worked(api, "a", "10:00", cwd="/work/secret")
    hook(api, "a", "UserPromptSubmit", cwd="/work/secret")
    assert "/work/secret" in cli("status", "--url", api.url).stdout
    cli("purge", "a", "--yes", "--no-server")
    eventually(lambda: cli("status", "--url", api.url).stdout == "No session is live.\n")
    assert api.get("/capabilities").json()["workspaces"] == []
