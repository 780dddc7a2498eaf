"""Copilot's hooks and OpenCode's plugin."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from minutebook.agents import AGENTS
from minutebook.hook import wiring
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


def told(tmp_path, script, recording):
    """The events that OpenCode's plugin sends, when this script feeds it a recording. They have no text."""
    need(shutil.which("node"), "Node.js")
    log = tmp_path / "sent"
    record = f"import sys; open({str(log)!r}, 'a').write(sys.stdin.read() + chr(10))"
    plugin = AGENTS["opencode"].hooks.whole_file(shlex.join([sys.executable, "-S", "-c", record]))
    (tmp_path / "plugin.mjs").write_text(plugin)
    events = (RECORDINGS / "opencode" / recording).read_bytes()
    subprocess.run(["node", "--input-type=module", "-e", script], input=events, cwd=tmp_path, check=True)
    sent = [json.loads(line) for line in log.read_text().splitlines()]
    assert {key for each in sent for key in each} == {"hook_event_name", "session_id", "cwd"}
    return " ".join(each["hook_event_name"] for each in sent)


def test_the_plugin_tells_of_opencodes_recorded_events(tmp_path):
    script = """
        const { event } = await (await import("./plugin.mjs")).Minutebook({ directory: "/work" });
        const lines = (await import("node:fs")).readFileSync(0, "utf8").trim().split("\\n");
        for (const line of lines) await event({ event: JSON.parse(line) });
    """
    assert told(tmp_path, script, "events.jsonl") == (
        "busy idle " + "busy permission.asked answered idle " * 2 + "busy question.asked answered idle "
        "busy idle busy aborted busy failed busy idle busy idle busy idle"
    )


def test_the_plugin_tells_of_version_2s_recorded_events_once_among_several_folders(tmp_path):
    script = """
        const lines = (await import("node:fs")).readFileSync(0, "utf8").trim().split("\\n");
        const events = lines.map((line) => JSON.parse(line));
        const created = (id) => events.find((each) => each.data.sessionID === id);
        const session = { get: async ({ sessionID }) => ({ id: sessionID, ...created(sessionID).data }) };
        const event = { subscribe: async function* () { yield* events; } };
        const plugin = (await import("./plugin.mjs")).default;
        for (const directory of ["/home/dev/proj", "/other"])
            plugin.setup({ location: { directory }, event, session });
    """
    assert told(tmp_path, script, "events-2.jsonl") == (
        "busy permission.asked answered idle busy permission.asked answered aborted "
        "busy aborted busy failed busy idle busy idle busy idle"
    )


def test_doctor_asks_to_install_an_earlier_releases_plugin_again(cli):
    def problem():
        [check] = [each for each in cli("doctor", "--json").json["agents"] if each["agent"] == "opencode"]
        return check["hooks_problem"]

    cli("hooks", "install", "opencode")
    file = wiring.settings_file(AGENTS["opencode"])
    assert problem() is None
    file.write_text(file.read_text().partition("export default")[0])
    assert "hooks install opencode" in problem()
    cli("hooks", "install", "opencode")
    assert problem() is None
