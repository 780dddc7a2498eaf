"""WakaTime's heartbeats, as editor time. Only an instant, a root and a branch are kept of each."""

import os
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from minutebook.common.clock import MINUTE, SECOND
from minutebook.common.folders import is_absolute, is_on_windows, project_folder
from minutebook.common.values import MAX_INTEGER, MAX_PATH, storable
from minutebook.messages import EditorTime
from minutebook.store.ledger.editor_time import Admission, Skip
from minutebook.sync.projects import Sites

_WHY_SKIPPED: dict[Skip, str] = {
    "purged": "Its project's editor time was purged up to a later minute.",
    "expired": "It is past retention.",
    "future": "It is over a day ahead of the server's clock. `time` is in seconds since 1970.",
}


class _Heartbeat(Struct):
    time: Annotated[float, Meta(ge=0, le=MAX_INTEGER * 60)]
    entity: str | None = None
    type: str | None = None
    category: str | None = None
    project: str | None = None
    branch: str | None = None
    project_root_count: int | None = None
    ai_session: object = None
    human_line_changes: int | None = None
    ai_line_changes: int | None = None

    @property
    def is_the_persons(self) -> bool:
        """A client calls typing `ai coding` beside an agent, and `building` beside a running task."""
        is_an_agents = self.ai_session or (self.ai_line_changes and not self.human_line_changes)
        return not is_an_agents and self.category != "indexing"

    @property
    def may_be_an_agents(self) -> bool:
        """Then it is judged like a save, and doesn't count while an agent edits through that editor."""
        return self.category == "ai coding" and not self.human_line_changes

    @property
    def file(self) -> str:
        """Its whole path, if it is a file's and isn't hidden."""
        entity = storable(self.entity or "", MAX_PATH)
        return (
            entity if self.type in (None, "file") and (is_absolute(entity) or entity.startswith("//")) else ""
        )

    @property
    def root(self) -> str:
        pieces = self.file.split("/")
        count = self.project_root_count or 0
        root = "/".join(pieces[:count]) if 1 < count < len(pieces) else ""
        return root and project_folder(root.replace("/", "\\") if is_on_windows(root) else root)


class Heartbeats:
    """One batch. Those from the server's own machine are looked up on its disk, as sync does."""

    def __init__(self, are_from_here: bool) -> None:
        self._sites = Sites() if are_from_here else None
        # By project, root, branch and `by_heartbeats`.
        self.times: dict[tuple[str, str, str, bool], EditorTime] = {}
        # For each heartbeat, its answer and its status. Any status but these two makes the client resend.
        self.answers: list[tuple[dict[str, object], int]] = []
        # Each one that was taken: its answer's data, its editor time and its minute.
        self._taken: list[tuple[dict[str, object], EditorTime, int]] = []

    def read(self, batch: list[object]) -> None:
        for index, given in enumerate(batch):
            try:
                heartbeat = msgspec.convert(given, _Heartbeat, strict=False)
            except msgspec.ValidationError as error:
                self.answers.append(
                    ({"error": f"{error}. Only `time` is needed, in seconds since 1970."}, 400)
                )
            else:
                data: dict[str, object] = {"id": str(index + 1)}
                data["passed_over"] = self._add(heartbeat, data)
                self.answers.append(({"data": data}, 201))

    def note_skipped(self, admission: Admission) -> None:
        for data, time, minute in self._taken:
            if why := admission.why_skipped(time, minute):
                data["passed_over"] = _WHY_SKIPPED[why]

    def _add(self, heartbeat: _Heartbeat, data: dict[str, object]) -> str | None:
        """Take it, or say why not."""
        if not heartbeat.is_the_persons:
            return "It is an agent's own, or of indexing."
        place = self._place_of(heartbeat)
        if place is None:
            return "It has no project."
        project, root = place
        branch, is_sure = _given(heartbeat.branch), not heartbeat.may_be_an_agents
        time = self.times.setdefault(
            (project, root, branch, is_sure), EditorTime(project, root, branch, by_heartbeats=is_sure)
        )
        time.saves.append(int(heartbeat.time * SECOND))
        self._taken.append((data, time, time.saves[-1] // MINUTE))
        return None

    def _place_of(self, heartbeat: _Heartbeat) -> tuple[str, str] | None:
        if self._sites and heartbeat.file:
            site = self._sites.of(os.path.dirname(heartbeat.file))
            if site.is_repository:
                return site.project, site.root
        name = _given(heartbeat.project)
        if not name:
            return None
        # Only a name from the remote has a slash. Any other is a folder's, which two clients may both have.
        return name if "/" in name else heartbeat.root or name, heartbeat.root


def _given(name: str | None) -> str:
    """A plugin that doesn't know may send a placeholder, such as `<<LAST_BRANCH>>`."""
    text = storable(name or "").strip()
    return "" if text.startswith("<<") else text
