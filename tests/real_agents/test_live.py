"""What a user does at each agent's terminal, and what Minutebook then says."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from minutebook.common.clock import MINUTE, parse_instant, system_clock
from scripts.harness import MINUTEBOOK
from tests.real_agents.drivers import DRIVERS
from tests.real_agents.wire import INPUT_TOKENS, OUTPUT_TOKENS

NOT_WORKING = ("finished", "idle")


def only(*agents):
    return pytest.mark.parametrize("agent", agents)


# Pi and Cline ask for no approval by default, and have no hooks of ours.
those_that_ask = only(*(name for name, driver in DRIVERS.items() if driver.asks))


def ask(desk, command):
    desk.say(f"[run {command}]")
    desk.sees(desk.driver.asks)
    desk.reaches("waiting")


def totals(desk):
    desk.minutebook("sync", "--server")
    return desk.get("/reports/totals", days=2)["totals"]


def test_a_turn_its_tokens_escape_and_an_error(desk):
    desk.say("[slow 6]")
    desk.reaches("running")
    desk.reaches("finished")
    [row] = desk.rows()
    assert (row["agent"], row["project"]) == (desk.driver.name, "acme/api")
    desk.until(lambda: desk.get("/reports/usage")["rows"], "its tokens", within=10)
    used = desk.get("/reports/usage")["totals"]
    assert used["input_tokens"] + used["cache_read_tokens"] == INPUT_TOKENS * used["requests"]
    assert used["output_tokens"] == OUTPUT_TOKENS * used["requests"]

    desk.say("[slow 60]")
    desk.reaches("running")
    time.sleep(2)
    desk.interrupt()
    desk.reaches(*NOT_WORKING)
    desk.clear_prompt()

    before = desk.rows()[0]["updatedAt"]
    desk.say("[fail]")
    desk.sees("Mock failure")
    desk.until(lambda: desk.rows()[0]["updatedAt"] > before, "the turn's end", within=20)
    desk.reaches(*NOT_WORKING)


@those_that_ask
def test_an_approval_and_a_refusal(desk):
    ask(desk, "touch approved")
    desk.stays("waiting", seconds=4)
    assert "mayBeRunning" not in desk.rows()[0]
    desk.press("Enter")
    desk.reaches("finished")
    assert (desk.project / "approved").exists()

    for key in {desk.driver.deny_key, "Escape"}:
        ask(desk, "touch refused")
        desk.press(key, *desk.driver.confirm_keys)
        desk.reaches(*NOT_WORKING)
        desk.stays(*NOT_WORKING, seconds=4)
    assert not (desk.project / "refused").exists()


@only(*(name for name in DRIVERS if name != "pi"))
def test_a_subagent_keeps_its_parent_running(desk):
    desk.say("[agent]")
    desk.reaches("running")
    desk.stays("running", seconds=10)
    desk.reaches("finished", within=30)
    assert len(desk.get("/workspaces/-/sessions")["sessions"]) == 1


@only("claude", "qwen", "copilot")
def test_a_background_subagent_keeps_its_parent_running(desk):
    desk.say("[background]")
    desk.reaches("running")
    if desk.driver.name == "copilot":
        time.sleep(2)  # its `Stop` counts until the transcript has been read
    desk.stays("running", seconds=9 if desk.driver.name == "copilot" else 11)
    desk.reaches("finished", within=30)


@only("claude")
def test_a_background_subagent_keeps_its_parent_running_without_hooks(bare_desk):
    bare_desk.start_server()
    bare_desk.open(has_new_hooks=False)
    test_a_background_subagent_keeps_its_parent_running(bare_desk)


def test_a_long_tool_runs_once_it_is_approved_and_its_minutes_count_as_running(desk):
    if desk.driver.name == "cline":
        pytest.skip("Cline ends a command after 30 seconds.")
    prompted_at = system_clock()
    if desk.driver.asks:
        ask(desk, "touch begun; sleep 130")
        desk.press("Enter")
    else:
        desk.say("[run sleep 130]")
    desk.reaches("running", within=5)
    desk.stays("running", seconds=120)
    desk.reaches("finished", within=30)

    [row] = desk.rows()
    first, last = prompted_at // MINUTE, parse_instant(row["stateSince"]) // MINUTE
    found = totals(desk)
    assert found["running_minutes"] >= 1
    # The prompt or the end may fall on either side of a minute's edge.
    assert last - first - 1 <= found["active_minutes"] + found["running_minutes"] <= last - first + 1
    [lane] = desk.get("/reports/timeline", days=2)["lanes"][:1]
    assert [parse_instant(start) // MINUTE - first for start, _ in lane["acts"]] in ([0], [1])


@those_that_ask
def test_a_wait_and_its_refusal_outlive_the_server(desk):
    ask(desk, "touch refused")
    since = parse_instant(desk.rows()[0]["stateSince"])
    desk.stop_server()
    desk.start_server()
    desk.reaches("waiting", within=5)
    desk.stays("waiting", seconds=3)
    assert abs(parse_instant(desk.rows()[0]["stateSince"]) - since) < 2000

    desk.stop_server()
    desk.press("Escape", *desk.driver.confirm_keys)
    time.sleep(3)
    desk.minutebook("sync")
    desk.start_server()
    desk.stays("gone", *NOT_WORKING, seconds=3)
    desk.reaches(*NOT_WORKING, within=5)


@only("pi", "opencode", "opencode2", "kilo", "cline", "copilot")
def test_a_turn_shows_without_hooks_also_once_resumed(bare_desk):
    desk = bare_desk
    desk.start_server()
    command = None
    for _ in range(2):
        desk.open(command, has_new_hooks=False)
        if "in use" in desk.screen():
            desk.press("Enter")  # Copilot's lock has outlived its process
            time.sleep(3)
        desk.say("[slow 6]")
        desk.reaches("running")
        desk.reaches("finished")
        [row] = desk.get("/workspaces/-/sessions")["sessions"]
        command = row["resumeCommand"]
        desk.kill()
        time.sleep(1)  # for the terminal to go


@those_that_ask
def test_a_killed_agent_goes_and_is_idle_once_resumed(bare_desk):
    desk = bare_desk
    desk.install_hooks()
    desk.start_server()
    desk.open(f"{desk.driver.name} {desk.driver.without_daemon}")
    ask(desk, "touch never")
    [row] = desk.rows()
    desk.kill()
    desk.reaches("gone", within=5)
    desk.stop_server()
    desk.start_server()
    desk.stays("gone", seconds=3)

    desk.open(f"{row['resumeCommand']} {desk.driver.without_daemon}", has_new_hooks=False)
    desk.reaches("idle" if desk.driver.tells_of_opening else "gone")
    desk.say("[slow 4]")
    desk.reaches("running")
    desk.reaches("finished")
    assert desk.rows()[0]["sessionId"] == row["sessionId"]


@only("codex")
def test_a_wait_goes_on_in_the_daemon_and_ends_with_it(desk):
    ask(desk, "touch never")
    [row] = desk.rows()
    desk.kill()
    desk.stays("waiting", seconds=5)
    desk.open(row["resumeCommand"], has_new_hooks=False)
    desk.sees(desk.driver.asks)
    for process in desk.processes():
        if "app-server" in process.cmdline():
            process.kill()
    desk.reaches("gone", within=5)


@those_that_ask
@pytest.mark.parametrize("has_hooks", [True, False])
def test_sos_finds_the_agents_own_session(bare_desk, has_hooks):
    desk = bare_desk
    if has_hooks:
        desk.install_hooks()
    desk.start_server()
    desk.open(has_new_hooks=has_hooks)
    time.sleep(5)  # for the MCP server to start
    desk.say("[mcp sos]")
    if desk.driver.name == "copilot":
        desk.sees("Do you want to use this tool")
        desk.press("Enter")
    desk.sees("Done")
    rows = desk.get("/workspaces/-/sessions")["sessions"]
    assert [(row["agent"], row["displayName"]) for row in rows] == [(desk.driver.name, "Through MCP")]


@those_that_ask
def test_doctor_sees_the_hooks_and_uninstalling_leaves_no_trace(bare_desk):
    desk = bare_desk
    before = desk.files()
    desk.install_hooks()
    assert desk.files() != before
    desk.minutebook("hooks", "uninstall")
    assert desk.files() == before

    desk.install_hooks()
    desk.start_server()
    desk.open()
    desk.say("[slow 1]")
    desk.reaches("finished")
    report = json.loads(desk.minutebook("doctor", "--json"))
    [check] = [each for each in report["agents"] if each["agent"] == desk.driver.name]
    assert (check["hooks_wired"], check["hooks_problem"], check["unknown_types"]) == (True, None, {})
    assert check["last_hook_at"]


@only("opencode")
def test_an_upgrade_to_version_2_counts_nothing_twice(bare_desk):
    desk = bare_desk
    desk.start_server()
    requests = []
    for driver in (DRIVERS["opencode"], DRIVERS["opencode2"]):
        program = Path(os.environ["REAL_AGENTS"]).parent / driver.program
        desk.open(f"{program} {driver.without_daemon}", has_new_hooks=False)
        # After an upgrade, it shows what is new.
        desk.press("Escape")
        desk.clear_prompt()
        desk.say("[slow 3]")
        desk.until(lambda: "running" in desk.state(), "its turn")
        desk.until(lambda: "running" not in desk.state(), "its end")
        desk.kill()
        desk.minutebook("sync", "--server", "--full")
        requests.append(
            {row["key"]: row["requests"] for row in desk.get("/reports/usage", by="session")["rows"]}
        )
    before, after = requests
    assert (len(before), len(after)) == (1, 2)
    assert before.items() < after.items()
    assert desk.get("/reports/timesheet")["checks"] == []


@only("codex")
def test_its_limits_are_read_from_its_transcript(desk):
    desk.say("Hello")
    [limit] = desk.until(lambda: desk.get("/limits")["limits"], "a limit")
    assert (limit["agent"], limit["window_minutes"], limit["used_percent"]) == ("codex", 300, 42)


@only("claude")
def test_it_shows_the_status_line_that_setup_offers(bare_desk):
    desk = bare_desk
    subprocess.run([MINUTEBOOK, "setup"], input=b"n\ny\ny\nn\n", env=desk.environment, check=True)
    desk.start_server()
    desk.open()
    desk.press("Escape")  # it may offer another permission mode
    desk.sees(r"You 0m · \$0\.00")
    desk.say("[slow 3]")
    desk.sees(r"You [12]m · \$0\.\d\d")
