import json
import os
import subprocess

import pytest

from minutebook.agents import AGENTS
from minutebook.common.clock import format_instant, system_clock
from minutebook.config import paths
from minutebook.hook import wiring
from minutebook.hook.send import essentials
from tests.support.clock import stamp
from tests.support.cursor import SECRET, answer, chat, cursor_database, ms, prompt, put, run, window
from tests.support.editors import save
from tests.support.postgresql import on_both_databases
from tests.support.repositories import repository
from tests.support.server import unused_url
from tests.support.stand_in import PATIENT
from tests.support.transcripts import append, written_at


def entries(cli):
    found = cli("report", "--json").json["entries"]
    return {each["project"]: (each["focus_minutes"], each["agent_minutes"]) for each in found}


def unread_days(cli, month):
    checks = cli("timesheet", "--month", month, "--json").json["checks"]
    return [(check["from"], check["to"]) for check in checks if check["code"] == "unread_files"]


def hook_event(name, **fields):
    common = {"conversation_id": "k1", "generation_id": "g1", "cursor_version": "3.1", "user_email": SECRET}
    return {**common, "hook_event_name": name, "workspace_roots": ["/work/api"], "prompt": SECRET, **fields}


@on_both_databases
def test_a_chat_gives_minutes_acts_a_title_and_a_project(cli):
    window(chats=["k1"])
    chat()
    prompt("10:00")
    answer("10:01", completedAtMs=ms("10:05"))
    prompt("12:00", isSimulatedMsg=True)
    [entry] = cli("report", "--json").json["entries"]
    assert (entry["project"], entry["active_minutes"], entry["running_minutes"]) == ("/work/api", 4, 3)
    assert entry["focus_minutes"] == 6
    [row] = cli("sessions", "--json").json["sessions"]
    assert (row["sessionId"], row["agent"], row["displayName"]) == ("k1", "cursor", "Fix the login")


@pytest.mark.parametrize("where", ["the chat", "a key", "a table"])
def test_later_releases_name_the_window_in_the_main_database(cli, where):
    window("/work/web", "w2")
    named = {"workspaceIdentifier": {"id": "w2"}}
    chat(**named if where == "the chat" else {})
    if where == "a key":
        put("composer.composerHeaders", {"allComposers": [{"composerId": "k1", **named}]}, "ItemTable")
    if where == "a table":
        run("CREATE TABLE composerHeaders AS SELECT 'k1' AS composerId, 'w2' AS workspaceId")
    prompt("10:00")
    assert list(entries(cli)) == ["/work/web"]


def test_a_new_chat_waits_for_its_window_to_list_it(cli, clock):
    clock.now = system_clock()
    chat()
    prompt(format_instant(clock.now))
    assert entries(cli) == {}
    window(chats=["k1"])
    assert list(entries(cli)) == ["/work/api"]


def test_a_subagent_works_for_its_parent_and_a_copy_counts_once(cli):
    window(chats=["k1", "copy"])
    chat(subComposerIds=["a"])
    prompt("10:00")
    for child, fields in (("a", {}), ("b", {"subagentInfo": {"parentComposerId": "k1"}})):
        chat(child, **fields)
        prompt("14:00" if child == "a" else "15:00", child)
    chat("copy", "11:00")
    prompt("10:00", "copy")
    assert entries(cli) == {"/work/api": (1, 3)}
    assert [row["sessionId"] for row in cli("sessions", "--json").json["sessions"]] == ["k1"]


@pytest.mark.parametrize("upkeep", ["SELECT 1", "DELETE FROM cursorDiskKV WHERE key LIKE '%:gone%'"])
def test_only_chats_that_changed_are_read_again_whatever_happens_to_the_rows_numbers(cli, upkeep):
    for number, chat_id in enumerate(("k1", "k2", "k3", "k4", "gone")):
        chat(chat_id)
        prompt(f"10:0{number}", chat_id)
    assert cli("sync", "--json").json["sessions"] == 5
    run(upkeep)
    answer("11:00")
    synced = cli("sync", "--json").json
    assert (synced["recorded"], synced["sessions"]) == (1, 1 if upkeep == "SELECT 1" else 2)
    run("DELETE FROM cursorDiskKV WHERE key LIKE '%:k2%'")
    run("VACUUM")
    answer("12:00", "k3")
    assert cli("sync", "--json").json["recorded"] == 1


