"""Copilot's hooks and OpenCode's plugin."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from minutebook.agents import AGENTS
from minutebook.hook.install import wiring
from minutebook.hook.send import essentials
from tests.support.needs import need
from tests.support.transcripts import RECORDINGS, append

both = pytest.mark.parametrize("name", ["copilot", "opencode"])


@both
def test_the_file_comes_is_seen_by_doctor_and_goes(cli, name):
    AGENTS[name].main_root().mkdir(parents=True)
    assert [cli("hooks", "install", "--json").json["agents"][0]["changed"] for _ in range(2)] == [True, False]
    [check] = [each for each in cli("doctor", "--json").json["agents"] if each["agent"] == name]
    assert check["hooks_wired"]
    cli("hooks", "uninstall")
    assert not wiring.settings_file(AGENTS[name]).exists()


@both
def test_a_file_of_the_users_with_that_name_is_left_alone(cli, name):
    file = append(wiring.settings_file(AGENTS[name]), b"mine")
    assert "left alone" in cli("hooks", "install", name, exits=1).stderr
    cli("hooks", "uninstall", name)
    assert file.read_text() == "mine"


def test_copilots_recorded_hooks_show_its_waits_and_no_subagent_as_a_session(api, clock):
    clock.advance(days=1, minutes=125)
    states = []
    for line in (RECORDINGS / "copilot/hooks.jsonl").read_text().splitlines():
        api.post("/hooks/copilot", json=essentials(json.loads(line))).raise_for_status()
        rows = api.get("/workspaces/-/sessions/live-state").json()["sessions"]
        assert {row["sessionId"][:4] for row in rows} <= {"c761", "6e77", "e400"}
        states += [(row["isWaitingForPermission"], row["isWaitingForUserQuestion"]) for row in rows]
    assert {(True, False), (False, True)} < set(states)
    assert rows == []


def test_the_plugin_tells_of_opencodes_recorded_events_and_sends_no_text(tmp_path):
    need(shutil.which("node"), "Node.js")
    log = tmp_path / "sent"
    record = f"import sys; open({str(log)!r}, 'a').write(sys.stdin.read() + chr(10))"
    plugin = AGENTS["opencode"].hooks.whole_file(shlex.join([sys.executable, "-S", "-c", record]))
    (tmp_path / "plugin.mjs").write_text(plugin)
    script = """
        const { event } = await (await import("./plugin.mjs")).Minutebook({ directory: "/work" });
        const lines = (await import("node:fs")).readFileSync(0, "utf8").trim().split("\\n");
        for (const line of lines) await event({ event: JSON.parse(line) });
    """
    events = (RECORDINGS / "opencode/events.jsonl").read_bytes()
    subprocess.run(["node", "--input-type=module", "-e", script], input=events, cwd=tmp_path, check=True)
    sent = [json.loads(line) for line in log.read_text().splitlines()]
    assert {key for each in sent for key in each} == {"hook_event_name", "session_id", "cwd"}
    assert " ".join(each["hook_event_name"] for each in sent) == (
        "busy idle " + "busy permission.asked answered idle " * 2 + "busy question.asked answered idle "
        "busy idle busy aborted busy failed busy idle busy idle busy idle"
    )
