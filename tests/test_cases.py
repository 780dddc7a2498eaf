"""Small homes that once went wrong. They are written after public transcripts and bug reports.

Each is tried on a new store, and on one that the first release filled from the same files.
"""

import os
import shutil

import pytest

from minutebook.timeline.tickets import is_key
from tests.support.released import run_released
from tests.support.repositories import git, repository
from tests.support.transcripts import (
    RECORDINGS,
    append,
    claude_file,
    codex_event,
    codex_file,
    codex_meta,
    gemini,
    gemini_file,
    tool_result,
    use_case,
    user,
)
from tests.support.usage import FIGURES

DECEMBER = ["--from", "2026-12-01", "--to", "2026-12-31", "--json"]


def billed(cli):
    return cli("timesheet", "--basis", "blocks", *DECEMBER).json["totals"]["billed_minutes"]


def rows(cli):
    found = cli("timesheet", "--basis", "active", *DECEMBER).json["rows"]
    return [(row["client"], row["billed_minutes"]) for row in found]


def active_and_blocks(cli):
    totals = cli("report", *DECEMBER).json["totals"]
    return totals["active_minutes"], totals["block_minutes"]


def active(cli):
    return active_and_blocks(cli)[0]


def branches(cli):
    [entry] = cli("report", *DECEMBER).json["entries"]
    return [(block["start"][11:16], block["branches"]) for block in entry["blocks"]]


def warned_files(cli):
    return [each["path"][-25:] for each in cli("sync", "--json").json["warnings"]]


def titles(cli):
    cli("sync")
    return {row["sessionId"]: row["displayName"] for row in cli("sessions", "--json").json["sessions"]}


def tokens(cli):
    totals = cli("usage", *DECEMBER).json["totals"]
    return tuple(totals[name] for name in FIGURES)


def minutes_and_tokens(cli):
    return active(cli), tokens(cli)


def requests_by_project(cli):
    return {row["key"]: row["requests"] for row in cli("usage", "--by", "project", *DECEMBER).json["rows"]}


def cost(cli):
    totals = cli("usage", *DECEMBER).json["totals"]
    return totals["cost_usd"], totals["unpriced_requests"], totals["underpriced_requests"]


def checks(cli):
    return [check["code"] for check in cli("timesheet", *DECEMBER).json["checks"]]


def keys(cli):
    [account] = cli("timesheet", *DECEMBER).json["clients"]
    return sorted(each["ticket"] for each in account["tickets"] if is_key(each["ticket"]))


def noise(cli):
    warnings = cli("sync", "--json").json["warnings"]
    return warnings, [
        each["unknown_types"] for each in cli("doctor", "--json").json["agents"] if each["files"]
    ]


CASES = {
    "opencode-2-fresh": (minutes_and_tokens, (2, (1, 1000, 0, 0, 100))),
    "opencode-json-files": (checks, ["unread_files"]),
    "opencode-reasoning-in-output": (tokens, (1, 1000, 0, 0, 500)),
    "copilot-shutdown-totals": (tokens, (2, 40_000, 160_000, 0, 1000)),
    "copilot-recorded-repository": (rows, [("Acme", 6)]),
    "copilot-flat-file": (active, 2),
    "pi-nested-subagent": (minutes_and_tokens, (5, (5, 50_000, 0, 0, 0))),
    "claude-reused-message-id": (requests_by_project, {"/w/api": 3, "/w/shop": 3}),
    "codex-priority-tier": (cost, ("1.75", 0, 0)),
    "bedrock-model-names": (cost, ("1.38", 0, 0)),
    "free-and-local-models-priced": (cost, ("0.00", 0, 0)),
    "unknown-types-noise": (noise, ([], [{}, {}])),
    "notification-ends-unattended": (billed, 1),
    "codex-heartbeat": (billed, 2),
    "desktop-scheduled-task": (billed, 0),
    "keepalive-sessions": (billed, 0),
    "queued-prompt": (active_and_blocks, (3, 41)),
    "codex-fork-restamped": (active_and_blocks, (6, 14)),
    "codex-migrated-subagent": (active, 22),
    "codex-resumed-branch": (branches, [("10:00", ["main"]), ("13:20", ["feature"])]),
    "codex-legacy-rollout": (warned_files, ["3-8444-555555555555.jsonl"]),
    "title-of-another-session": (titles, {"a": "", "b": ""}),
    "one-folder-two-names": (rows, [("acme/api", 5)]),
    "subfolder-as-project": (rows, [("/w/api", 3)]),
    "gemini-hashed-folder": (rows, [("/w/api", 2)]),
    "qwen-moved-home": (active, 1),
    "claude-xdg-folder": (active, 2),
    "claude-desktop-sessions": (active, 3),
    "cline-editor-tasks": (checks, ["unread_files"]),
    "cline-model-in-manifest": (cost, ("0.00342", 0, 0)),
    "ticket-names": (keys, ["#123", "#124", "BIZ_PROJ2-2342"]),
}


