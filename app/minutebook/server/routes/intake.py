"""What hooks and collectors send."""

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody

from minutebook.agents.base.hooks import HookEvent
from minutebook.common.values import storable
from minutebook.errors import Conflict
from minutebook.intake.hook_receiver import HookAnswer
from minutebook.messages.delivery import FORMAT, Checkpoints, Delivery, Receipt
from minutebook.server.service import Service, TheService


def _refuse_in_demo(service: Service) -> None:
    if service.demo:
        raise Conflict("This server is a demo, and takes nothing from real agents.", "demo")


@post("/hooks/{agent:str}", status_code=200)
async def post_hook(service: TheService, agent: FromPath[str], data: JSONBody[HookEvent]) -> HookAnswer:
    """Apply one hook event to live state."""
    _refuse_in_demo(service)
    return await service.hooks.receive(agent, data)


@get("/sync/checkpoints")
async def get_checkpoints(service: TheService, machine: FromQuery[str]) -> Checkpoints:
    """How far each of a machine's transcripts has been read."""
    _refuse_in_demo(service)
    return Checkpoints(await service.intake.checkpoints(storable(machine)), FORMAT)


@post("/sync", status_code=200, request_max_body_size=64 * 2**20)
async def post_delivery(service: TheService, data: JSONBody[Delivery]) -> Receipt:
    """Store a collector's minutes and checkpoints in one transaction, and apply its live signals."""
    _refuse_in_demo(service)
    receipt = await service.intake.deliver(data)
    service.metrics.ingested(receipt)
    return receipt


router = Router("/", tags=["Agents"], route_handlers=[post_hook, get_checkpoints, post_delivery])
