"""OpenCode. Its database shows all but a wait for permission, which a small plugin tells of."""

import json
import os
import re
from pathlib import Path

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import Agent, FileKind, folder_in
from minutebook.agents.base.reader import Role
from minutebook.agents.opencode.reader import OpenCodeReader


def _roots() -> list[Path]:
    # It uses these folders on every system.
    return [(folder_in("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"]


def _settings_folder() -> Path:
    return (folder_in("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"


def _other_databases() -> list[Path]:
    """The databases of the other release channels, and one that a variable names."""
    [root] = _roots()
    named = os.environ.get("OPENCODE_DB", "")
    return [*root.glob("opencode-*.db"), *([root / named] if named not in ("", ":memory:") else [])]


def _plugin(command: str) -> str:
    source = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
    return source.replace('"minutebook hook opencode"', json.dumps(command))


AGENT = Agent(
    name="opencode",
    label="OpenCode",
    roots=_roots,
    folder_variables=("OPENCODE_DB",),
    files=("opencode.db",),
    more_paths=_other_databases,
    kinds=(FileKind(Role.MAIN, re.compile(r"[^/]+"), OpenCodeReader, journal_suffix="-wal"),),
    resume_with=("opencode", "--session"),
    hooks=hooks.Hooks(
        "plugins/minutebook.js",
        {
            "busy": hooks.START,
            "permission.asked": hooks.PERMISSION,
            "question.asked": hooks.ASK,
            "answered": hooks.TOOL,
            "idle": hooks.DONE,
            "failed": hooks.FAILED,
            "aborted": hooks.INTERRUPTED,
        },
        settings_folder=_settings_folder,
        whole_file=_plugin,
        reports_approval=True,
    ),
    records_turn_starts=True,
    is_named_if_absent=False,
)
