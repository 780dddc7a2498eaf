"""Cline."""

from pathlib import Path

from minutebook.agents.base import places
from minutebook.agents.base.agent import Agent, FileKind, folder_in
from minutebook.agents.base.reader import Role


def _roots() -> list[Path]:
    return [folder_in("CLINE_DATA_DIR") or (folder_in("CLINE_DIR") or Path.home() / ".cline") / "data"]


def _older_tasks(root: Path) -> list[Path]:
    """Those of its releases before version 3, which its extension kept in the editor's folder."""
    editors = [
        *places.user_folders(["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"]),
        *places.remote_user_folders(["vscode-server"]),
    ]
    in_editors = [user / "globalStorage/saoudrizwan.claude-dev/tasks" for user in editors]
    return [root / "tasks", *(in_editors if root in _roots() else ())]


def _session_folders() -> list[Path]:
    return list(filter(None, [folder_in("CLINE_SESSION_DATA_DIR")]))


def _pointed_to(root: Path, place: Path) -> tuple[str, Path] | None:
    if place in _session_folders():
        return "CLINE_SESSION_DATA_DIR", place
    return None if root == Path.home() / ".cline/data" else ("CLINE_DATA_DIR", root)


AGENT = Agent(
    name="cline",
    label="Cline",
    roots=_roots,
    folder_variables=("CLINE_SESSION_DATA_DIR", "CLINE_DATA_DIR", "CLINE_DIR"),
    pointed_to=_pointed_to,
    folders=("sessions",),
    more_paths=_session_folders,
    kinds=(
        FileKind(
            Role.MAIN,
            r"[^/]+/([^/]+)/\1\.messages\.json",
            f"{__name__}.reader:ClineReader",
            (".messages.json", ".json"),
        ),
        FileKind(
            Role.SUBAGENT,
            r"[^/]+/[^/]+/[^/.][^/]*\.messages\.json",
            f"{__name__}.reader:ClineReader",
        ),
    ),
    unread_folders=_older_tasks,
    resume_with=("cline", "--id"),
    records_turn_starts=True,
    is_named_if_absent=False,
)
