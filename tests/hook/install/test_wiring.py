import json
import os
import shlex

import pytest

from minutebook.agents import AGENTS
from minutebook.hook import trail_files, wiring
from tests.support.needs import not_on_windows
from tests.support.server import unused_url
from tests.support.transcripts import append, claude_file, last_answer, user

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


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "qwen"])
@not_on_windows
def test_each_agent_gets_an_absolute_command_and_its_own_unit_of_time(cli, name):
    cli("hooks", "install", name)
    hooks = json.loads(wiring.settings_file(AGENTS[name]).read_text())["hooks"]
    (hook,) = hooks["SessionStart"][0]["hooks"]
    program, *arguments = shlex.split(hook["command"])
    assert (os.path.isabs(program), os.access(program, os.X_OK), arguments) == (True, True, ["hook", name])
    assert (hook["timeout"] >= 1000) == (name in ("gemini", "qwen"))


def test_install_tells_of_the_approvals_that_agents_ask_for(cli):
    said = cli("hooks", "install", "codex", "gemini").stdout
    assert "approve" in said
    assert "trust" in said


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_install_is_repeatable_and_uninstall_gives_back_what_was_there(cli, file, encoding):
    original = json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    file.write_text(original, encoding=encoding, newline="\r\n")
    assert [each["agent"] for each in cli("hooks", "install", "--json").json["agents"]] == ["claude"]
    installed = file.read_bytes()
    assert json.loads(installed)["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert "Already installed" in cli("hooks", "install").stdout
    assert file.read_bytes() == installed
    cli("hooks", "uninstall")
    assert file.read_text(encoding="utf-8") == original
    assert os.listdir(file.parent) == ["settings.json"]


def test_a_moved_command_is_replaced_in_place(cli, file):
    file.write_text(
        json.dumps({"hooks": {"Stop": [{"hooks": [{"command": "'/old place/minutebook' hook claude"}]}]}})
    )
    assert "which is gone" in cli("doctor", "--url", unused_url()).stdout
    cli("hooks", "install")
    (group,) = json.loads(file.read_text())["hooks"]["Stop"]
    assert [hook["command"] for hook in group["hooks"]] == [wiring.command(AGENTS["claude"])]


@not_on_windows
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


def check_of(cli, name):
    report = cli("doctor", "--json", "--url", unused_url()).json
    return next(each for each in report["agents"] if each["agent"] == name)


def test_a_timeout_of_five_milliseconds_is_flagged_and_repaired(cli):
    cli("hooks", "install", "qwen")
    file = wiring.settings_file(AGENTS["qwen"])
    right = file.read_text()
    file.write_text(right.replace("5000", "5"))
    assert "They differ" in check_of(cli, "qwen")["hooks_problem"]
    cli("hooks", "install", "qwen")
    assert file.read_text() == right


@pytest.mark.parametrize("members", ["", '"url": "http://x/*y*/" /* mine */'])
def test_a_file_with_comments_gets_text_to_paste_which_then_counts_as_installed(cli, members):
    file = wiring.settings_file(AGENTS["gemini"])
    file.parent.mkdir()
    rest = f"\n\t// my settings\n\t{members}\n}}\n"
    file.write_text("{" + rest)
    advice, _, to_paste = cli("hooks", "install", "gemini", exits=1).stderr.partition("\n")
    assert "after its opening brace" in advice
    assert file.read_text() == "{" + rest
    file.write_text("{" + to_paste + rest)
    assert "Already installed" in cli("hooks", "install", "gemini").stdout
    assert check_of(cli, "gemini")["hooks_wired"]
    assert "by hand" in cli("hooks", "uninstall", "gemini", exits=1).stderr


def test_uninstalling_removes_a_file_that_was_made_and_no_other(cli, file):
    file.write_text("{}\n")
    cli("hooks", "install", "claude", "codex")
    cli("hooks", "uninstall")
    assert file.read_text() == "{}\n"
    assert not wiring.settings_file(AGENTS["codex"]).exists()


@not_on_windows
def test_doctor_flags_work_that_came_without_a_hook(cli, stand_in):
    cli("hooks", "install", "claude")
    append(claude_file(), user("10:00"), last_answer("10:01"))
    assert check_of(cli, "claude")["hooks_problem"] is None
    os.utime(wiring.settings_file(AGENTS["claude"]), (0, 0))
    assert (
        "worked at 2026-12-25T10:01:00.000Z, but none has ever come"
        in check_of(cli, "claude")["hooks_problem"]
    )
    stand_in("claude").hook("SessionStart")
    check = check_of(cli, "claude")
    assert (check["hooks_problem"], bool(check["last_hook_at"])) == (None, True)
    os.utime(trail_files.last_hook_file("claude"), (86_400, 86_400))
    assert "the last came at 1970-01-02" in check_of(cli, "claude")["hooks_problem"]
