"""Where Claude Code keeps its files."""

from pathlib import Path

import platformdirs

from minutebook.agents.base.agent import folder_in
from minutebook.agents.base.settings import read_setting

NAME = "claude"
_DEFAULT_DAYS = 30


def roots() -> list[Path]:
    if chosen := folder_in("CLAUDE_CONFIG_DIR"):
        return [chosen]
    # Some releases of 2025 wrote to the second.
    config = folder_in("XDG_CONFIG_HOME") or Path.home() / ".config"
    return [Path.home() / ".claude", config / "claude"]


def desktop_sessions() -> list[Path]:
    """Claude Desktop gives each of its sessions a folder like `~/.claude`."""
    return sorted(_desktop().glob("*/*/*/.claude/projects"))


def _desktop() -> Path:
    return (
        platformdirs.user_config_path("Claude", appauthor=False, roaming=True) / "local-agent-mode-sessions"
    )


def keeps_days(root: Path) -> int | None:
    if root.is_relative_to(_desktop()):
        return None
    days = read_setting(root / "settings.json", "cleanupPeriodDays")
    return days if isinstance(days, int) and days > 0 else _DEFAULT_DAYS
