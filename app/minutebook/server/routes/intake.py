"""What hooks and collectors send."""

from typing import Annotated, Any

from litestar import Router, get, post
from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from minutebook import __version__
from minutebook.agents.base.hooks import HookEvent
from minutebook.calls.describing import Access
from minutebook.common.clock import SECOND
from minutebook.common.values import storable
from minutebook.config.announcement import CaughtUp
from minutebook.errors import Conflict, Forbidden
from minutebook.messages import FORMAT, Checkpoints, Delivery, Receipt, server_too_old
from minutebook.server.intake import HookAnswer
from minutebook.server.requests import JsonRequest
from minutebook.server.routes import handlers_in
from minutebook.sync import outcome


@post("/hooks/{agent:str}", status_code=200, access=Access.MEMBERS)
async def post_hook(request: JsonRequest, agent: FromPath[str], data: JSONBody[HookEvent]) -> HookAnswer:
    """Apply one hook event to live state."""
    request.service.refuse_in_demo()
    caller = request.caller
    data.person = caller.delivering_as(data.person)
    await request.service.catalog.require_own_or_new(data.session_id, caller.member)
    return await request.service.hooks.receive(agent, data, caller.member)


async def _same_format(connection: ASGIConnection[Any, Any, Any, Any], _: BaseRouteHandler) -> None:
    """Refuse a collector of another release, before its delivery is decoded."""
    given = connection.query_params.get("format", "")
    if not given.isdecimal() or len(given) > 9 or int(given) < FORMAT:
        raise Conflict(
            f"This collector is older than the server, which runs {__version__}, so nothing was stored. "
            "Upgrade Minutebook on this machine, and its next sync sends what is missing.",
            "collector_too_old",
        )
    if int(given) > FORMAT:
        raise server_too_old("The server")


_OTHER_FORMAT = "collector_too_old server_too_old"
_CLOCKS_APART = 5 * SECOND
_Format = Annotated[int, QueryParameter(description="The format of the collector's deliveries.")]


@get(
    "/sync/checkpoints",
    is_private=True,
    guards=[_same_format],
    conflicts=_OTHER_FORMAT,
    access=Access.MEMBERS,
)
async def get_checkpoints(
    request: JsonRequest, format: _Format, machine: FromQuery[str], person: FromQuery[str]
) -> Checkpoints:
    """How far each of a person's transcripts on a machine has been read."""
    request.service.refuse_in_demo()
    whose = storable(request.caller.delivering_as(person) or person)
    return Checkpoints(await request.service.intake.checkpoints(storable(machine), whose), FORMAT)


@post(
    "/sync",
    is_private=True,
    status_code=200,
    request_max_body_size=64 * 2**20,
    guards=[_same_format],
    conflicts=_OTHER_FORMAT,
    access=Access.MEMBERS,
)
async def post_delivery(request: JsonRequest, format: _Format, data: JSONBody[Delivery]) -> Receipt:
    """Store a collector's minutes and checkpoints in one transaction, and apply its live signals."""
    request.service.refuse_in_demo()
    caller = request.caller
    data.person = caller.delivering_as(data.person) or data.person
    receipt = await request.service.intake.deliver(data, caller.member)
    request.service.metrics.ingested(receipt)
    return receipt


@get("/sync/catch-up", include_in_schema=False)
async def catch_up(request: JsonRequest, now: FromQuery[int], syncs: FromQuery[bool]) -> CaughtUp:
    """Get ready for a command of this user's, or refuse it, and it then works on the store."""
    service = request.service
    if not request.caller.is_own_command:
        raise Forbidden("This is for the commands of the user who runs the server.")
    if service.syncing or service.backend.limiter.is_busy or abs(now - service.clock()) > _CLOCKS_APART:
        raise Conflict("The server is busy, or has another clock.")
    if not syncs:
        return CaughtUp(service.proof)
    if service.syncer is None:
        raise Conflict("The server reads no transcripts.")

    result = await service.syncer.catch_up()
    service.metrics.ingested(result)
    if result.errors or service.syncer.lacks_permission:
        raise Conflict("The server can't read every file, and the command perhaps can.")
    remarks = outcome.if_nothing_was_found(result, service.syncer.search_paths)
    return CaughtUp(service.proof, outcome.problems(result), remarks)


router = Router("/", tags=["Agents"], route_handlers=handlers_in(globals()))
