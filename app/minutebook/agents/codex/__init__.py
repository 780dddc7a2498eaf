"""Codex."""

import re
from pathlib import Path

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import Agent, FileKind, folder_in, root_named_by
from minutebook.agents.base.reader import Role

FOLDERS = ("sessions", "archived_sessions")
INDEX = "session_index.jsonl"


def _roots() -> list[Path]:
    return [folder_in("CODEX_HOME") or Path.home() / ".codex"]


_ROLLOUT = r"(archived_)?sessions/(.+/)?rollout-[^/]*\.jsonl"

AGENT = Agent(
    name="codex",
    label="Codex",
    roots=_roots,
    folder_variables=("CODEX_HOME",),
    pointed_to=root_named_by("CODEX_HOME", ".codex"),
    folders=FOLDERS,
    files=(INDEX,),
    kinds=(
        FileKind(Role.MAIN, _ROLLOUT, f"{__name__}.rollout:RolloutReader"),
        FileKind(Role.MAIN, _ROLLOUT + r"\.zst", f"{__name__}.rollout:CompressedRolloutReader"),
        FileKind(Role.EXTRAS, re.escape(INDEX), f"{__name__}.rollout:IndexReader"),
    ),
    resume_with=("codex", "resume"),
    hooks=hooks.Hooks(
        "hooks.json",
        {
            "SessionStart": hooks.OPEN,
            "UserPromptSubmit": hooks.START,
            "PermissionRequest": hooks.PERMISSION,
            "PostToolUse": hooks.TOOL,
            "Stop": hooks.DONE,
            "Interrupt": hooks.INTERRUPTED,
            "SessionEnd": hooks.CLOSE,
        },
        timeout=3,
        instant_tools=("apply_patch",),
        shell_tools=("Bash",),
        daemon_argument="app-server",
        session_variable="CODEX_THREAD_ID",
        approval="Codex runs them only after you approve them in its own interface.",
    ),
    records_turn_starts=True,
    mcp_session_key="threadId",
)
