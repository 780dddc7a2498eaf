"""Where Claude Code keeps its files."""

from pathlib import Path

from minutebook.agents.base.agent import folder_in

NAME = "claude"


def roots() -> list[Path]:
    if chosen := folder_in("CLAUDE_CONFIG_DIR"):
        return [chosen]
    # Some releases of 2025 wrote to the second.
    config = folder_in("XDG_CONFIG_HOME") or Path.home() / ".config"
    return [Path.home() / ".claude", config / "claude"]
