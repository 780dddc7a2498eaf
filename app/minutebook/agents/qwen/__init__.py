"""Qwen Code. Its `sessions` folder holds secrets, and is never read."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import Agent, FileKind, folder_in
from minutebook.agents.base.reader import Role

# The settings may have comments, so they can't be read as JSON.
_OUTPUT_SETTING = re.compile(r'^(?!\s*//).*"runtimeOutputDir"\s*:\s*("(?:[^"\\]|\\.)*")', re.MULTILINE)


def _roots() -> list[Path]:
    """Its folders. The last two move only the transcripts, and earlier ones stay where they were."""
    home = folder_in("QWEN_HOME") or Path.home() / ".qwen"
    moved = folder_in("QWEN_RUNTIME_DIR"), _folder_in_settings(home / "settings.json")
    return [home, *(folder for folder in moved if folder)]


def _pointed_to(root: Path, _: Path) -> tuple[str, Path] | None:
    if root == Path.home() / ".qwen":
        return None
    is_home = root == folder_in("QWEN_HOME") or (root / "settings.json").exists()
    return "QWEN_HOME" if is_home else "QWEN_RUNTIME_DIR", root


def _folder_in_settings(settings: Path) -> Path | None:
    """`advanced.runtimeOutputDir`. A relative one lies in each project, where it can't be found."""
    with suppress(OSError, ValueError, msgspec.DecodeError):
        if found := _OUTPUT_SETTING.search(settings.read_text(encoding="utf-8-sig")):
            folder = os.path.expanduser(os.path.expandvars(msgspec.json.decode(found[1])))
            return Path(folder) if os.path.isabs(folder) else None
    return None


_MAIN_FILE = r"projects/[^/]+/chats/(archive/)?[^/.][^/]*(?<!\.ledger)\.jsonl"
_SUBAGENT_FILE = r"projects/[^/]+/subagents/[^/]+/[^/.][^/]*\.jsonl"


AGENT = Agent(
    name="qwen",
    label="Qwen Code",
    roots=_roots,
    folder_variables=("QWEN_HOME", "QWEN_RUNTIME_DIR"),
    pointed_to=_pointed_to,
    folders=("projects",),
    kinds=(
        FileKind(Role.MAIN, _MAIN_FILE, f"{__name__}.reader:QwenReader"),
        FileKind(Role.SUBAGENT, _SUBAGENT_FILE, f"{__name__}.reader:QwenReader"),
    ),
    resume_with=("qwen", "--resume"),
    hooks=hooks.Hooks(
        "settings.json",
        {
            "SessionStart": hooks.OPEN,
            "UserPromptSubmit": hooks.START,
            "PermissionRequest": hooks.PERMISSION,
            "PreToolUse": hooks.TOOL,
            "PostToolUse": hooks.TOOL,
            "PostToolUseFailure": hooks.TOOL,
            "Stop": hooks.DONE,
            "StopFailure": hooks.FAILED,
            "Notification/idle_prompt": hooks.IDLE,
            "SessionEnd": hooks.CLOSE,
        },
        # Older releases take any timeout for milliseconds, and newer ones only from 1,000 on.
        timeout=5000,
        takes_shell=True,
        question_tool="ask_user_question",
        reports_approval=True,
        has_false_starts=True,
    ),
)
