"""Cursor. Its editor's database has the work, and its hooks tell of live state and of tokens."""

import re
from pathlib import Path

from minutebook.agents.base import hooks, places
from minutebook.agents.base.agent import WRITE_AHEAD_LOG, Agent, FileKind
from minutebook.agents.base.reader import Role
from minutebook.config import paths

DATABASE = "globalStorage/state.vscdb"


def _own_folder() -> Path:
    return Path.home() / ".cursor"


def _more_paths() -> list[Path]:
    """The files of its CLI, and the one that our hook writes."""
    of_the_cli = [*_own_folder().glob("projects/*/agent-transcripts"), _own_folder() / "chats"]
    return [*filter(Path.is_dir, of_the_cli), paths.cursor_tokens_file()]


_TRANSCRIPT = r"agent-transcripts/([^/]+/)?[^/]+\.(jsonl|txt)"
_CLI_STORE = r"chats/[^/]+/[^/]+/store\.db"

AGENT = Agent(
    name="cursor",
    label="Cursor",
    roots=lambda: places.user_folders(["Cursor"]),
    files=(DATABASE,),
    more_paths=_more_paths,
    look_seconds=20,
    kinds=(
        FileKind(Role.MAIN, re.escape(DATABASE), f"{__name__}.chats:ChatReader", WRITE_AHEAD_LOG),
        FileKind(Role.MAIN, _TRANSCRIPT, f"{__name__}.other_files:CliReader"),
        FileKind(Role.MAIN, _CLI_STORE, f"{__name__}.other_files:CliReader", WRITE_AHEAD_LOG),
        FileKind(Role.EXTRAS, r"cursor-tokens\.jsonl", f"{__name__}.other_files:TokenReader"),
    ),
    hooks=hooks.Hooks(
        "hooks.json",
        # Its CLI drops the whole file for one event that it doesn't know. No event tells of a wait.
        {
            "sessionStart": hooks.OPEN,
            "beforeSubmitPrompt": hooks.START,
            "postToolUse": hooks.TOOL,
            "stop": hooks.DONE,
            "stop/aborted": hooks.INTERRUPTED,
            "stop/error": hooks.FAILED,
            "sessionEnd": hooks.CLOSE,
        },
        settings_folder=_own_folder,
        flat_version=1,
    ),
    is_named_if_absent=False,
)
