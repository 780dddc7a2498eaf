"""What hooks and collectors send."""

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody

from minutebook.agents.base.hooks import HookEvent
from minutebook.common.values import storable, storable_or_none
from minutebook.messages.delivery import FORMAT, Checkpoints, Delivery, Receipt
from minutebook.server.access.guard import Access
from minutebook.server.bodies import JsonRequest
from minutebook.server.intake.hook_receiver import HookAnswer
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheService


@post("/hooks/{agent:str}", status_code=200, access=Access.MEMBERS)
async def post_hook(
    service: TheService, request: JsonRequest, agent: FromPath[str], data: JSONBody[HookEvent]
) -> HookAnswer:
    """Apply one hook event to live state."""
    service.refuse_in_demo()
    caller = request.caller
    data.person = caller.delivering_as(data.person)
    await service.owners.require_own_or_new(data.session_id, caller.member)
    return await service.hooks.receive(agent, data, caller.member)


@get("/sync/checkpoints", access=Access.MEMBERS)
async def get_checkpoints(
    service: TheService, request: JsonRequest, machine: FromQuery[str], person: FromQuery[str | None] = None
) -> Checkpoints:
    """How far each of a person's transcripts on a machine has been read."""
    service.refuse_in_demo()
    whose = storable_or_none(request.caller.delivering_as(person))
    return Checkpoints(await service.intake.checkpoints(storable(machine), whose), FORMAT)


@post("/sync", status_code=200, request_max_body_size=64 * 2**20, access=Access.MEMBERS)
async def post_delivery(service: TheService, request: JsonRequest, data: JSONBody[Delivery]) -> Receipt:
    """Store a collector's minutes and checkpoints in one transaction, and apply its live signals."""
    service.refuse_in_demo()
    caller = request.caller
    data.person = caller.delivering_as(data.person) or data.person
    receipt = await service.intake.deliver(data, caller.member)
    service.metrics.ingested(receipt)
    return receipt


router = Router("/", tags=["Agents"], route_handlers=handlers_in(globals()))
