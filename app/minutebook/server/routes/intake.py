"""What hooks and collectors send."""

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody

from minutebook.agents.base.hooks import HookEvent
from minutebook.calls.describing import Access
from minutebook.common.values import storable, storable_or_none
from minutebook.messages.delivery import FORMAT, Checkpoints, Delivery, Receipt
from minutebook.server.intake.hook_receiver import HookAnswer
from minutebook.server.requests import JsonRequest
from minutebook.server.routes import handlers_in


@post("/hooks/{agent:str}", status_code=200, access=Access.MEMBERS)
async def post_hook(request: JsonRequest, agent: FromPath[str], data: JSONBody[HookEvent]) -> HookAnswer:
    """Apply one hook event to live state."""
    request.service.refuse_in_demo()
    caller = request.caller
    data.person = caller.delivering_as(data.person)
    await request.service.catalog.require_own_or_new(data.session_id, caller.member)
    return await request.service.hooks.receive(agent, data, caller.member)


@get("/sync/checkpoints", access=Access.MEMBERS)
async def get_checkpoints(
    request: JsonRequest, machine: FromQuery[str], person: FromQuery[str | None] = None
) -> Checkpoints:
    """How far each of a person's transcripts on a machine has been read."""
    request.service.refuse_in_demo()
    whose = storable_or_none(request.caller.delivering_as(person))
    return Checkpoints(await request.service.intake.checkpoints(storable(machine), whose), FORMAT)


@post("/sync", status_code=200, request_max_body_size=64 * 2**20, access=Access.MEMBERS)
async def post_delivery(request: JsonRequest, data: JSONBody[Delivery]) -> Receipt:
    """Store a collector's minutes and checkpoints in one transaction, and apply its live signals."""
    request.service.refuse_in_demo()
    caller = request.caller
    data.person = caller.delivering_as(data.person) or data.person
    receipt = await request.service.intake.deliver(data, caller.member)
    request.service.metrics.ingested(receipt)
    return receipt


router = Router("/", tags=["Agents"], route_handlers=handlers_in(globals()))
