"""WakaTime's protocol, with `URL/wakatime` as its client's `api_url`."""

import asyncio
import os
import socket
from typing import Annotated, Any
from urllib.parse import unquote_plus

import msgspec
from litestar import Response, Router, get, post
from litestar.params import JSONBody
from msgspec import Meta, Struct

from minutebook.calls.describing import Access
from minutebook.common.clock import MINUTE, SECOND
from minutebook.common.folders import is_absolute, is_on_windows, project_folder
from minutebook.common.text import duration
from minutebook.common.values import MAX_INTEGER, MAX_PATH, UNKNOWN, storable
from minutebook.errors import InvalidInput
from minutebook.messages import Delivery, EditorTime
from minutebook.server.requests import JsonRequest
from minutebook.server.routes import handlers_in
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
    """One batch. Those from the server's own machine are looked up on its disk, as sync does.

    Only an instant, a root and a branch are kept of each.
    """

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


_USER = "/wakatime/users/current"
_MOST_HEARTBEATS = 1000


@post(f"{_USER}/heartbeats.bulk", access=Access.EDITORS)
async def post_heartbeats(request: JsonRequest, data: JSONBody[list[Any]]) -> dict[str, Any]:
    """Record up to 1,000 of WakaTime's heartbeats. The answer has a body and a status for each."""
    return {"responses": await _record(request, data)}


@post(f"{_USER}/heartbeats", access=Access.EDITORS)
async def post_heartbeat(
    request: JsonRequest, data: JSONBody[dict[str, Any] | list[Any]]
) -> Response[dict[str, Any]]:
    """Record one heartbeat. A list is answered as by `heartbeats.bulk`."""
    if isinstance(data, list):
        return Response({"responses": await _record(request, data)})
    [(answer, status)] = await _record(request, [data])
    if "error" in answer:
        raise InvalidInput(str(answer["error"]))
    return Response(answer, status_code=status)


async def _record(request: JsonRequest, data: list[Any]) -> list[tuple[dict[str, object], int]]:
    service = request.service
    service.refuse_in_demo()
    if len(data) > _MOST_HEARTBEATS:
        raise InvalidInput(f"A batch has at most {_MOST_HEARTBEATS:,} heartbeats.")
    settings = service.settings
    own_person = service.bridge.new_names.get(settings.person, settings.person)
    person = request.caller.person or own_person
    machine = _machine_of(request)
    is_from_here = person == own_person and machine in (socket.gethostname(), settings.machine)
    batch = Heartbeats(is_from_here)
    await asyncio.to_thread(batch.read, data)
    delivery = Delivery(
        settings.machine if is_from_here else machine, person, editor_time=[*batch.times.values()]
    )
    receipt = await service.intake.deliver(delivery, request.caller.member)
    service.metrics.ingested(receipt)
    if receipt.skipped_expired or receipt.skipped_future or receipt.skipped_purged:
        batch.note_skipped(await service.ledger.admission_of(delivery))
    return batch.answers


def _machine_of(request: JsonRequest) -> str:
    """Newer clients encode it as in a form, and older ones send UTF-8."""
    raw = dict(request.scope["headers"]).get(b"x-machine-name", b"")
    return storable(unquote_plus(raw.decode(errors="replace"))) or UNKNOWN


@get(f"{_USER}/statusbar/today", access=Access.EDITORS)
async def get_status_bar(request: JsonRequest) -> dict[str, Any]:
    """Today's focus, for the editor's status bar."""
    backend = request.backend
    minutes = (await backend.totals(days=1, person=await backend.writer())).focus_minutes
    return {
        "data": {"grand_total": {"text": duration(minutes), "total_seconds": minutes * 60}, "categories": []}
    }


@post(f"{_USER}/file_experts", status_code=200, access=Access.EDITORS)
async def get_file_experts() -> dict[str, Any]:
    """The plugins ask who knows a file best. No file's name is kept, so nobody does."""
    return {"data": []}


router = Router("/", tags=["Editors"], opt={"takes_any_query": True}, route_handlers=handlers_in(globals()))
