"""Gemini CLI."""

import re
from pathlib import Path

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import Agent, FileKind, folder_in
from minutebook.agents.base.places import read_setting
from minutebook.agents.base.reader import Role

SHORT_ID_LENGTH = 8


def _roots() -> list[Path]:
    home = folder_in("GEMINI_CLI_HOME") or Path.home()
    # The second is where it writes from inside the macOS sandbox.
    return [home / ".gemini", home / ".cache/.gemini"]


def _pointed_to(root: Path, _: Path) -> tuple[str, Path] | None:
    home = root.parents[1] if root.match(".cache/.gemini") else root.parent
    return ("GEMINI_CLI_HOME", home) if root.name == ".gemini" and home != Path.home() else None


def _keeps_days(root: Path) -> int | None:
    """It deletes sessions after 30 days, unless `general.sessionRetention` says otherwise."""
    file = root / "settings.json"
    if read_setting(file, "general", "sessionRetention", "enabled") is False:
        return None
    age = re.fullmatch(r"(\d{1,6})([hdwm])", str(read_setting(file, "general", "sessionRetention", "maxAge")))
    return max(1, int(age[1]) * _HOURS_IN[age[2]] // 24) if age else 30


_HOURS_IN = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24}
_MAIN_FILE = r"tmp/[^/]+/chats/session-[^/]+"
_SUBAGENT_FILE = r"tmp/[^/]+/chats/[^/]+/[^/.][^/]*"

AGENT = Agent(
    name="gemini",
    label="Gemini CLI",
    roots=_roots,
    folder_variables=("GEMINI_CLI_HOME",),
    pointed_to=_pointed_to,
    folders=("tmp",),
    kinds=(
        FileKind(Role.MAIN, _MAIN_FILE + r"\.jsonl", f"{__name__}.reader:GeminiReader"),
        FileKind(Role.MAIN, _MAIN_FILE + r"\.json", f"{__name__}.reader:DocumentReader"),
        FileKind(Role.SUBAGENT, _SUBAGENT_FILE + r"\.jsonl", f"{__name__}.reader:GeminiReader"),
        FileKind(Role.SUBAGENT, _SUBAGENT_FILE + r"\.json", f"{__name__}.reader:DocumentReader"),
    ),
    keeps_days=_keeps_days,
    short_id_length=SHORT_ID_LENGTH,
    resume_with=("gemini", "--resume"),
    hooks=hooks.Hooks(
        "settings.json",
        {
            "SessionStart": hooks.OPEN,
            "BeforeAgent": hooks.START,
            "Notification/ToolPermission": hooks.PERMISSION,
            "AfterTool": hooks.TOOL,
            "AfterAgent": hooks.DONE,
            "SessionEnd": hooks.CLOSE,
        },
        timeout=5000,  # in milliseconds
        instant_tools=("edit", "ask_user", "exit_plan_mode"),
        shell_tools=("exec",),
        approval="Gemini CLI runs them only in folders that you trust.",
    ),
)