@pytest.fixture(
    params=[
        "new",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("first_release", "second_release")),
    ]
)
def first_sync(request, cli, monkeypatch):
    """Call this once the files are there. It leaves no store, or one that an earlier release has filled."""
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "0")
    if request.param == "new":
        return lambda: None
    return lambda: run_released(request.getfixturevalue(request.param), "report")


def test_every_case_is_tried():
    assert {each.name for each in RECORDINGS.with_name("cases").iterdir()} == CASES.keys()


@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_the_right_result(cli, home, monkeypatch, first_sync, name):
    use_case(name)
    first_sync()
    monkeypatch.setenv("QWEN_HOME", str(home / "qwen-data"))
    ask, right = CASES[name]
    assert ask(cli) == right


def test_an_orphaned_transcript_is_part_of_its_session(cli, first_sync):
    title = {"type": "ai-title", "aiTitle": "Earlier"}
    append(
        claude_file("s1.orphaned-1797328805-ab12"),
        user("2026-12-15T09:00Z"),
        user("2026-12-15T10:00Z"),
        title,
    )
    append(claude_file(), user("2026-12-15T10:00Z"), user("2026-12-15T11:00Z"), title | {"aiTitle": "Later"})
    first_sync()
    assert titles(cli) == {"s1": "Later"}
    assert cli("report", *DECEMBER).json["totals"]["agent_minutes"] == 3


def test_a_resumed_gemini_session_in_which_nothing_is_typed_has_no_new_minute(cli, first_sync):
    killed = gemini("gemini", "2026-12-15T10:00Z", tokens={"total": 1}, toolCalls=[{"status": "scheduled"}])
    append(gemini_file(), killed, gemini("user", "2026-12-15T15:00Z", content=[{"functionResponse": {}}]))
    first_sync()
    assert active(cli) == 1


def test_a_recorded_repository_beats_the_homes(cli, home, first_sync):
    repository(home, "git@example.com:me/dotfiles.git")
    meta = codex_meta(
        time="2026-12-15T10:00Z", cwd=str(home / "gone"), git={"repository_url": "git@example.com:acme/api"}
    )
    append(codex_file(), meta, codex_event("2026-12-15T10:00Z"))
    first_sync()
    assert rows(cli) == [("acme/api", 1)]
    assert [row["project"] for row in cli("sessions", "--json").json["sessions"]] == ["acme/api"]


def test_reading_again_keeps_the_name_of_a_repository_that_has_gone(cli, tmp_path, first_sync):
    main = repository(tmp_path / "api", "git@example.com:acme/api.git")
    git(main, "worktree", "add", "../login")
    folder = str(tmp_path / "login")
    append(claude_file(), user("2026-12-15T10:00Z", cwd=folder), tool_result("2026-12-15T10:05Z", cwd=folder))
    first_sync()
    if not os.path.exists(os.environ["MINUTEBOOK_DATABASE"]):
        cli("sync")
    shutil.rmtree(folder)
    cli("sync", "--full")
    [entry] = cli("report", *DECEMBER).json["entries"]
    assert (entry["project"], entry["active_minutes"], entry["running_minutes"]) == ("acme/api", 2, 4)
