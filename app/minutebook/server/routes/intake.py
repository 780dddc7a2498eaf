"""What hooks and collectors send."""

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody

from minutebook.agents.hooks import HookEvent
from minutebook.delivery import Checkpoints, Delivery, Receipt
from minutebook.server.calls import Call
from minutebook.server.intake import HookAnswer
from minutebook.values import storable


@post("/hooks/{agent:str}", status_code=200)
async def post_hook(request: Call, agent: FromPath[str], data: JSONBody[HookEvent]) -> HookAnswer:
    """Apply one hook event to live state."""
    return await request.service.intake.hook(agent, data)


@get("/sync/checkpoints")
async def get_checkpoints(request: Call, machine: FromQuery[str]) -> Checkpoints:
    """How far each of a machine's transcripts has been read."""
    return Checkpoints(await request.service.intake.checkpoints(storable(machine)))


@post("/sync", status_code=200, request_max_body_size=64 * 2**20)
async def post_delivery(request: Call, data: JSONBody[Delivery]) -> Receipt:
    """Store a collector's minutes and checkpoints in one transaction, and apply its live signals."""
    receipt = await request.service.intake.deliver(data)
    request.service.metrics.ingested(receipt)
    return receipt


router = Router("/", tags=["Agents"], route_handlers=[post_hook, get_checkpoints, post_delivery])
