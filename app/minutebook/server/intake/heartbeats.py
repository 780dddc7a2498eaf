"""WakaTime's heartbeats, as editor time. Only an instant, a root and a branch are kept of each."""

import os
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from minutebook.common.clock import SECOND
from minutebook.common.folders import is_absolute, is_on_windows, project_folder
from minutebook.common.values import MAX_INTEGER, MAX_PATH, storable
from minutebook.messages.delivery import EditorTime
from minutebook.sync.projects import Sites

_NOT_THE_PERSONS = ("building", "indexing")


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

    @property
    def is_the_persons(self) -> bool:
        is_an_agents = self.ai_session or (self.category == "ai coding" and not self.human_line_changes)
        return not is_an_agents and self.category not in _NOT_THE_PERSONS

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
        # By project, root and branch.
        self.times: dict[tuple[str, str, str], EditorTime] = {}
        # For each heartbeat, its answer and its status. Any status but these two makes the client resend.
        self.answers: list[tuple[dict[str, object], int]] = []

    def read(self, batch: list[object]) -> None:
        for index, given in enumerate(batch):
            try:
                passed_over = self._add(msgspec.convert(given, _Heartbeat, strict=False))
            except msgspec.ValidationError as error:
                self.answers.append(
                    ({"error": f"{error}. Only `time` is needed, in seconds since 1970."}, 400)
                )
            else:
                self.answers.append(({"data": {"id": str(index + 1), "passed_over": passed_over}}, 201))

    def _add(self, heartbeat: _Heartbeat) -> str | None:
        """Take it, or say why not."""
        if not heartbeat.is_the_persons:
            return "It is of an AI session, or of building or indexing."
        place = self._place_of(heartbeat)
        if place is None:
            return "It has no project."
        key = *place, _given(heartbeat.branch)
        time = self.times.setdefault(key, EditorTime(*key, by_heartbeats=True))
        time.saves.append(int(heartbeat.time * SECOND))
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
