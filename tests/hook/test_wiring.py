import json
import os
import shlex

import pytest

from minutebook.agents import AGENTS
from minutebook.hook import wiring
from tests.support.server import unused_url

THEIRS = {
    "theme": "dunkel ☾",
    "hooks": {
        "Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "other hook claude"}]}],
        "Odd": [],
    },
}


@pytest.fixture
def file(home):
    (home / ".claude").mkdir()
    return home / ".claude/settings.json"


@pytest.mark.parametrize("name", AGENTS)
def test_each_agent_gets_an_absolute_command_and_its_own_unit_of_time(cli, name):
    cli("hooks", "install", name)
    hooks = json.loads(wiring.settings_file(AGENTS[name]).read_text())["hooks"]
    (hook,) = hooks["SessionStart"][0]["hooks"]
    program, *arguments = shlex.split(hook["command"])
    assert (os.path.isabs(program), os.access(program, os.X_OK), arguments) == (True, True, ["hook", name])
    assert (hook["timeout"] >= 1000) == (name == "gemini")


def test_it_tells_of_the_approvals_that_agents_ask_for(cli):
    said = cli("hooks", "install", "codex", "gemini").stdout
    assert "approve" in said
    assert "trust" in said


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_it_is_repeatable_and_uninstall_gives_back_what_was_there(cli, file, encoding):
    original = json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    file.write_text(original, encoding=encoding, newline="\r\n")
    assert [each["agent"] for each in cli("hooks", "install", "--json").json["agents"]] == ["claude"]
    installed = file.read_text()
    assert json.loads(installed)["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert "Already installed" in cli("hooks", "install").stdout
    assert file.read_text() == installed
    cli("hooks", "uninstall")
    assert file.read_text() == original
    assert os.listdir(file.parent) == ["settings.json"]


def test_a_moved_command_is_replaced_in_place(cli, file):
    file.write_text(
        json.dumps({"hooks": {"Stop": [{"hooks": [{"command": "'/old place/minutebook' hook claude"}]}]}})
    )
    assert "which is gone" in cli("doctor", "--url", unused_url()).stdout
    cli("hooks", "install")
    assert json.loads(file.read_text())["hooks"]["Stop"] == [
        {"hooks": [{"command": wiring.command(AGENTS["claude"])}]}
    ]


def test_a_link_stays_a_link_and_keeps_its_mode(cli, file, home):
    (home / "dotfile.json").write_text("{}")
    (home / "dotfile.json").chmod(0o600)
    file.symlink_to(home / "dotfile.json")
    cli("hooks", "install")
    assert (file.is_symlink(), file.stat().st_mode & 0o777, "hook claude" in file.read_text()) == (
        True,
        0o600,
        True,
    )


@pytest.mark.parametrize(
    "content",
    [
        b'{"a": 1,}',
        b"// note\n{}",
        b"[]",
        b'{"hooks": {"Stop": 1}}',
        b'{"a": 1, "a": 2}',
        "{}".encode("utf-16"),
    ],
)
def test_a_file_that_does_not_parse_is_left_alone_and_the_others_are_done(cli, file, content):
    file.write_bytes(content)
    result = cli("hooks", "install", "claude", "qwen", exits=1)
    assert f"{file} doesn't parse" in result.stderr
    assert file.read_bytes() == content
    assert "Qwen Code: Installed" in result.stdout


@pytest.mark.parametrize(
    "command", ["A=/b/minutebook minutebook hook claude", "minutebook hook claude; beep"]
)
@pytest.mark.parametrize("action", ["install", "uninstall"])
def test_a_command_that_the_user_added_to_is_left_as_it_is(cli, file, command, action):
    own = [{"hooks": [{"command": command}]}]
    file.write_text(json.dumps({"hooks": {"Stop": own}}))
    assert "Your own command for Stop" in cli("hooks", action, "claude").stderr
    assert json.loads(file.read_text())["hooks"]["Stop"] == own