def test_a_damaged_row_costs_only_itself(cli):
    chat()
    prompt("10:00")
    run("INSERT INTO cursorDiskKV VALUES ('bubbleId:k1:torn', '{\"type\":'), ('bubbleId:k1:gone', NULL)")
    synced = cli("sync", "--json").json
    assert (synced["recorded"], synced["bad_lines"]) == (1, 1)


@on_both_databases
def test_tokens_count_where_they_are_recorded_and_are_never_free(cli):
    chat()
    prompt("10:00", requestId="g1")
    answer("10:01")
    assert "unpriced" in cli("usage").stdout
    prompt("11:00")
    answer("11:01", tokenCount={"inputTokens": 100_000, "outputTokens": 0})
    assert "$0.30+" in cli("usage").stdout

    turn = {"session_id": "k1", "turn_id": "g1", "sent_at": ms("10:02"), "model": "claude-sonnet-4-5"}
    append(paths.cursor_tokens_file(), {**turn, "input_tokens": 150_000, "cache_read_tokens": 100_000})
    for flags in ([], ["--full"]):
        cli("sync", *flags)
        totals = cli("usage", "--json").json["totals"]
        assert (totals["requests"], totals["cost_usd"], totals["underpriced_requests"]) == (2, "0.48", 0)


def test_chats_without_times_are_a_check_for_their_own_days(cli):
    chat("old", "2026-10-05T10:00Z", lastUpdatedAt=ms("2026-10-07T10:00Z"))
    prompt(None, "old")
    chat("inline", "2026-12-01T10:00Z", conversation=[{"type": 1}])
    chat("never used", "2026-11-05T10:00Z")
    assert "messages that have no times" in cli("sync").stderr
    assert unread_days(cli, "2026-10") == [("2026-10-05", "2026-10-07")]
    assert unread_days(cli, "2026-11") == []
    assert unread_days(cli, "2026-12") == [("2026-12-01", "2026-12-01")]
    assert "chats have no times" in cli("doctor").stdout


def test_an_unknown_layout_is_a_check(cli):
    put("agentKv:blob:1", {})
    written_at(cursor_database(), "2026-12-20T10:00Z")
    assert unread_days(cli, "2026-11") == [("2026-11-01", "2026-11-30")]


def test_the_clis_files_are_a_check_and_the_editors_transcripts_are_none(cli, home):
    chat()
    prompt("10:00")
    said = {"role": "user", "text": "<timestamp>Tuesday, Nov 10, 2026, 1:11 PM (UTC+5:30)</timestamp>"}
    for name in ("k1", "in-the-cli"):
        file = home / f".cursor/projects/work-api/agent-transcripts/{name}/{name}.jsonl"
        append(file, said)
        written_at(file, "2026-11-11T10:00Z" if name != "k1" else "10:00")
    store = home / ".cursor/chats/hash/other/store.db"
    append(store, b"")
    append(store.with_name("meta.json"), {"createdAtMs": ms("2026-10-02T10:00Z")})
    written_at(store, "2026-10-03T10:00Z")
    assert unread_days(cli, "2026-10") == [("2026-10-02", "2026-10-03")]
    assert unread_days(cli, "2026-11") == [("2026-11-10", "2026-11-11")]
    assert unread_days(cli, "2026-12") == []


def test_a_save_beside_its_agents_work_is_not_the_persons(cli, home, monkeypatch):
    monkeypatch.delenv("MINUTEBOOK_EDITORS", raising=False)
    repo = repository(home / "api")
    window(repo, chats=["k1"])
    chat()
    prompt("10:00", isSimulatedMsg=True)
    save(repo / "a.py", "10:01", "12:00", editor="Cursor")
    assert cli("report", "--json").json["totals"]["focus_minutes"] == 1


