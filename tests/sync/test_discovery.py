"""Every folder that an agent writes to is read."""

import json
import os

import pytest

from minutebook.config import paths
from minutebook.sync import watching
from tests.support.needs import not_on_windows
from tests.support.posting import CHECKPOINTS
from tests.support.server import eventually, unused_url
from tests.support.transcripts import append, gemini, qwen, user

QWEN_FILE = "projects/p/chats/q1.jsonl"
CLAUDE_FILE = "projects/p/s1.jsonl"


def recorded(cli):
    return cli("sync", "--json").json["recorded"]


def configure(text):
    append(paths.config_file(), text.encode())


@pytest.mark.parametrize(
    ("variable", "file", "record"),
    [
        (None, ".cache/.gemini/tmp/api/chats/session-1-abcd1234.jsonl", gemini("user", "10:00")),
        ("XDG_CONFIG_HOME", f"moved/claude/{CLAUDE_FILE}", user("10:00")),
        ("QWEN_HOME", f"moved/{QWEN_FILE}", qwen("user", "10:00")),
        ("QWEN_RUNTIME_DIR", f"moved/{QWEN_FILE}", qwen("user", "10:00")),
    ],
)
def test_the_agents_own_folders_and_variables(cli, home, monkeypatch, variable, file, record):
    if variable:
        monkeypatch.setenv(variable, str(home / "moved"))
    append(home / file, record)
    assert recorded(cli) == 1


def test_qwens_setting_adds_a_folder_even_among_comments(cli, home):
    append(
        home / ".qwen/settings.json",
        b'{\n  // "runtimeOutputDir": "/old",\n  "advanced": {"runtimeOutputDir": "~/moved"}}',
    )
    append(home / "moved" / QWEN_FILE, qwen("user", "10:00"))
    append(home / ".qwen" / QWEN_FILE, qwen("user", "09:00"))
    assert recorded(cli) == 2


@pytest.mark.parametrize(
    ("agent", "variable", "file"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "moved/settings.json"),
        ("codex", "CODEX_HOME", "moved/hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", "moved/.gemini/settings.json"),
        ("qwen", "QWEN_HOME", "moved/settings.json"),
        ("qwen", "QWEN_RUNTIME_DIR", ".qwen/settings.json"),
    ],
)
def test_hooks_go_where_the_agent_reads_its_settings(cli, home, monkeypatch, agent, variable, file):
    monkeypatch.setenv(variable, str(home / "moved"))
    cli("hooks", "install", agent)
    assert "hooks" in json.loads((home / file).read_text())


@pytest.mark.parametrize("folder", ["~/second", "~/second/", "~/second/projects", "RELATIVE"])
@not_on_windows
def test_the_settings_add_folders_and_one_that_is_named_twice_is_read_once(cli, home, folder):
    folder = folder.replace("RELATIVE", os.path.relpath(home / "second", paths.config_file().parent))
    configure(f'[agents.claude]\nfolders = ["{folder}", "~/.claude", "~/link"]\n')
    append(home / "second" / CLAUDE_FILE, user("10:00"))
    append(home / ".claude" / CLAUDE_FILE, user("11:00"))
    (home / "link").symlink_to(home / "second")
    result = cli("sync", "--json").json
    assert (result["found"], result["recorded"], result["warnings"]) == (2, 2, [])


def test_a_folder_with_nothing_to_read_and_an_unknown_agent_are_named(cli, home):
    configure('[agents.claude]\nfolders = ["~/typo"]\n')
    assert "typo: This is in `agents.claude.folders`, and is not a folder" in cli("sync").stderr
    assert "is not a folder" in cli("doctor", "--url", unused_url()).stdout
    configure('[agents.cloud]\nfolders = ["~"]\n')
    assert "Unknown agent 'cloud'" in cli("sync", exits=1).stderr


@not_on_windows
def test_a_linked_folder_is_watched_by_its_real_path(serve, home, tmp_path, monkeypatch):
    watched, awatch = [], watching.watchfiles.awatch
    monkeypatch.setattr(
        watching.watchfiles, "awatch", lambda *paths, **rest: watched.extend(paths) or awatch(*paths, **rest)
    )
    path = append(tmp_path / "disk" / CLAUDE_FILE, user("10:00"))
    (home / ".claude").symlink_to(tmp_path / "disk")
    api = serve(syncs=True)
    for count, time in enumerate(["10:01", "10:02", "10:03"], 2):
        append(path, user(time))
        eventually(lambda count=count: api.get("/sessions/s1").json().get("active_minutes") == count)
    assert watched == [tmp_path / "disk/projects"]
    [checkpoint] = api.get(CHECKPOINTS).json()["checkpoints"]
    assert checkpoint["path"] == str(home / ".claude" / CLAUDE_FILE)
