"""OpenCode 1 and 2, and its forks. The database shows all but a wait, which a plugin tells of."""

import json
import os
from pathlib import Path

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import WRITE_AHEAD_LOG, Agent, FileKind, folder_in
from minutebook.agents.base.reader import Role

_MEANINGS = {
    "busy": hooks.START,
    "permission.asked": hooks.PERMISSION,
    "question.asked": hooks.ASK,
    "answered": hooks.TOOL,
    "idle": hooks.DONE,
    "failed": hooks.FAILED,
    "aborted": hooks.INTERRUPTED,
}


def like_opencode(name: str, label: str) -> Agent:
    database = f"{name}.db"
    variable = f"{name.upper()}_DB"

    def root() -> Path:
        # It uses these folders on every system.
        return (folder_in("XDG_DATA_HOME") or Path.home() / ".local/share") / name

    def named_database() -> list[Path]:
        named = os.environ.get(variable, "")
        return [root() / named] if named not in ("", ":memory:") else []

    def pointed_to(folder: Path, file: Path) -> tuple[str, Path] | None:
        if file.name != database or folder.name != name:
            return variable, file
        return None if folder == Path.home() / ".local/share" / name else ("XDG_DATA_HOME", folder.parent)

    def unread_folders(folder: Path) -> list[Path]:
        """The JSON files of the releases before the database, until a later one has taken them in."""
        return [] if (folder / database).exists() else [folder / "storage/message"]

    return Agent(
        name=name,
        label=label,
        roots=lambda: [root()],
        folder_variables=(variable, "XDG_DATA_HOME"),
        pointed_to=pointed_to,
        # Each other release channel has a database of its own.
        files=(database, f"{name}-*.db"),
        more_paths=named_database,
        kinds=(FileKind(Role.MAIN, r"[^/]+", f"{__name__}.reader:OpenCodeReader", WRITE_AHEAD_LOG),),
        unread_folders=unread_folders,
        resume_with=(name, "--session"),
        hooks=hooks.Hooks(
            "plugins/minutebook.js",
            _MEANINGS,
            settings_folder=lambda: (folder_in("XDG_CONFIG_HOME") or Path.home() / ".config") / name,
            whole_file=_plugin,
            windows_shell="cmd",
            reports_approval=True,
        ),
        records_turn_starts=True,
        is_named_if_absent=False,
    )


def _plugin(command: str) -> str:
    source = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
    return source.replace('"minutebook hook opencode"', json.dumps(command))


AGENT = like_opencode("opencode", "OpenCode")
