"""WakaTime's protocol, with `URL/wakatime` as its client's `api_url`."""

import asyncio
import socket
from typing import Any
from urllib.parse import unquote_plus

from litestar import Response, Router, get, post
from litestar.params import JSONBody

from minutebook.calls.describing import Access
from minutebook.common.text import duration
from minutebook.common.values import UNKNOWN, storable
from minutebook.errors import InvalidInput
from minutebook.messages import Delivery
from minutebook.server.heartbeats import Heartbeats
from minutebook.server.requests import JsonRequest
from minutebook.server.routes import handlers_in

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
