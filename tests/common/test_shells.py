import json
import re
from pathlib import Path

import pytest

import minutebook
from minutebook.agents import AGENTS
from minutebook.catalog.paging import resume_command
from minutebook.common import shells, systems
from minutebook.hook import wiring
from minutebook.store.ledger.rows import SessionRow

PLAIN = r"C:\Users\ana\.local\bin\minutebook.exe"
SPACED = r"C:\Users\Ana O'Neil\.local\bin\minutebook.exe"
IN_POWERSHELL = r"& 'C:\Users\Ana O''Neil\.local\bin\minutebook.exe'"


def test_only_one_module_asks_which_system_this_is():
    package = Path(minutebook.__file__).parent
    asking = [
        path.name
        for path in package.rglob("*.py")
        if re.search(r"sys\.platform|os\.name\b", path.read_text("utf-8"))
    ]
    assert asking == ["systems.py"]


@pytest.mark.parametrize("shell", ["sh", "powershell", "cmd"])
def test_a_commands_program_can_be_read_back(shell):
    program = "/opt/Ana O'Neil/minutebook" if shell == "sh" else SPACED
    assert shells.program_of(shells.join([program, "hook", "claude"], shell)) == program


@pytest.mark.parametrize(
    ("agent", "program", "written"),
    [
        ("claude", PLAIN, {"command": "C:/Users/ana/.local/bin/minutebook.exe hook claude"}),
        ("claude", SPACED, {"command": f"{IN_POWERSHELL} hook claude", "shell": "powershell"}),
        ("qwen", SPACED, {"command": f"{IN_POWERSHELL} hook qwen", "shell": "powershell"}),
        ("codex", SPACED, {"command": f"{IN_POWERSHELL} hook codex"}),
        ("gemini", SPACED, {"command": f"{IN_POWERSHELL} hook gemini"}),
        ("copilot", SPACED, {"powershell": f"{IN_POWERSHELL} hook copilot"}),
        ("opencode", SPACED, f'"{SPACED}" hook opencode'),
    ],
)
def test_a_hook_on_windows_is_written_for_its_agents_shell_and_can_be_removed(
    monkeypatch, agent, program, written
):
    monkeypatch.setattr(systems, "is_windows", lambda: True)
    monkeypatch.setattr(wiring, "full_command", lambda: [program])
    agent = AGENTS[agent]
    assert wiring.install(agent)
    text = wiring.settings_file(agent).read_text("utf-8")
    if isinstance(written, str):
        assert json.dumps(written) in text
    else:
        [first] = json.loads(text)["hooks"]["SessionStart"]
        [hook] = first.get("hooks", [first])
        assert {name: hook[name] for name in hook.keys() - {"type", "timeout", "timeoutSec"}} == written
    assert (wiring.install(agent), wiring.edited(agent), wiring.uninstall(agent)) == (False, [], True)
    assert not wiring.settings_file(agent).exists()


def test_a_session_from_windows_resumes_in_powershell_on_any_server():
    row = SessionRow.new("s1", "C:\\Work\\Ana\u2019s $api", "claude", "laptop", "me", 0)
    row.pointer = r"CLAUDE_CONFIG_DIR=D:\claude"
    assert resume_command(row) == (
        "cd -LiteralPath 'C:\\Work\\Ana\u2019\u2019s $api' -ErrorAction Stop; "
        r"$env:CLAUDE_CONFIG_DIR = 'D:\claude'; claude --resume s1"
    )
