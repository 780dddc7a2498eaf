"""Pi."""

import os
import re
from pathlib import Path

from minutebook.agents.base.agent import Agent, FileKind, folder_in
from minutebook.agents.base.places import read_setting
from minutebook.agents.base.reader import Role

SESSION_FOLDER = re.compile(r"\d{4}-\d\d-\d\dT[^_/]+_(?P<id>[^/]+)")


def _roots() -> list[Path]:
    return [folder_in("PI_CODING_AGENT_DIR") or Path.home() / ".pi/agent"]


def _session_folders() -> list[Path]:
    """The folders that settings name.

    A relative `sessionDir` lies in each project, where it can't be found.
    """
    in_settings = Path(os.path.expanduser(str(read_setting(_roots()[0] / "settings.json", "sessionDir"))))
    found = folder_in("PI_CODING_AGENT_SESSION_DIR"), in_settings
    return [folder for folder in found if folder and folder.is_absolute()]


def _pointed_to(root: Path, place: Path) -> tuple[str, Path] | None:
    if place in _session_folders():
        return "PI_CODING_AGENT_SESSION_DIR", place
    return None if root == Path.home() / ".pi/agent" else ("PI_CODING_AGENT_DIR", root)


_FILE = r"[^/.][^/]*\.jsonl"

AGENT = Agent(
    name="pi",
    label="Pi",
    roots=_roots,
    folder_variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
    pointed_to=_pointed_to,
    folders=("sessions",),
    more_paths=_session_folders,
    kinds=(
        FileKind(
            Role.SUBAGENT,
            rf".+/{SESSION_FOLDER.pattern}/(.+/)?{_FILE}",
            f"{__name__}.reader:PiReader",
        ),
        FileKind(Role.MAIN, rf"[^/]+/([^/]+/)?{_FILE}", f"{__name__}.reader:PiReader"),
    ),
    resume_with=("pi", "--session"),
    records_turn_starts=True,
    is_named_if_absent=False,
)
