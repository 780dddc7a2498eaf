"""Claude Code."""

import re

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import Agent, FileKind, root_named_by
from minutebook.agents.base.reader import Role
from minutebook.agents.claude.status import (
    NAME,
    ClaudeParent,
    StatusFiles,
    desktop_sessions,
    keeps_days,
    roots,
)

_SUBAGENT_FILE = r"projects/[^/]+/(agent-[^/]+|[^/]+/subagents/.+)\.jsonl"
_ORPHANED_FILE = r"projects/[^/]+/[^/.][^/]*\.orphaned-[^/]*\.jsonl"
_MAIN_FILE = r"projects/[^/]+/[^/.][^/]*\.jsonl"

AGENT = Agent(
    name=NAME,
    label="Claude Code",
    roots=roots,
    folder_variables=("CLAUDE_CONFIG_DIR",),
    pointed_to=root_named_by("CLAUDE_CONFIG_DIR", ".claude"),
    folders=("projects",),
    more_paths=desktop_sessions,
    kinds=(
        FileKind(Role.SUBAGENT, _SUBAGENT_FILE, f"{__name__}.transcript:ClaudeReader"),
        FileKind(Role.SUPERSEDED, _ORPHANED_FILE, f"{__name__}.transcript:ClaudeReader"),
        FileKind(Role.MAIN, _MAIN_FILE, f"{__name__}.transcript:ClaudeReader"),
    ),
    keeps_days=keeps_days,
    resume_with=("claude", "--resume"),
    hooks=hooks.Hooks(
        "settings.json",
        {
            "SessionStart": hooks.OPEN,
            "UserPromptSubmit": hooks.START,
            "PermissionRequest": hooks.PERMISSION,
            "PostToolUse": hooks.TOOL,
            "PostToolUseFailure": hooks.TOOL,
            "Stop": hooks.DONE,
            "StopFailure": hooks.FAILED,
            "Notification/idle_prompt": hooks.IDLE,
            "SessionEnd": hooks.CLOSE,
        },
        takes_status_line=True,
        takes_shell=True,
        question_tool="AskUserQuestion",
        instant_tools=("Edit", "Write", "Read", "NotebookEdit", "ExitPlanMode"),
        others_transcripts=re.compile(r"[/\\](workspaceStorage|globalStorage|\.cursor[/\\]projects)[/\\]"),
    ),
    status_source=StatusFiles,
    parent_session=ClaudeParent,
)
