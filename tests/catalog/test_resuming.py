"""A resume command names the agent's folder, unless it is the usual one."""

import shutil

import pytest

from minutebook.catalog.paging import resume_command
from minutebook.store.ledger.rows import SessionRow
from tests.support.needs import not_on_windows
from tests.support.transcripts import RECORDINGS

FOLDERS = [
    ("CLAUDE_CONFIG_DIR", "home/.claude", ""),
    ("CODEX_HOME", "home/.codex", ""),
    ("GEMINI_CLI_HOME", "home/.gemini", ".gemini"),
    ("QWEN_HOME", "home/.qwen", ""),
    ("QWEN_RUNTIME_DIR", "home/.qwen/projects", "projects"),
    ("COPILOT_HOME", "copilot/home/.copilot", ""),
    ("PI_CODING_AGENT_DIR", "pi/home/.pi/agent", ""),
    ("PI_CODING_AGENT_SESSION_DIR", "pi/home/.pi/agent/sessions", ""),
    ("CLINE_DATA_DIR", "cline/home/.cline/data", ""),
]


@pytest.mark.parametrize(("variable", "recorded", "below"), FOLDERS)
@not_on_windows
def test_the_variable_is_named_only_for_a_moved_folder(
    cli, home, clock, monkeypatch, variable, recorded, below
):
    def settings():
        cli("sync")
        commands = (row.get("resumeCommand") for row in cli("sessions", "--json").json["sessions"])
        return {
            command.partition("&& ")[2].rsplit(" ", 3)[0] if "=" in command else ""
            for command in commands
            if command
        }

    clock.advance(days=5)
    usual = home / recorded.partition("home/")[2]
    shutil.copytree(RECORDINGS / recorded, usual)
    assert settings() == {""}
    (home / "my work" / below).parent.mkdir(exist_ok=True)
    usual.rename(home / "my work" / below)
    monkeypatch.setenv(variable, str(home / "my work"))
    assert settings() == {f"{variable}='{home}/my work'"}


@pytest.mark.parametrize(
    ("pointer", "command"),
    [("LD_PRELOAD=/tmp/x.so", "cd /w && claude --resume s"), ("CLAUDE_CONFIG_DIR=/a\rb", None)],
)
def test_a_collector_cannot_put_anything_else_into_the_command(pointer, command):
    row = SessionRow.new("s", "/w", "claude", "laptop", "me", 0)
    row.pointer = pointer
    assert resume_command(row) == command
