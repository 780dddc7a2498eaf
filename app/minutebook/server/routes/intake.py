"""What hooks and collectors send."""

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody

from minutebook.agents.hooks import HookEvent
from minutebook.delivery import Checkpoints, Delivery, Receipt
from minutebook.errors import Conflict
from minutebook.server.calls import Call
from minutebook.server.intake import HookAnswer, Intake
from minutebook.values import storable


def _intake(request: Call) -> Intake:
    if request.service.demo:
        raise Conflict("This server is a demo, and takes nothing from real agents.", "demo")
    return request.service.intake


@post("/hooks/{agent:str}", status_code=200)
async def post_hook(request: Call, agent: FromPath[str], data: JSONBody[HookEvent]) -> HookAnswer:
    """Apply one hook event to live state."""
    return await _intake(request).hook(agent, data)


@get("/sync/checkpoints")
async def get_checkpoints(request: Call, machine: FromQuery[str]) -> Checkpoints:
    """How far each of a machine's transcripts has been read."""
    return Checkpoints(await _intake(request).checkpoints(storable(machine)))


@post("/sync", status_code=200, request_max_body_size=64 * 2**20)
async def post_delivery(request: Call, data: JSONBody[Delivery]) -> Receipt:
    """Store a collector's minutes and checkpoints in one transaction, and apply its live signals."""
    receipt = await _intake(request).deliver(data)
    request.service.metrics.ingested(receipt)
    return receipt


router = Router("/", tags=["Agents"], route_handlers=[post_hook, get_checkpoints, post_delivery])
