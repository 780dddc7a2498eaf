"""Copilot Chat."""

from pathlib import Path

from minutebook.agents.base import places
from minutebook.agents.base.agent import Agent, FileKind
from minutebook.agents.base.reader import Role


def _roots() -> list[Path]:
    remotes = places.remote_user_folders(["vscode-server", "vscode-server-insiders"])
    return [*places.user_folders(["Code", "Code - Insiders", "VSCodium"]), *remotes]


_FILE = r".+Sessions/[^/.][^/]*\.json"

AGENT = Agent(
    name="copilot-chat",
    label="Copilot Chat",
    roots=_roots,
    folders=("globalStorage/emptyWindowChatSessions", "workspaceStorage/*/chatSessions"),
    kinds=(
        FileKind(Role.MAIN, _FILE + "l", f"{__name__}.reader:ChatReader"),
        FileKind(Role.MAIN, _FILE, f"{__name__}.reader:ChatDocumentReader"),
    ),
    is_named_if_absent=False,
)