def test_its_hooks_are_a_flat_list_beside_the_users_own(home):
    cursor, file = AGENTS["cursor"], home / ".cursor/hooks.json"
    wiring.install(cursor)
    written = json.loads(file.read_text())
    assert written["version"] == 1
    assert list(written["hooks"]) == [
        "sessionStart",
        "beforeSubmitPrompt",
        "postToolUse",
        "stop",
        "sessionEnd",
    ]
    assert written["hooks"]["stop"] == [{"command": wiring.command(cursor), "timeout": 5}]
    assert (wiring.is_up_to_date(cursor), wiring.uninstall(cursor), file.exists()) == (True, True, False)

    own = {"version": 1, "hooks": {"stop": [{"command": "./mine.sh"}]}}
    file.write_text(json.dumps(own))
    assert (wiring.install(cursor), wiring.install(cursor), wiring.uninstall(cursor)) == (True, False, True)
    assert json.loads(file.read_text()) == own


@pytest.mark.parametrize(
    ("stops", "state"), [([], "running"), (["completed"], "finished"), (["aborted", "error"], "idle")]
)
def test_its_hooks_give_live_state(api, clock, stops, state):
    for event in [hook_event("beforeSubmitPrompt"), *(hook_event("stop", status=each) for each in stops)]:
        clock.advance(ms=5000)
        api.post("/hooks/cursor", json=essentials(event)).raise_for_status()
    [row] = api.get("/workspaces/-/sessions").json()["sessions"]
    assert (row["agent"], row["workspaceCwd"], row["state"]) == ("cursor", "/work/api", state)
    assert not row.get("hasTurnError")


def test_a_root_on_windows_is_spelt_as_there():
    assert essentials(hook_event("stop", workspace_roots=["/d:/work/api"]))["cwd"] == r"d:\work\api"


def test_no_text_login_or_address_is_kept_or_shown(cli, home, tmp_path, clock):
    put("cursorAuth/accessToken", SECRET, "ItemTable")
    window(chats=["k1"])
    chat()
    prompt("10:00", requestId="g1")
    answer("10:01", toolFormerData={"name": "read_file", "result": SECRET})
    event = json.dumps(hook_event("stop", status="completed", model="default", output_tokens=7)).encode()
    environment = os.environ | {"MINUTEBOOK_URL": unused_url()}
    subprocess.run([*PATIENT, "hook", "cursor"], input=b"\xef\xbb\xbf" + event, env=environment, check=True)
    clock.now = system_clock()
    before = cursor_database().read_bytes()
    shown = cli("usage", "--from", stamp("10:00")[:10], "--json")
    assert (shown.json["totals"]["output_tokens"], shown.json["totals"]["unpriced_requests"]) == (7, 1)
    assert cursor_database().read_bytes() == before
    ours = [file for file in tmp_path.rglob("*") if file.is_file() and "Cursor" not in file.parts]
    assert [file for file in ours if SECRET.encode() in file.read_bytes()] == []
    assert SECRET not in shown.stdout + shown.stderr


def test_a_subagent_stays_one_when_only_it_changes_and_one_without_a_chat_is_counted(cli):
    window(chats=["k1"])
    chat(subComposerIds=["sub", "task-call_a\nfc_b"])
    prompt("10:00")
    prompt("12:00", "sub")
    for number in range(20):
        put(f"other:{number}", 1)
    cli("sync")
    answer("12:01", "sub")
    prompt("13:00", "task-call_a\nfc_b")
    for orphan in ("task-toolu_1", ""):
        prompt("14:00", orphan)
    assert cli("sync", "--json").json["bad_lines"] == 2
    assert entries(cli) == {"/work/api": (1, 4)}


def test_a_fraction_a_zero_and_half_an_emoji_cost_nothing(cli):
    chat(name="Half \ud83d", lastUpdatedAt=ms("10:01") + 0.5)
    prompt("10:00", isSimulatedMsg=0)
    answer("10:01", startedAtMs=ms("10:01") + 0.5)
    synced = cli("sync", "--json").json
    assert (synced["recorded"], synced["bad_lines"]) == (2, 0)


def test_an_old_chat_that_goes_on_and_a_stray_message_are_no_check_on_this_month(cli):
    chat(began="2025-06-01T10:00Z")
    prompt(None)
    prompt("10:00")
    prompt(None, "stray")
    assert unread_days(cli, "2026-12") == []


def test_a_transcript_that_comes_before_its_chat_is_looked_at_again(cli, home):
    append(home / ".cursor/projects/work-api/agent-transcripts/k1/k1.jsonl", {"role": "user"})
    assert unread_days(cli, "2026-12")
    chat()
    assert unread_days(cli, "2026-12") == []
