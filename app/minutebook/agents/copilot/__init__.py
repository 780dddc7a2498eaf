"""GitHub Copilot CLI."""

import json
from pathlib import Path

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import Agent, FileKind, folder_in, root_named_by
from minutebook.agents.base.reader import Role
from minutebook.common import systems

_MEANINGS = {
    "SessionStart": hooks.OPEN,
    "UserPromptSubmit": hooks.START,
    "Notification/permission_prompt": hooks.PERMISSION,
    "Notification/elicitation_dialog": hooks.ASK,
    "Stop": hooks.DONE,
    "SessionEnd": hooks.CLOSE,
}


def _hooks_file(command: str) -> str:
    shell = "powershell" if systems.is_windows() else "bash"
    hook = {"type": "command", shell: command, "timeoutSec": _HOOKS.timeout}
    return json.dumps({"version": 1, "hooks": {event: [hook] for event in _HOOKS.events}}, indent=2) + "\n"


_HOOKS = hooks.Hooks(
    "hooks/minutebook.json",
    _MEANINGS,
    whole_file=_hooks_file,
    reports_approval=True,
    subagents_have_sessions=True,
)

AGENT = Agent(
    name="copilot",
    label="Copilot CLI",
    roots=lambda: [folder_in("COPILOT_HOME") or Path.home() / ".copilot"],
    folder_variables=("COPILOT_HOME",),
    pointed_to=root_named_by("COPILOT_HOME", ".copilot"),
    folders=("session-state",),
    kinds=(
        FileKind(Role.MAIN, r"session-state/[^/]+/events\.jsonl", f"{__name__}.events:CopilotReader"),
        FileKind(Role.MAIN, r"session-state/[^/.][^/]*\.jsonl", f"{__name__}.events:CopilotReader"),
        FileKind(Role.EXTRAS, r"session-state/[^/]+/workspace\.yaml", f"{__name__}.events:NameReader"),
    ),
    resume_with=("copilot", "--resume"),
    hooks=_HOOKS,
    records_turn_starts=True,
    is_named_if_absent=False,
)
