"""Where Claude Code keeps its files."""

from pathlib import Path

from minutebook.agents.base.agent import folder_in

NAME = "claude"


def roots() -> list[Path]:
    return [folder_in("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"]
